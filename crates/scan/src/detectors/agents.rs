//! Detects rosters that disagree with the prompts, agents whose latest run failed, and missing proposed agents.

use std::collections::{BTreeMap, HashSet};

use planproof_markdown::blocks::Shape;
use planproof_markdown::inline;
use planproof_model::dead_end::{Audience, DeadEnd, DeadEndKind, Place};
use planproof_model::paths::{file_name, folder, join};
use planproof_model::text::code_span;
use serde_json::Value;

use crate::layout::{Role, is_prose};
use crate::page::Page;
use crate::survey::File;
use crate::{Scan, Survey};

pub fn detect(survey: &Survey<'_>, scan: &mut Scan) {
    let mut enrolled = HashSet::new();
    let mut has_roster = false;
    for roster in survey.with_role(Role::Roster) {
        match serde_json::from_str::<Value>(&roster.text) {
            Ok(value) => {
                let groups = groups(&value);
                has_roster = true;
                enrolled.extend(groups.values().flatten().cloned());
                scan.found.extend(mismatches(survey, roster, &groups));
            }
            Err(error) => scan.notes.push(format!("{} cannot be read as a roster: {error}", roster.path)),
        }
    }
    let existing: HashSet<_> = survey
        .with_role(Role::Instructions)
        .map(|file| name_of(&file.path).to_owned())
        .chain(enrolled.iter().cloned())
        .collect();
    scan.found.extend(failing_agents(survey, if has_roster { &enrolled } else { &existing }));
    scan.found.extend(proposed_but_missing(survey, &existing));
}

impl Survey<'_> {
    /// Returns the agents whose latest run failed, whose roster entry and prompt disagree, or whose prompt runs a
    /// missing script.
    pub fn broken_agents<'f>(&self, found: &'f [DeadEnd]) -> HashSet<&'f str> {
        let is_prompt = |path: &&str| self.file(path).is_some_and(|file| file.role == Role::Instructions);
        let names = |finding: &'f DeadEnd| match finding.kind {
            DeadEndKind::FailingAgent | DeadEndKind::RosterMismatch => vec![finding.subject.as_str()],
            DeadEndKind::MissingScript => finding.files().into_iter().filter(is_prompt).map(name_of).collect(),
            _ => Vec::new(),
        };
        found.iter().flat_map(names).collect()
    }
}

/// Returns the name of the agent or skill whose prompt is at `path`.
pub(crate) fn name_of(path: &str) -> &str {
    let stem = file_name(path).split('.').next().unwrap_or_default();
    if stem.eq_ignore_ascii_case("skill") { file_name(folder(path)) } else { stem }
}

/// Returns the agent names in each of the roster's lists, such as "daily".
fn groups(roster: &Value) -> BTreeMap<String, Vec<String>> {
    let names = |list: &Vec<Value>| {
        list.iter().filter_map(|entry| entry.as_str().or(entry["name"].as_str())).map(str::to_owned).collect()
    };
    match roster {
        Value::Array(list) => [(String::new(), names(list))].into(),
        _ => roster
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(group, list)| Some((group.clone(), names(list.as_array()?))))
            .collect(),
    }
}

/// Finds roster entries without a prompt, and prompts without a roster entry.
fn mismatches(survey: &Survey<'_>, roster: &File, groups: &BTreeMap<String, Vec<String>>) -> Vec<DeadEnd> {
    let found = |name: &str, title: String, place| DeadEnd {
        audience: Audience::Agents,
        ..DeadEnd::new(DeadEndKind::RosterMismatch, name, title, place)
    };
    let all: HashSet<_> = groups.values().flatten().map(String::as_str).collect();
    let prompts: Vec<_> = survey
        .files
        .iter()
        .filter(|file| {
            is_prose(&file.path) && (file.role == Role::Instructions || file.path.starts_with(folder(&roster.path)))
        })
        .collect();
    let prompt_folders: HashSet<_> =
        prompts.iter().filter(|file| all.contains(name_of(&file.path))).map(|file| folder(&file.path)).collect();
    // If no entry has a prompt, this is not a roster of agents.
    if prompt_folders.is_empty() {
        return Vec::new();
    }
    let mut mismatches = Vec::new();
    for (group, names) in groups {
        let group_folder = join(folder(&roster.path), group)
            .filter(|group_folder| !group.is_empty() && !survey.files_under(group_folder).is_empty());
        let is_here = |file: &File| group_folder.as_ref().is_none_or(|group_folder| folder(&file.path) == group_folder);
        for name in
            names.iter().filter(|name| !prompts.iter().any(|file| name_of(&file.path) == *name && is_here(file)))
        {
            let (index, line) = roster
                .text
                .lines()
                .enumerate()
                .find(|(_, line)| line.contains(&format!("\"{name}\"")))
                .unwrap_or_default();
            let within = group_folder.as_ref().map(|group_folder| format!(" in {group_folder}")).unwrap_or_default();
            mismatches.push(found(
                name,
                format!("{} is in the roster, and has no prompt{within}", code_span(name)),
                Place::new(&roster.path, index + 1, line),
            ));
        }
    }
    for file in
        prompts.iter().filter(|file| prompt_folders.contains(folder(&file.path)) && !all.contains(name_of(&file.path)))
    {
        let name = name_of(&file.path);
        // The roster's own folder also holds shared files that are not prompts.
        if !name.starts_with(|c: char| c.is_uppercase() || c == '_')
            && (name.ends_with("agent") || folder(&file.path) != folder(&roster.path))
        {
            let place = Place::new(&file.path, 1, file.text.lines().next().unwrap_or_default());
            mismatches.push(found(name, format!("{} has a prompt, and is not in the roster", code_span(name)), place));
        }
    }
    mismatches
}

