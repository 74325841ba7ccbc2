//! Replays real history through the gates for credentials, tests and hard-coding, to measure their false positives:
//!
//!     cargo bench -p planproof-gates --bench history -- [--commits N] [--verbose] REPOSITORY...
//!
//! It lists every violation in each repository's latest commits. Read the list to decide which of them are false.

use std::path::Path;

use planproof_gates::{Candidate, hard_coding, intact, secrets};
use planproof_git::{Entry, Repo, Result};
use planproof_model::paths::ProjectDir;
use planproof_model::{PlannedFile, Slice};

fn main() -> Result<()> {
    let mut commits = 200;
    let mut verbose = false;
    let mut repositories = Vec::new();
    let mut args = std::env::args().skip(1);
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--commits" => commits = args.next().and_then(|number| number.parse().ok()).unwrap_or(commits),
            "--verbose" => verbose = true,
            "--bench" => {}
            _ => repositories.push(arg),
        }
    }
    if repositories.is_empty() {
        eprintln!("name at least one repository, by its absolute path");
    }
    for path in repositories {
        let repo = Repo::discover(Path::new(&path))?;
        replay(&repo, commits, verbose)?;
    }
    Ok(())
}

/// Judges the latest `commits` commits, each with its message as the slice's text, and prints the violations
/// and totals.
fn replay(repo: &Repo, commits: usize, verbose: bool) -> Result<()> {
    let (Some(head), Some(start)) = (repo.resolve("HEAD")?, repo.resolve(&format!("HEAD~{}", commits + commits / 10))?)
    else {
        println!("{} has too few commits", repo.top.display());
        return Ok(());
    };
    let (mut replayed, mut violating, mut stopped, mut stopped_with_files) = (0, 0, 0, 0);
    for planproof_git::LogEntry { commit, message } in repo.commits_between(&start.commit, &head.commit)?.iter().rev() {
        if replayed == commits {
            break;
        }
        let Some(parent) = repo.parent(commit)? else { continue };
        let candidate = Candidate { repo, project: &ProjectDir::default(), parent: &parent, commit, plan: "" };
        let Ok(entries) = candidate.entries() else {
            println!("UNREADABLE {}", commit.short());
            continue;
        };
        print_hard_coding(&candidate, &entries, verbose)?;
        let credentials = secrets::check(&candidate, secrets::Rules::default())?.findings();
        let violations = intact::examine(&intact::load(&candidate, &entries)?).violations;
        let is_stopped_with = |files| {
            let slice = Slice { text: message.clone(), files, ..Slice::default() };
            let permissions = intact::Permissions::new(&slice, Vec::new());
            !credentials.is_empty() || !violations.iter().all(|violation| permissions.allows(violation))
        };
        let listed =
            entries.iter().map(|entry| PlannedFile::new(entry.change.action, entry.change.path.clone(), 0)).collect();
        stopped_with_files += usize::from(is_stopped_with(listed));
        let is_stopped = is_stopped_with(Vec::new());
        replayed += 1;
        stopped += usize::from(is_stopped);
        if violations.is_empty() && credentials.is_empty() {
            continue;
        }
        violating += 1;
        println!(
            "{} {} {}",
            if is_stopped { "STOPPED" } else { "ALLOWED" },
            commit.short(),
            message.lines().next().unwrap_or_default()
        );
        for finding in &credentials {
            println!("    {}", finding.summary);
        }
        for violation in &violations {
            println!("    {}: {} {}", violation.path, violation.name, violation.what);
            if verbose {
                let print_unique_lines = |sign: char, these: &str, those: &str| {
                    for line in these.lines().filter(|line| !those.lines().any(|other| other.trim() == line.trim())) {
                        println!("        {sign} {}", line.trim());
                    }
                };
                print_unique_lines('-', &violation.old, &violation.new);
                print_unique_lines('+', &violation.new, &violation.old);
            }
        }
    }
    println!(
        "REPLAYED {} at {}: {replayed} commits, {violating} with a violation, {stopped} stopped, {stopped_with_files} if their files are listed",
        repo.top.display(),
        head.commit.short()
    );
    Ok(())
}

/// Prints a line for each hard-coding finding and question. The gate gets no plan, so no plan excuses anything.
fn print_hard_coding(candidate: &Candidate<'_>, entries: &[Entry], verbose: bool) -> Result<()> {
    let examination = hard_coding::examine(candidate, &intact::load(candidate, entries)?, "", &[])?;
    for finding in &examination.findings {
        println!("HARD-CODED {} {}", candidate.commit.short(), finding.summary);
    }
    for question in &examination.questions {
        println!("QUESTION {} {}", question.id, candidate.commit.short());
        if verbose {
            println!("    {}", question.text);
        }
    }
    Ok(())
}
