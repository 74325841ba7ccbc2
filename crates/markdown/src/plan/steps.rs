//! Classifies checkboxes and criteria by the kind of work that they ask for.

use planproof_model::text::is_in_word_list;

use super::sentences::{ending, opening};
use super::source::Source;
use super::topics::{Topic, names_manual_step};
use crate::inline;

pub const EDIT_VERBS: &str = "add append create write update modify edit change replace remove delete rename insert \
    document mention define implement configure set put wire";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// A change that is visible in the code.
    Work,
    /// Something that may already be true, or may turn out to be unnecessary.
    Verify,
    /// Something that a run does anyway or that leaves no trace: running the tests, reading, committing.
    Routine,
    /// Moving or archiving the plan file. A run does not do that, so the checkbox stays open.
    Housekeeping,
    /// Something that only a person can do.
    Manual,
}

/// Returns a step's text, normalised by `inline::prose`, without its leading numbers and tags.
pub fn without_numbering(text: &str) -> String {
    let numbering = pattern!(
        r"^(\[[\w ?-]{1,12}\] ?|\((p|\d{4}-[^()]*)\) ?|(step|task|шаг|passo|paso|步骤) ?\d+[a-z]?(\.\d+)*[ :：.—–-]*|t-?\d+[a-z]?[.:]?( |$)|\d+(\.\d+)*[a-z]?[.:)]?( |$)|[^\w`\p{L}])*"
    );
    numbering.replace(&inline::prose(text), "").into_owned()
}

/// Returns whether the text starts like an edit or a description, so that its commands are only quoted.
pub fn starts_with_edit_verb(wording: &str) -> bool {
    let first = wording.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
    is_in_word_list(EDIT_VERBS, first)
        || is_in_word_list("use currently today note example", first)
        || ["e.g", "добав", "созда", "添加", "新增", "创建", "修改", "追加"]
            .iter()
            .any(|start| wording.starts_with(start))
}

impl StepKind {
    pub fn of(text: &str) -> Self {
        let wording = without_numbering(text);
        let housekeeping = pattern!(
            r"^(move|archive) (this |the )?(completed )?(plan( file)?|change)( to\b|[. ]*$)|^переме\S+ (этот )?план"
        );
        let is_routine = pattern!(
            r"^((final |git |stage and )?commit( (all |the |these |this |your )*(changes?|work|task( \d+)?|it|everything))?( ?[:(`].*| with (the |a )?message.*|[. ]*)",
            r"|mark (this |the )?(task |step |plan )?(as )?(completed?|done)\W*|(закоммит|коммит)\S*(:.*)?|提交(代码|更改)?([:：].*)?|コミット|运行.{0,20}测试.{0,20}|запустить тесты.{0,40}",
            r"|((final )?checkpoint\W+)?((re-?)?run|ensure|verify|confirm|make sure|check)",
            r"(\W+(all|the|that|full|whole|entire|project|existing|new|unit|targeted|it|they|them|again|tests?|suite|lint\w*|build|type-?check\w*|and|to|verify|see|confirm|expect|must|should|still",
            r"|pass\w*|fail\w*|green|red|clean|are|is|before|next|task|\d+|fix|any|issues|no|regressions?|be|fixed))*\W*(ask the user if .*)?)$",
        );
        let verify = pattern!(
            r"^(verify|validate|confirm|ensure|check|review|(re-?)?run|make sure|(final )?checkpoint|провер|убеди|验证|确认|確認)|\bif (needed|necessary|applicable|any|new|required)\b"
        );
        if housekeeping.is_match(&wording) {
            Self::Housekeeping
        } else if has_manual_tag(text) || is_manual(&wording) {
            Self::Manual
        } else if is_routine.is_match(&wording) {
            Self::Routine
        } else if verify.is_match(&wording) {
            Self::Verify
        } else {
            Self::Work
        }
    }
}

