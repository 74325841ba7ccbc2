//! The top-level help, which lists the commands by task. clap would put them all in one list.

use std::fmt::Write;

use anstyle::Style;
use clap::Command;

/// Each heading with its commands. A test checks that every command is here once.
const GROUPS: [(&str, &str); 9] = [
    ("Every day", "do run review summary land"),
    ("Get started", "demo doctor init"),
    ("Find and plan work", "scan triage backlog plan dismiss gaps report"),
    ("Watch a run", "status log diff serve stop"),
    ("Answer a run", "approve reject confirm waive mend"),
    ("After a run", "followup sync pr rollback clean"),
    ("Unattended and in CI", "cycle schedule verify worker"),
    ("From inside your agent", "next submit mcp"),
    ("For your shell and editor", "completions manual schema"),
];

const EXAMPLES: [(&str, &str); 5] = [
    ("planproof", "Where this repository stands, and what to do next"),
    ("planproof do \"Add a --quiet flag\"", "One small change, proven and committed on a branch"),
    ("planproof run docs/plans/export.md", "A whole plan; the same command resumes it"),
    ("planproof land", "Merge what is proven"),
    ("planproof help run", "More about one command"),
];

/// Returns `command` with a help that groups its subcommands.
pub fn with_groups(command: Command) -> Command {
    let (heading, literal) = (Style::new().bold().underline(), Style::new().bold());
    let mut listing = String::new();
    for (title, names) in GROUPS {
        let _ = writeln!(listing, "{heading}{title}:{heading:#}");
        for name in names.split(' ') {
            let about = command.find_subcommand(name).and_then(Command::get_about).cloned().unwrap_or_default();
            let _ = writeln!(listing, "  {literal}{name:11}{literal:#}  {about}");
        }
        listing.push('\n');
    }
    let mut examples = format!("{heading}Examples:{heading:#}");
    for (line, meaning) in EXAMPLES {
        let _ = write!(examples, "\n  {literal}{line:34}{literal:#}  {meaning}");
    }
    command.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{listing}{heading}Options:{heading:#}\n{{options}}\n\n{examples}"
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        let command = crate::Cli::command();
        let mut all: Vec<_> = command.get_subcommands().map(Command::get_name).collect();
        grouped.sort_unstable();
        all.sort_unstable();
        assert_eq!(grouped, all);
    }
}
