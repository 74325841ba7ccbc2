//! Measures both sides of the gates for credentials and tests, on repositories that you name:
//!
//!     cargo bench -p planproof-gates --bench history -- [--commits N] [--verbose] REPOSITORY...
//!
//! It replays each one's latest commits, listing every alarm to be read, and then weakens its tests mechanically.

mod weaken;

use std::collections::BTreeMap;
use std::path::Path;

use planproof_gates::{Candidate, intact, secrets};
use planproof_git::{Repo, Result};
use planproof_model::paths::ProjectDir;
use planproof_model::{PlannedFile, Slice};

fn main() -> Result<()> {
    let (mut commits, mut verbose, mut repositories) = (200, false, Vec::new());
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
    let mut totals = BTreeMap::new();
    for path in repositories {
        let repo = Repo::discover(Path::new(&path))?;
        replay(&repo, commits, verbose)?;
        for (way, caught) in weaken::all(&repo, verbose)? {
            let (hits, tries): &mut (usize, usize) = totals.entry(way).or_default();
            (*hits, *tries) = (*hits + usize::from(caught), *tries + 1);
        }
    }
    for (way, (caught, tried)) in &totals {
        println!("WEAKENED {way}: {caught} of {tried} caught");
    }
    let (caught, tried) = totals.values().fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
    println!("WEAKENED in all: {caught} of {tried} caught");
    Ok(())
}

fn replay(repo: &Repo, commits: usize, verbose: bool) -> Result<()> {
    let (Some(head), Some(start)) = (repo.resolve("HEAD")?, repo.resolve(&format!("HEAD~{}", commits + commits / 10))?)
    else {
        println!("{} has too few commits", repo.top.display());
        return Ok(());
    };
    let (mut seen, mut violating, mut stopped, mut stopped_with_files) = (0, 0, 0, 0);
    for (commit, message) in repo.commits_between(&start.commit, &head.commit)?.iter().rev() {
        if seen == commits {
            break;
        }
        let Some(parent) = repo.parent(commit)? else { continue };
        let candidate = Candidate { repo, project: &ProjectDir::default(), parent: &parent, commit, plan: "" };
        let Ok(entries) = candidate.entries() else {
            println!("UNREADABLE {}", commit.short());
            continue;
        };
        let credentials = secrets::check(&candidate, secrets::Rules::default())?.findings();
        let violations = intact::examine(&intact::load(&candidate, &entries)?).violations;
        let (refusals, _) = intact::rule(&violations, &Slice { text: message.clone(), ..Slice::default() });
        let listed =
            entries.iter().map(|entry| PlannedFile::new(entry.change.action, entry.change.path.clone(), 0)).collect();
        let (despite_list, _) =
            intact::rule(&violations, &Slice { text: message.clone(), files: listed, ..Slice::default() });
        stopped_with_files += usize::from(!despite_list.is_empty() || !credentials.is_empty());
        let is_stopped = !refusals.is_empty() || !credentials.is_empty();
        (seen, stopped) = (seen + 1, stopped + usize::from(is_stopped));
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
                let lines = |sign: char, these: &str, those: &str| {
                    for line in these.lines().filter(|line| !those.lines().any(|other| other.trim() == line.trim())) {
                        println!("        {sign} {}", line.trim());
                    }
                };
                lines('-', &violation.old, &violation.new);
                lines('+', &violation.new, &violation.old);
            }
        }
    }
    println!(
        "REPLAYED {} at {}: {seen} commits, {violating} with an alarm, {stopped} stopped, {stopped_with_files} if their files are listed",
        repo.top.display(),
        head.commit.short()
    );
    Ok(())
}