/// Returns whether the text has a tag, anywhere in brackets, that could head a section of manual steps.
fn has_manual_tag(text: &str) -> bool {
    let words = inline::prose(text);
    let mut tags = words.split(['(', '[']).skip(1).filter_map(|rest| Some(rest.split_once([')', ']'])?.0));
    // "(visual)" says what is checked, and not by whom.
    tags.any(|tag| tag != "visual" && names_manual_step(tag.trim_end_matches(" only")))
}

/// Returns whether a step needs a person.
///
/// "Ask the user if questions arise" does not: an agent that has a question stops and reports it.
fn is_manual(wording: &str) -> bool {
    const VERIFY_VERBS: &str = r"(test|verif|check|confirm|validat|inspect|review|try|smoke|qa\b)";
    let is_marked = wording.split_once(':').is_some_and(|(label, _)| {
        // A program may come first, as in "`runIde` manual:".
        let mut words = label.split(' ').skip_while(|word| word.starts_with('`'));
        matches!(words.next(), Some("manual" | "human")) && words.count() <= 1
    });
    let is_asked = pattern!(
        r"^(ask|check with|confirm with|wait for|pause for) (the |a |an )?(user|owner|maintainer|team|product|designer|customer|human|reviewer|stakeholder)",
        r"|^(get|obtain|request|await|wait for) (\S+ ){0,3}(approval|sign-?off|review)\b|^(have|let) (the |a )?(user|human|person) ",
        r"|^(deploy|publish|release|roll out|ship|(re-?)?run)( \S+){0,6} (to|on|against|in) (the )?(staging|prod|production|npm|pypi|crates\.io|\w+ store|marketplace|vercel|netlify|safari)\b|^deploy( \S+){0,4} to |^deploy( the)?( backend| frontend| app| service| changes| stack| it)?[. ]*$|^(open|create|submit|merge) (a |the )?(draft )?(pr|pull request)($|[.,]| (to|for|with|against|and|on)\b)|^push (to|the branch|branch|and)\b",
    );
    let is_by_hand = pattern!(
        r"^((perform|do|run|final|quick) (a )?)?(manual|visual)(ly)? (\S+ )?",
        VERIFY_VERBS,
        r"|^",
        VERIFY_VERBS,
        r"\w*( \S+)? (manually|by hand|visually)\b|^",
        VERIFY_VERBS,
        r".{0,100}\b(manually|by hand|visually)([.,:(]| \(|$)|^(test|verif|check|confirm|try|inspect).{0,100}\b((on|with) (a |an |the |your )?(real |physical |actual )(\w+ )?(device|phone|hardware)s?",
        r"|on (a |an |the |your )?(phone|iphone|ipad|tablet|(mobile|android|ios) (device|phone))s?|in (a |the )?(real )?browser|with a screen reader)\b",
        r"| and (verify|check|confirm) .{0,60}\bin (a |the )?browser|^open .{0,80}\bin (a |the |your )?browser|(手动|手動|人工)で?(测试|验证|检查|テスト|確認)|実機で|^(провер|протестир)\S+ .{0,60}вручную|^ручн\S+ (провер|тест)|^manuelle?r? (test|prüf)|^(prueba|teste?) manu",
    );
    let is_conditional =
        pattern!(r"\b(if|when|unless|in case)\b.{0,30}\b(questions?|unsure|unclear|needed|doubt|necessary)\b");
    // This describes the program's behaviour, as in "Ask the user for a name when none is given".
    let is_behaviour = pattern!(
        r"^ask the user (for|before|to (enter|type|choose|select|pick))\b.*\b(when|if|on|before|prompt|dialog)\b|^ask the user before\b"
    );
    is_marked
        || is_by_hand.is_match(wording)
        || (is_asked.is_match(wording) && !is_conditional.is_match(wording) && !is_behaviour.is_match(wording))
}

/// Returns whether a verification step involves using the product by hand, such as clicking or logging in.
pub fn is_hands_on(text: &str) -> bool {
    pattern!(r"^(open|click|tap|press|navigate|visit|go to|browse|log ?in|sign in|launch|hover|drag|resize|reload|refresh|(re)?start (the |a )?(\w+ )?(app|server|application))\b").is_match(&without_numbering(text))
}

