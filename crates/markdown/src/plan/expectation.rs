//! What a plan expects of a command at the point where it gives it.

use super::source::Source;
use super::steps::gist;
use super::topics::Topic;
use crate::inline;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expectation {
    Passes,
    /// It is to go well, which a server or a chore may do too.
    Succeeds,
    Fails,
    /// A search is to show something.
    Finds,
    /// A search is to show nothing, or only so much.
    FindsNothing,
}

/// `words` are in lower case. In an `is_output` line, such as "Expected: ...", naming an error is enough to expect it.
pub fn of_words(words: &str, is_output: bool) -> Option<Expectation> {
    let harmless = pattern!(
        r"\b(no|0|zero|without|any|not|n't|never|fix|fixing|resolve|was|were|previously|formerly|pre-?existing|if \w+|no longer)( [\w/-]+){0,3} (fail\w*|errors?|red)\b",
        r"|\b(failed|failures|errors)[:=] ?0\b|\bfail\w* before\b|\bfailing tests? (now )?pass|[无没]有?.{0,6}(错误|失败|报错)|エラー(なし|がない)|без ошибок|s[ei][mn] err",
    );
    let is_clean = harmless.is_match(words);
    let rest = harmless.replace_all(words, " ");
    // It must be the command that fails, and not what it tests: "check that bad input fails" says nothing of it.
    let fails = pattern!(
        r"(^\W*|\b(expect\w*|should|must|will|to|still|it|they|them|these|tests?)\W+(\w+ )?)(fail(s|ing)?|red|raises?|throws?|non-?zero|exits?( with)?( code| status)? [1-9])\b|\breproduce\b",
        r"|\b((does not|doesn't|won't|will not) (compile|build|pass)|fall(a|an)|falha\w*)\b|失败|失敗|실패|падае|падаю|упад|провал|fehlschl|schlägt fehl|échou",
    );
    let errs = pattern!(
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
    match () {
        () if pattern!(r"^\W*(all )?(\w+ )?pass(es)?\b").is_match(words) => Some(Expectation::Passes),
        () if fails.is_match(&rest) || (is_output && pattern!(r"\bfail(s|ed|ing)?\b").is_match(&rest)) => {
            Some(Expectation::Fails)
        }
        () if pattern!(
            r"\b(no|zero|0|any) (\w+ )?(match|hit|result|output|occurrence|reference)|\b(nothing|empty)\b"
        )
        .is_match(words) =>
        {
            Some(Expectation::FindsNothing)
        }
        () if passes.is_match(&rest) => Some(Expectation::Passes),
        () if succeeds.is_match(&rest) => Some(Expectation::Succeeds),
        () if is_output && errs.is_match(&rest) => Some(Expectation::Fails),
        () if is_output && is_clean => Some(Expectation::FindsNothing),
        () if nothing.is_match(words) => is_output.then_some(Expectation::FindsNothing),
        () if pattern!(r"\b(shows?|finds?|match(es)?|prints?|returns?|lists?|contains?)\b").is_match(words) => {
            Some(Expectation::Finds)
        }
        () => None,
    }
}

impl Source<'_> {
    /// The words of the "Expected:" that follows the block.
    pub fn expected_text(&self, index: usize) -> Option<String> {
        let (next, block) =
            self.neighbour(index, Some(index + 1)).filter(|(next, _)| self.labels[*next] == Some(Topic::Expected))?;
        let inside = self.inside(next).iter().take(3).map(|inner| inner.text.as_str());
        // Its code spans count too: they quote the output.
        Some(
            std::iter::once(block.rest())
                .chain(inside)
                .collect::<Vec<_>>()
                .join(" ")
                .replace(['`', '*'], "")
                .to_lowercase(),
        )
    }

    /// By the words after the command, then its "Expected:", the words before it, and the title of its step.
    pub fn expectation(&self, index: usize, before: &str, after: &str) -> Option<Expectation> {
        let step = || {
            let earlier =
                (index.saturating_sub(3)..index).rev().map_while(|earlier| self.neighbour(index, Some(earlier)));
            let mut leads = earlier.take_while(|(earlier, block)| !block.is_code() && !self.is_head(*earlier));
            let (_, step) = leads.find(|(_, block)| block.level().is_some() || block.text.starts_with("**"))?;
            let title = gist(&step.text);
            let is_about_running =
                pattern!(r"^(re-?run|run|verify|confirm|see|watch|check|red\b|green\b)|运行|确认|验证|запус|убед")
                    .is_match(&title);
            of_words(&title, false).filter(|_| is_about_running && self.blocks[index].tick.is_none())
        };
        let next_sentence = || {
            let (_, next) = self
                .neighbour(index, Some(index + 1))
                .filter(|(_, next)| next.shape == crate::blocks::Shape::Paragraph)?;
            let words = inline::prose(&next.text);
            pattern!(r"^((this|it|they|these|the (new )?tests?) (should|must|will)|should|expect)\b")
                .is_match(&words)
                .then(|| of_words(&words, true))?
        };
        of_words(after, after.contains("expect"))
            .or_else(|| of_words(&self.expected_text(index)?, true))
            .or_else(next_sentence)
            .or_else(|| of_words(before, false))
            .or_else(step)
    }
}
