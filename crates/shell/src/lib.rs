//! Splits a shell command line into its simple commands, with the Bash grammar of tree-sitter.
//!
//! The input comes from plans, documents and manifests, so it may be prose or a broken command. [`split`] never fails.
//! Nothing here runs a command.
//!
//! Internal to planproof: this crate has no stable API.

mod inspection;

use std::ops::Range;

use tree_sitter::{Node, Parser, Tree};

pub use self::inspection::only_inspects_files;

/// A longer line is not split. The parser's error recovery is slow on long text that is not shell.
const LINE_LIMIT: usize = 64 << 10;

/// Syntax nodes in which an operator does not end the surrounding command.
const OPAQUE_NODES: [&str; 9] = [
    "string",
    "raw_string",
    "ansi_c_string",
    "expansion",
    "arithmetic_expansion",
    "command_substitution",
    "process_substitution",
    "test_command",
    "heredoc_redirect",
];

/// The control operator that follows a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    And,
    Or,
    Pipe,
    Semicolon,
    Newline,
    Background,
}

impl Operator {
    const ALL: [Self; 6] = [Self::And, Self::Or, Self::Pipe, Self::Semicolon, Self::Newline, Self::Background];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::And => "&&",
            Self::Or => "||",
            Self::Pipe => "|",
            Self::Semicolon => ";",
            Self::Newline => "\n",
            Self::Background => "&",
        }
    }
}

/// The text between two control operators. It includes any keyword or bracket there, such as `then` or `(`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SimpleCommand<'a> {
    /// A part of the line that was split, without a trailing comment.
    pub text: &'a str,
    /// `None` at the end of the line.
    pub operator: Option<Operator>,
}

impl SimpleCommand<'_> {
    /// Returns the unquoted words, without the brackets of an enclosing group. `None` if a quote is not closed.
    pub fn words(&self) -> Option<Vec<String>> {
        let text = self.text.trim_start_matches(['(', '{', ' ']);
        let closes_group = text.matches(')').count() > text.matches('(').count();
        shlex::split(if closes_group { text.trim_end_matches(')') } else { text })
    }
}

/// Returns the line's simple commands in order. Commands inside `$(...)` stay part of the command that contains them.
pub fn split(line: &str) -> Vec<SimpleCommand<'_>> {
    let mut commands = Vec::new();
    let mut start = 0;
    let mut push = |range: Range<usize>, operator| {
        let text = line.get(range).unwrap_or_default().trim();
        if !text.is_empty() {
            commands.push(SimpleCommand { text, operator });
        }
    };
    for (range, operator) in separators(line) {
        push(start..range.start, operator);
        start = range.end;
    }
    push(start..line.len(), None);
    commands
}

fn parse(line: &str) -> Option<Tree> {
    if line.len() > LINE_LIMIT {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    parser.parse(line, None)
}

/// Returns the byte range of each control operator and comment.
fn separators(line: &str) -> Vec<(Range<usize>, Option<Operator>)> {
    let mut found = Vec::new();
    if !line.contains(['&', '|', ';', '\n', '#']) {
        return found;
    }
    let Some(tree) = parse(line) else { return found };
    let mut previous_end = 0;
    for token in tokens(tree.root_node()) {
        // The grammar has no node for a line break, so it is found between two tokens.
        let gap = previous_end..token.start_byte();
        if line.get(gap.clone()).is_some_and(|gap| gap.replace("\\\n", "").contains('\n')) {
            found.push((gap, Some(Operator::Newline)));
        }
        previous_end = token.end_byte();
        if let Some(operator) = Operator::ALL.into_iter().find(|operator| operator.as_str() == token.kind()) {
            found.push((token.byte_range(), Some(operator)));
        } else if token.kind() == "comment" {
            let ends_line = line.get(previous_end..).is_some_and(|rest| !rest.trim().is_empty());
            found.push((token.byte_range(), ends_line.then_some(Operator::Newline)));
        }
    }
    found
}

/// Returns the leaves and the opaque nodes in source order. It does not recurse, since input can nest deeply.
fn tokens(root: Node<'_>) -> Vec<Node<'_>> {
    let mut tokens = Vec::new();
    let mut cursor = root.walk();
    loop {
        let node = cursor.node();
        if !OPAQUE_NODES.contains(&node.kind()) && cursor.goto_first_child() {
            continue;
        }
        if !node.is_missing() {
            tokens.push(node);
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return tokens;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(line: &str) -> Vec<&str> {
        split(line).iter().flat_map(|command| [command.text, command.operator.map_or("", Operator::as_str)]).collect()
    }

    #[test]
    fn splits_at_control_operators() {
        assert_eq!(parts("a 2>&1 | b && c || d; e &"), ["a 2>&1", "|", "b", "&&", "c", "||", "d", ";", "e", "&"]);
        assert_eq!(parts("a # x && y\nb \\\n c\nd # z"), ["a", "\n", "b \\\n c", "\n", "d", ""]);
        assert_eq!(parts("(cd web && make)"), ["(cd web", "&&", "make)", ""]);
    }

    #[test]
    fn operators_in_quotes_and_substitutions_do_not_split() {
        for line in [
            "python -c 'a; b' \"c | d\" e\\;f",
            "test $(ls | wc -l) = 1",
            "diff <(a | b) <(c; d)",
            "[[ -f a && -f b ]]",
            "python - <<EOF\na; b\nEOF",
            "echo a#b &>log",
        ] {
            assert_eq!(parts(line), [line, ""]);
        }
    }

    #[test]
    fn words_are_unquoted() {
        let words: Vec<_> = split("(cd 'a b' && make)").iter().filter_map(SimpleCommand::words).collect();
        assert_eq!(words, [vec!["cd", "a b"], vec!["make"]]);
        assert_eq!(split("echo 'open")[0].words(), None);
    }

    #[test]
    fn any_text_is_split_into_parts_of_itself() {
        let pieces =
            ["a", " ", "é", "\n", "'", "\"", "$(", ")", "{", "<<", "EOF", "\\", "&", "|", ";", "#", "`", "[[", "if "];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let line: String = (0..random.usize(..30)).filter_map(|_| random.choice(pieces)).collect();
            assert!(split(&line).iter().all(|command| line.contains(command.text)), "{line:?}");
        }
        assert!(!split(&"$(a;".repeat(5000)).is_empty());
    }
}