/// Returns whether the text marks its task as optional. "Add an optional flag" does not.
pub fn says_optional(text: &str) -> bool {
    let form = pattern!(
        r"^(optional(ly)?|stretch( goal)?|nice[ -]to[ -]have|deferred|bonus)( \w+)? ?[:—–]|^optionally\b|^optional - ",
        r"|^\(?(optional|deferred|stretch)[)\]]|[(\[](optional|deferred|stretch( goal)?|nice[ -]to[ -]have|out of scope|not in this change)([,;:]? [^()]{0,60})?[)\]][ .:]*$| [—–-] (optional|deferred)\.?$",
        r"|[(（](可选|任意|オプション|опционально|необязательно|opcional|facultatif|선택)[)）]",
    );
    let words = inline::prose(text);
    // `without_numbering` strips leading tags, so "[optional]" is searched for in the full text.
    let describes_a_field =
        pattern!(r"(`|\b(field|param\w*|argument|option|flag|prop\w*|column|attribute|key)s?) \(optional")
            .is_match(&words);
    (form.is_match(&without_numbering(text)) && !describes_a_field) || words.contains("[optional]")
}

impl Source<'_> {
    /// Returns whether the block is an optional part of its slice, or is inside one.
    pub fn is_optional(&self, index: usize) -> bool {
        let is_marked = |index: usize| {
            let block = &self.blocks[index];
            let may_say = block.tick.is_some()
                || block.level().is_some()
                || block.is_lead_in()
                || self.topics[index].is_some_and(|topic| topic.is_about_proof() && topic != Topic::Criteria);
            block.tick.is_some_and(|tick| tick.is_optional)
                || (may_say
                    && !block.is_code()
                    && (says_optional(opening(&block.text))
                        || (ending(&block.text).len() < block.text.len() && says_optional(ending(&block.text)))))
        };
        let mut own = std::iter::once(index)
            .chain(self.ancestors(index))
            .filter(|index| !self.is_head(*index) && self.title != Some(*index));
        matches!(self.topics[index], Some(Topic::Later | Topic::Rollback)) || own.any(is_marked)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_classified_by_their_wording() {
        for (step, texts) in [
            (
                StepKind::Manual,
                "Check on a phone|2.3 Manual testing scenarios|Ask the user to confirm the wording|T041 [P] Verify the layout in the browser|Deploy to staging|Run the load tests against staging|Rotate the key (manual)|**Step 3:** `runIde` manual: save a file|Get sign-off from design|手动测试登录",
            ),
            (
                StepKind::Work,
                "Add a manual override|Update the user manual|Document manual testing|Ask the user for a name when none is given|Commit hash is shown|Add a deploy script|Create a PR template|Mark item as complete in src/todo.py|Commit the transaction after each write|Move the change detection into diff.py|Publish order events to Kafka|Release the connection to the pool",
            ),
            (
                StepKind::Routine,
                "**Step 5: Commit**|Step 2 — run, expect FAIL.|run tests - must pass before next task|Ensure all tests pass, ask the user if questions arise.|8. Checkpoint - Ensure all tests pass|Mark completed",
            ),
            (
                StepKind::Verify,
                "Verify that names are quoted|Run lint rules in parallel|Check token expiry manually instead of using the library|Validate the email in the browser before submit|Update CLAUDE.md if needed",
            ),
            (StepKind::Housekeeping, "move this plan to `docs/plans/completed/`"),
        ] {
            for text in texts.split('|') {
                assert_eq!(StepKind::of(text), step, "{text}");
            }
        }
    }

    #[test]
    fn optional_task_is_distinguished_from_task_about_an_optional_thing() {
        for text in [
            "4.5 Add a section (optional)",
            "(Optional) Gate",
            "T9 [Optional] Cache",
            "Follow-ups (Optional, not in this change)",
            "Optional: cache it",
        ] {
            assert!(says_optional(text), "{text}");
        }
        for text in [
            "Add an optional flag",
            "Optional arguments",
            "Add `name` (optional) and `age`",
            "Make `(optional)` bold",
            "Add field `nickname` (optional)",
        ] {
            assert!(!says_optional(text), "{text}");
        }
    }
}
