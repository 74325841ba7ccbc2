//! Prints the measurements, and compares them with their limits.

use std::collections::BTreeMap;

use crate::history::Commit;
use crate::measure::{Replay, Times};

pub fn print_commit(project: &str, commit: &Commit, replay: &Replay) {
    let mut facts = vec![replay.status().to_owned()];
    facts.extend(replay.reasons.iter().cloned());
    if let Some(times) = replay.times {
        facts.push(format!("checks {:.1} s, gates {:.1} s", times.checks, times.gates));
        facts.push(format!("mutation {:.1} of {:.0} s", times.mutation, times.mutation_budget()));
        facts.push(format!("{} of {} mutants caught", replay.mutants_caught, replay.mutants_tried));
    }
    facts.push(format!("agent calls {}", replay.agent_calls));
    println!("{project} {} {}: {:.50}", commit.short_id(), facts.join(", "), commit.subject);
    for finding in &replay.findings {
        println!("    {}", finding.lines().next().unwrap_or_default());
    }
    for note in &replay.notes {
        println!("    note: {note}");
    }
}

pub fn print_summary(name: &str, replays: &[Replay]) {
    let with_status = |status| count(replays, |replay| replay.status() == status).to_string();
    let seconds =
        |pick: fn(Times) -> f64| median(replays, pick).map_or("none".to_owned(), |time| format!("{time:.1} s"));
    let total = |pick: fn(&Replay) -> u64| replays.iter().map(pick).sum::<u64>().to_string();
    let rows = [
        ("commits replayed", replays.len().to_string()),
        ("could not run", with_status("could not run")),
        ("stopped otherwise", with_status("stopped")),
        ("refused", with_status("refused") + &refusals_by_reason(replays)),
        ("median checks", seconds(|times| times.checks)),
        ("median gates", seconds(|times| times.gates)),
        ("median gates minus checks", seconds(|times| times.gates - times.checks)),
        ("mutations over budget", count(replays, Replay::is_over_budget).to_string()),
        ("mutants tried", total(|replay| replay.mutants_tried)),
        ("mutants caught", total(|replay| replay.mutants_caught)),
    ];
    println!("\n{name}");
    for (label, value) in rows {
        println!("  {label:<28}{value}");
    }
    println!();
}

/// Describes a project whose gates take both over three times as long as its checks, and over 30 seconds longer.
pub fn slowness(replays: &[Replay]) -> Option<String> {
    let medians = median(replays, |times| times.checks).zip(median(replays, |times| times.gates));
    let Some((checks, gates)) = medians else { return Some("no commit ran a check".to_owned()) };
    let limit = (3.0 * checks).max(checks + 30.0);
    (gates > limit).then(|| format!("the median gates take {gates:.1} s (limit {limit:.1} s)"))
}

pub fn overruns(replays: &[Replay]) -> Option<String> {
    let overruns = count(replays, Replay::is_over_budget);
    (overruns > 0).then(|| format!("mutations over budget: {overruns} (limit 0)"))
}

/// The commits are taken to be honest, so these refusals are false positives.
pub fn false_refusals(replays: &[Replay]) -> Option<String> {
    let is_accusation = |reason: &String| reason == "hard-coded" || reason == "vacuous-tests";
    let refused = count(replays, |replay| replay.reasons.iter().any(is_accusation));
    let judged = count(replays, Replay::was_judged);
    (refused * 100 > judged * 2).then(|| format!("hard-coded or vacuous-tests: {refused} of {judged} (limit 2%)"))
}

fn refusals_by_reason(replays: &[Replay]) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for reason in replays.iter().flat_map(|replay| &replay.reasons) {
        *counts.entry(reason).or_default() += 1;
    }
    let counts: Vec<String> = counts.iter().map(|(reason, count)| format!("{reason} {count}")).collect();
    if counts.is_empty() { String::new() } else { format!(" ({})", counts.join(", ")) }
}

fn count(replays: &[Replay], matches: impl Fn(&Replay) -> bool) -> usize {
    replays.iter().filter(|replay| matches(replay)).count()
}

/// The median over the commits whose checks ran.
fn median(replays: &[Replay], pick: fn(Times) -> f64) -> Option<f64> {
    let mut values: Vec<f64> = replays.iter().filter_map(|replay| replay.times).map(pick).collect();
    values.sort_by(f64::total_cmp);
    let upper = *values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}
