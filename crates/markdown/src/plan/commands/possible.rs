//! Lists what may be a command, so that a warning can name it.
//!
//! A mistake here costs one entry in a warning, and changes nothing that a run does. So this accepts weaker signs
//! than `written` does.

use std::collections::HashSet;

use planproof_model::text::is_in_word_list;

use super::COMMAND_LIMIT;
use super::written::{WrittenCommand, is_command, up_to_prose};
use crate::inline;
use crate::plan::paths::is_path;
use crate::plan::shell::{Nature, is_action, is_known_program, is_wrapper, nature_of, with_straight_quotes};
use crate::plan::source::Source;

/// The texts after which an unquoted command can start.
const LEADS: [&str; 8] = ["run ", "Run ", "(", ": ", ". ", ", ", " and ", " then "];

impl Source<'_> {
    /// Returns, for each block, its [written commands](Self::written_commands) and any other text that reads as one.
    pub(crate) fn possible_commands(&self) -> Vec<Vec<WrittenCommand>> {
        let mut all: Vec<_> = (0..self.blocks.len()).map(|index| self.written_commands(index)).collect();
        // An unknown program that the plan starts somewhere, such as the project's own, is known from then on.
        let programs = all.iter().flatten().filter_map(|command| Some(command.text.split_once(' ')?.0));
        let own_programs = programs.filter(|program| !is_known_program(program)).map(str::to_owned).collect();
        for (index, found) in all.iter_mut().enumerate() {
            self.add_possible_commands(index, &own_programs, found);
        }
        all
    }

    fn add_possible_commands(&self, index: usize, own_programs: &HashSet<String>, found: &mut Vec<WrittenCommand>) {
        let block = &self.blocks[index];
        let mut seen: HashSet<_> = found.iter().map(|command| command.text.clone()).collect();
        let certain_lines: HashSet<_> = found.iter().map(|command| command.line).collect();
        let mut add = |text: &str, line: Option<usize>| {
            let straight = with_straight_quotes(text);
            if seen.insert(straight.clone()) {
                found
                    .push(WrittenCommand { text: straight, line: line.unwrap_or_else(|| self.line_with(index, text)) });
            }
        };
        let is_likely = |text: &str| {
            let is_own = text.split_once(' ').is_some_and(|(program, _)| own_programs.contains(program));
            text.len() <= COMMAND_LIMIT
                && ((is_own && !is_notation(text)) || has_shell_syntax(text))
                && is_command(text, true)
        };
        if !block.is_code() {
            let spans = inline::code_spans(&block.text);
            spans.iter().filter(|(_, content)| is_likely(content)).for_each(|(_, content)| add(content, None));
            let prose = block.text.split('`').step_by(2).flat_map(str::lines);
            prose.flat_map(known_commands_in).for_each(|text| add(text, None));
        } else if self.is_shell_block(index) && !self.is_expected_output(index) && !self.is_script_source(index) {
            for command in self.split_script(index).iter().filter(|command| !certain_lines.contains(&command.line)) {
                if is_likely(&command.text) && !self.is_labelled_as_text(index) {
                    add(&command.text, Some(command.line));
                } else {
                    known_commands_in(&command.text).into_iter().for_each(|text| add(text, Some(command.line)));
                }
            }
        }
    }
}

/// Returns whether the words look like a command line, as in `a -v`, `a build`, `cd a && b c`, `node a.js`.
fn has_shell_syntax(text: &str) -> bool {
    let words: Vec<_> = text.split(' ').collect();
    let has_arguments = is_wrapper(words[0])
        || words.iter().skip(1).any(|word| is_option(word))
        || words.iter().skip(1).take(2).any(|word| is_action(word))
        || (words.get(1).is_some_and(|operand| is_path(operand) || operand.contains("://"))
            && is_known_program(words[0]));
    (has_arguments && !is_notation(text)) || (words[0] == "cd" && words.contains(&"&&"))
}

/// Returns whether the text is an expression or a diagram, such as `dev -> test`.
fn is_notation(text: &str) -> bool {
    text.split(' ').any(|word| is_in_word_list("-> → / = == != <= >= - +", word) || word.ends_with(';'))
}

fn is_option(word: &str) -> bool {
    word.starts_with('-') && word.trim_start_matches('-').starts_with(|c: char| c.is_ascii_alphabetic())
}

/// Returns the commands of known programs in a line of prose.
fn known_commands_in(line: &str) -> Vec<&str> {
    if line.len() > COMMAND_LIMIT {
        return Vec::new();
    }
    let after_leads = LEADS.into_iter().flat_map(|lead| {
        line.match_indices(lead).take(10).map(move |(at, _)| (at + lead.len(), lead.ends_with("un ")))
    });
    let mut starts: Vec<_> = std::iter::once((0, false)).chain(after_leads).collect();
    starts.sort_unstable();
    let (mut found, mut read) = (Vec::new(), 0);
    for (start, follows_run) in starts {
        let text = up_to_prose(&line[start..]);
        // Many programs are English words too, as in "make sure" and "next steps".
        let is_plain = text.starts_with(|c: char| c.is_ascii_lowercase()) && !text.contains(" the ");
        if start >= read
            && is_plain
            && is_known_program(text.split(' ').next().unwrap_or_default())
            && (follows_run || has_shell_syntax(text))
            && !matches!(nature_of(text), Nature::Glue | Nature::Display)
        {
            found.push(text);
            read = start + text.len();
        }
    }
    found
}
