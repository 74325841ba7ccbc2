//! Turns an output that a plan states plainly into a command whose exit code compares it.

use planproof_model::text::is_in_word_list;

use crate::plan::shell::{self, Nature};
use crate::plan::source::Source;
use crate::plan::topics::Topic;

/// The end of a command that must print nothing. It fails if there is output, and shows that output.
pub const NO_OUTPUT_FILTER: &str = " 2>&1 | grep .";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    Nothing,
    /// The output contains this text.
    Text(String),
}

impl Output {
    /// Parses "no matches", "returns nothing" or "prints `5`". Anything that qualifies the statement makes it `None`.
    pub fn in_prose(text: &str) -> Option<Self> {
        Self::parse(text, false)
    }

    /// Like [`Self::in_prose`], for the text that follows "Expected:". There a code span needs no verb before it.
    fn after_label(text: &str) -> Option<Self> {
        Self::parse(text, true)
    }

    fn parse(text: &str, is_labelled: bool) -> Option<Self> {
        let found = pattern!(
            r"(?i-u)^(?u:[ *:,(#—–-])*((?:(?:should|must|and|it|expect\w*|prints?|outputs?|returns?|finds?|shows?|gives?|produces?|yields?|has|be|is|(?u:→)|->|=>)[ *:]+)*)",
            r"(?:(?:(?:no|zero|0) (?:output|match(?:es)?|results?|hits?|occurrences?|references?)|nothing|empty(?: output)?)\b(?: (?:found|printed|left|remain\w*))?|`((?u:[^`\n]){1,200})`)",
        )
        .captures(text)?;
        let rest = planproof_model::text::head(&text[found[0].len()..], 300).to_lowercase();
        let ends_there =
            rest.trim_start_matches([' ', '*']).chars().next().is_none_or(|next| ".,;()—–-\n".contains(next));
        let is_qualified = rest.split(|c: char| !c.is_alphanumeric()).any(|word| {
            is_in_word_list(
                "except only other outside besides apart aside but unless or if until yet may similar etc",
                word,
            )
        });
        match found.get(2) {
            _ if !ends_there || is_qualified => None,
            None => Some(Self::Nothing),
            Some(quoted) if is_labelled || !found[1].is_empty() => Self::literal(quoted.as_str()),
            Some(_) => None,
        }
    }

    /// Returns `None` for text that is abbreviated, or that a server prints before it waits.
    fn literal(text: &str) -> Option<Self> {
        let lower = text.to_lowercase();
        let is_vague = ["...", "…", "<", "\n", "://", "localhost", "listening"].iter().any(|sign| lower.contains(sign));
        if is_vague || text.trim().is_empty() { None } else { Some(Self::Text(text.trim().to_owned())) }
    }

    /// Returns a command that exits 0 only if `command` has this output. A check is judged by its exit code instead.
    pub fn comparison(&self, command: &str, nature: Nature) -> Option<String> {
        if nature == Nature::Check || !shell::has_repeatable_output(command) {
            return None;
        }
        let is_simple = planproof_shell::split(command).len() == 1 && !command.contains('>');
        let grouped = if is_simple { command.to_owned() } else { format!("({command})") };
        match self {
            Self::Nothing => Some(format!("! {grouped}{NO_OUTPUT_FILTER}")),
            Self::Text(text) => {
                // As a word, "5" would be found in "1.5". `wc` pads its number.
                let flags = if text.parse::<f64>().is_ok() && !command.contains("wc ") { "-Fx" } else { "-Fw" };
                Some(format!("{grouped} | grep {flags} -e {}", shlex::try_quote(text).ok()?))
            }
        }
    }
}

impl Source<'_> {
    /// Returns the output that the "Expected:" block after the block at `index` states.
    pub(super) fn labelled_output(&self, index: usize) -> Option<Output> {
        let (next, block) = self.neighbour(index, Some(index + 1))?;
        match self.inside(next) {
            _ if self.own_topics[next] != Some(Topic::Expected) => None,
            [only] if block.rest().is_empty() && only.is_code() => Output::literal(&only.text),
            [only] if block.rest().is_empty() => Output::after_label(&only.text),
            _ => Output::after_label(block.rest()),
        }
    }

    /// Returns whether source code follows the block in its slice. An output there may describe the code before that edit.
    pub(super) fn precedes_an_edit(&self, index: usize) -> bool {
        let end = self.region_of[index].map_or(index, |owner| self.regions[owner].blocks.end);
        let is_plan_wide = self.region_of[index].is_some_and(|owner| self.regions[owner].head.is_none());
        let is_source = |later: usize| {
            self.blocks[later].is_code() && !self.is_shell_block(later) && !self.is_expected_output(later)
        };
        !is_plan_wide && (index + 1..end).take(200).any(is_source)
    }
}
