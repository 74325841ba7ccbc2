//! Recognises command lines that only look at files, and so say nothing about what the code does.

use tree_sitter::Node;

use crate::parse;

/// Programs that read, search or compare files, and the shell's own commands that join them.
const READERS: [&str; 27] = [
    "grep", "egrep", "fgrep", "rg", "ag", "cat", "head", "tail", "wc", "sed", "awk", "sort", "uniq", "cut", "tr", "ls",
    "find", "stat", "diff", "cmp", "test", "cd", "echo", "printf", "true", "false", "exit",
];
/// The most `sh -c` calls that are looked into.
const DEPTH_LIMIT: usize = 4;

/// Returns whether the line only reads and searches files, as `grep -q sub calc.py` does, and runs no other program.
pub fn only_inspects_files(line: &str) -> bool {
    inspects_at(line, 0)
}

fn inspects_at(line: &str, depth: usize) -> bool {
    let Some(tree) = parse(line).filter(|tree| !tree.root_node().has_error()) else { return false };
    let mut open = vec![tree.root_node()];
    while let Some(node) = open.pop() {
        if node.kind() == "command" && !is_reader(node, line, depth) {
            return false;
        }
        open.extend(node.named_children(&mut node.walk()));
    }
    true
}

fn is_reader(command: Node<'_>, line: &str, depth: usize) -> bool {
    let Some(name) = command.child_by_field_name("name") else { return true };
    let words = line.get(name.start_byte()..command.end_byte()).and_then(shlex::split).unwrap_or_default();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["sh" | "bash", "-c" | "-ec", inner] => depth < DEPTH_LIMIT && inspects_at(inner, depth + 1),
        ["git", "grep" | "ls-files", ..] => true,
        // These run a script of the project's, or another program.
        ["awk" | "sed", ref rest @ ..] if rest.contains(&"-f") => false,
        ["find", ref rest @ ..] if rest.iter().any(|word| word.starts_with("-exec")) => false,
        [program, ..] => READERS.contains(&program),
        [] => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_only_inspects_files_unless_any_part_of_it_runs_a_program() {
        for line in [
            "grep -q 'def sub' calc.py",
            "cd web && ! LC_ALL=C rg old src",
            "cat a.py | grep -c x",
            "[ \"$(grep -c x a.py)\" = 2 ] && test -f b.py",
            "sh -c 'git grep -q x || exit 1'",
        ] {
            assert!(only_inspects_files(line), "{line}");
        }
        for line in [
            "pytest | grep passed",
            "grep -q x a.py;./calc",
            "test \"$(./calc 6 3)\" = 3",
            "diff <(python3 a.py) expected.txt",
            "sh -c '. ./calc.sh; test $(sub 6 3) = 3'",
            "awk -f sum.awk rows | grep 3",
            "grep 'open",
        ] {
            assert!(!only_inspects_files(line), "{line}");
        }
    }
}
