//! Works out which result a plan expects from a command, at the point where the command appears.

use super::source::Source;
use super::steps::without_numbering;
use super::topics::Topic;
use crate::inline;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expectation {
    /// The command should pass as a check does: "passes", "green", "exits 0".
    Passes,
    /// The command should succeed. This is weaker than `Passes`, since it is also said of servers and chores.
    Succeeds,
    Fails,
    /// A search should find something.
    Finds,
    /// A search should find nothing, or only certain matches.
    FindsNothing,
}

/// Parses an expectation from ordinary lower-case text.
pub fn in_prose(words: &str) -> Option<Expectation> {
    parse(words, false)
}

/// Parses an expectation from the lower-case description of a command's output, such as an "Expected:" line.
fn in_output(words: &str) -> Option<Expectation> {
    // Advice may follow, for the case that the output differs.
    parse(words.split(". if ").next().unwrap_or_default(), true)
}

/// Parses an expectation from lower-case text. If `is_output` is set, naming an error is enough to expect a failure.
fn parse(words: &str, is_output: bool) -> Option<Expectation> {
    let negated_failure = pattern!(
        r"\b(no|0|zero|without|any|not|n't|never|fix|fixing|resolve|was|were|previously|formerly|pre-?existing|if \w+|no longer)( [\w/-]+){0,3} (fail\w*|errors?|red)\b",
        r"|\b(failed|failures|errors)[:=] ?0\b|\bfail\w* before\b|\bfailing tests? (now )?pass|[无没]有?.{0,6}(错误|失败|报错)|エラー(なし|がない)|без ошибок|s[ei][mn] err",
    );
    let is_clean = negated_failure.is_match(words);
    let rest = negated_failure.replace_all(words, " ");
    // The command itself must be what fails: "check that bad input fails" does not expect a failure.
    let fails = pattern!(
        r"(^\W*|\b(expect\w*|should|must|will|to|still|it|they|them|these|tests?)\W+(\w+ )?)(fail(s|ing)?|red|raises?|throws?|non-?zero|exits?( with)?( code| status)? [1-9])\b|\breproduce\b",
        r"|\b((does not|doesn't|won't|will not) (compile|build|pass)|fall(a|an)|falha\w*)\b|失败|失敗|실패|падае|падаю|упад|провал|fehlschl|schlägt fehl|échou",
    );
    let names_error = pattern!(
        r"\w*errors?\b|\bfailures?\b|\b(not defined|undefined|cannot find|unresolved|panic)|报错|错误|エラー|ошибк"
    );
    let passes = pattern!(
        r"\b(pass(es|ed|ing)?|green|exits?( with)?( code| status)? 0|pas+a[mn]?)\b|通过|パス|통과|проход|grün"
    );
    let succeeds =
        pattern!(r"\b(succeeds?|success(ful(ly)?)?|clean(ly)?|ok|compiles|builds)\b|成功|успешн|erfolgreich");
    let nothing = pattern!(
        r"\b(no|none|nothing|zero|0|empty|not|only|gone|absent|removed|remain\w*|left|stale)\b|[无没空]|なし|пуст"
    );
    let no_matches =
        pattern!(r"\b(no|zero|0|any) (\w+ )?(match|hit|result|output|occurrence|reference)|\b(nothing|empty)\b");
    if pattern!(r"^\W*(all )?(\w+ )?pass(es)?\b").is_match(words) {
        Some(Expectation::Passes)
    } else if fails.is_match(&rest) || (is_output && pattern!(r"\bfail(s|ed|ing)?\b").is_match(&rest)) {
        Some(Expectation::Fails)
    } else if no_matches.is_match(words) {
        Some(Expectation::FindsNothing)
    } else if passes.is_match(&rest) {
        Some(Expectation::Passes)
    } else if succeeds.is_match(&rest) {
        Some(Expectation::Succeeds)
    } else if is_output && names_error.is_match(&rest) {
        Some(Expectation::Fails)
    } else if is_output && (is_clean || nothing.is_match(words)) {
        Some(Expectation::FindsNothing)
    } else if !nothing.is_match(words)
        && pattern!(r"\b(shows?|finds?|match(es)?|prints?|returns?|lists?|contains?)\b").is_match(words)
    {
        Some(Expectation::Finds)
    } else {
        None
    }
}

impl Source<'_> {
    /// Returns the lower-case text of the "Expected:" block that follows the block at `index`.
    pub(crate) fn expected_text(&self, index: usize) -> Option<String> {
        let (next, block) = self
            .neighbour(index, Some(index + 1))
            .filter(|(next, _)| self.own_topics[*next] == Some(Topic::Expected))?;
        let inside = self.inside(next).iter().take(3).map(|inner| inner.text.as_str());
        // Keep the content of code spans, since they quote the output.
        Some(
            std::iter::once(block.rest())
                .chain(inside)
                .collect::<Vec<_>>()
                .join(" ")
                .replace(['`', '*'], "")
                .to_lowercase(),
        )
    }

    /// Returns the expected result of a command, given the text `before` and `after` it.
    ///
    /// The first match wins: `after`, an "Expected:" block, the next sentence, `before`, then the step's title.
    pub(crate) fn expectation(&self, index: usize, before: &str, after: &str) -> Option<Expectation> {
        let step = || {
            let earlier =
                (index.saturating_sub(3)..index).rev().map_while(|earlier| self.neighbour(index, Some(earlier)));
            let mut leads = earlier.take_while(|(earlier, block)| !block.is_code() && !self.is_head(*earlier));
            let (_, step) = leads.find(|(_, block)| block.level().is_some() || block.text.starts_with("**"))?;
            let title = without_numbering(&step.text);
            let is_about_running =
                pattern!(r"^(re-?run|run|verify|confirm|see|watch|check|red\b|green\b)|运行|确认|验证|запус|убед")
                    .is_match(&title);
            if is_about_running && self.blocks[index].tick.is_none() { in_prose(&title) } else { None }
        };
        let next_sentence = || {
            let (_, next) = self
                .neighbour(index, Some(index + 1))
                .filter(|(_, next)| next.shape == crate::blocks::Shape::Paragraph)?;
            let words = inline::prose(&next.text);
            let states_result =
                pattern!(r"^((this|it|they|these|the (new )?tests?) (should|must|will)|should|expect)\b");
            if states_result.is_match(&words) { in_output(&words) } else { None }
        };
        parse(after, after.contains("expect"))
            .or_else(|| in_output(&self.expected_text(index)?))
            .or_else(next_sentence)
            .or_else(|| in_prose(before))
            .or_else(step)
    }
}