/// A finished run of an agent, according to its log.
struct LoggedRun<'a> {
    /// The digits of the timestamp, which sort in time order.
    time: String,
    has_failed: bool,
    log: &'a File,
}

/// Finds the agents whose latest finished run failed.
///
/// A log is named `TIME__AGENT__STATUS.md`, or gives the agent and status in its front matter.
fn failing_agents(survey: &Survey<'_>, enrolled: &HashSet<String>) -> Vec<DeadEnd> {
    let mut latest: BTreeMap<String, LoggedRun<'_>> = BTreeMap::new();
    for log in survey.with_role(Role::RunLog) {
        let stem = file_name(&log.path).rsplit_once('.').map_or("", |(stem, _)| stem);
        let stated = |key: &str| log.text.lines().take(20).find_map(|line| line.strip_prefix(key)).map(inline::words);
        let (time, agent, status) = if let [time, agent, status] = stem.split("__").collect::<Vec<_>>()[..] {
            (time, agent.to_owned(), status.to_lowercase())
        } else if let (Some(agent), Some(status)) = (stated("agent:"), stated("status:")) {
            (stem, agent, status)
        } else {
            continue;
        };
        let run = LoggedRun {
            time: time.replace(|c: char| !c.is_ascii_digit(), ""),
            has_failed: status.starts_with("fail") || status == "error",
            log,
        };
        if (run.has_failed || ["complete", "succe", "pass", "done", "ok"].iter().any(|word| status.starts_with(word)))
            && enrolled.contains(&agent)
            && latest.get(&agent).is_none_or(|known| known.time < run.time)
        {
            latest.insert(agent, run);
        }
    }
    let found = |(agent, LoggedRun { log, .. }): (String, LoggedRun<'_>)| {
        let reason = log
            .text
            .lines()
            .enumerate()
            .find(|(_, line)| byte_pattern!(r"^[-* ]*(failure_)?(reason|error)\b").is_match(&line.to_lowercase()));
        let (index, line) = reason
            .or(log.text.lines().enumerate().find(|(_, line)| line.contains(char::is_alphabetic)))
            .unwrap_or_default();
        let title = format!("The latest run of {} failed", code_span(&agent));
        DeadEnd {
            audience: Audience::Agents,
            ..DeadEnd::new(DeadEndKind::FailingAgent, &agent, title, Place::new(&log.path, index + 1, line))
        }
    };
    latest.into_iter().filter(|(_, run)| run.has_failed).map(found).collect()
}

/// Returns whether the text speaks of a proposed, recommended, suggested or new agent.
fn proposes(text: &str) -> bool {
    let is_edge = |byte: Option<&u8>| byte.is_none_or(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    let bytes = text.as_bytes();
    let is_proposed = |at: usize| {
        let rest = &bytes[at + " agent".len()..];
        let starts_after = |word: &&str| {
            let (earlier, last) = bytes[..at].split_at(at.saturating_sub(word.len()));
            last.eq_ignore_ascii_case(word.as_bytes()) && is_edge(earlier.last())
        };
        matches!(bytes[..at].last(), Some(b'd' | b'w' | b'D' | b'W'))
            && is_edge(rest.strip_prefix(b"s").or(rest.strip_prefix(b"S")).unwrap_or(rest).first())
            && ["proposed", "recommended", "suggested", "new"].iter().any(starts_after)
    };
    [" agent", " Agent", " AGENT"].iter().any(|word| memchr::memmem::find_iter(bytes, word).any(is_proposed))
}

/// Finds proposed agents that do not exist.
///
/// Names come from a "Proposed agent" column or field, and from the headings of a page that proposes agents.
fn proposed_but_missing(survey: &Survey<'_>, existing: &HashSet<String>) -> Vec<DeadEnd> {
    let is_candidate = |file: &&File| matches!(file.role, Role::Doc | Role::Proposal) && proposes(&file.text);
    let mut found = Vec::new();
    for page in survey
        .files
        .iter()
        .filter(is_candidate)
        .map(Page::new)
        .filter(|page| !page.status().is_some_and(|status| crate::page::is_settled(&status)))
    {
        let is_all_about_gaps = page.file.path.to_lowercase().contains("gap");
        for (index, block) in page.blocks.iter().enumerate().filter(|(_, block)| !block.text.contains("~~")) {
            let cell =
                |row: &'_ str, column: usize| inline::cells(row).get(column).map(|cell| row[cell.clone()].to_owned());
            let text = match (&block.shape, &block.label) {
                (Shape::Row(Some(header)), _) => (0..10)
                    .find(|column| cell(&page.blocks[*header].text, *column).is_some_and(|name| proposes(&name)))
                    .and_then(|column| cell(&block.text, column)),
                (_, Some(label)) if proposes(&label.name) => Some(label.rest.clone()),
                (Shape::Heading(_), _)
                    if is_all_about_gaps || page.ancestors(index).any(|outer| proposes(&outer.text)) =>
                {
                    Some(block.text.clone())
                }
                _ => None,
            };
            let name = text
                .as_deref()
                .and_then(|text| pattern!(r"\b[a-z][a-z0-9]*(-[a-z0-9]+)*-agent\b|^ *`[a-z][a-z0-9-]+` *$").find(text))
                .map(|name| name.as_str().trim_matches([' ', '`']));
            if let Some(name) =
                name.filter(|name| !existing.contains(*name) && !existing.contains(name.trim_end_matches("-agent")))
            {
                found.push(DeadEnd::new(
                    DeadEndKind::CoverageGap,
                    name,
                    format!("{} was proposed, and never made", code_span(name)),
                    page.place(block, name),
                ));
            }
        }
    }
    found
}
