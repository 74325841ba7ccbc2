//! The list of dismissed findings. It is a file in the repository, so it applies to everyone and in CI.

use std::collections::HashMap;

use planproof_markdown::backlog::escape_markdown;
use planproof_markdown::inline;
use planproof_model::dead_end::{DeadEnd, DeadEndKind};
use planproof_model::text::abbreviated_list;
use planproof_project::files::read_text;
use planproof_project::records::{self, write_durably};
use planproof_project::{Code, Error, Project, Result};

pub const FILE: &str = ".planproof/dismissed.md";
const HEADING: &str =
    "# Dismissed findings\n\n`planproof scan` does not report these. Delete a line to have it reported again.\n\n";

fn read_file(project: &Project) -> Result<String> {
    let file = project.root.join(FILE);
    if file.exists() { read_text(&file, FILE, 8 << 20, Code::Dismissed) } else { Ok(String::new()) }
}

/// Parses the id and the reason from a line such as "- `todo-0123456789` TODO: a — why".
fn parse_entry(line: &str) -> Option<(String, String)> {
    let line = line.replace(['\u{a0}', '\t'], " ");
    let text = inline::bullet(line.trim())?.text;
    let id = text.split(' ').next()?.trim_matches(['`', ':', '*']).to_lowercase();
    Some((id, text.rsplit_once(" — ").map_or("no reason was given", |(_, reason)| reason).to_owned()))
}

/// Returns the id of each dismissed finding, with the reason.
pub fn read(project: &Project) -> Result<HashMap<String, String>> {
    Ok(read_file(project)?.split(['\n', '\r']).filter_map(parse_entry).collect())
}

/// Dismisses the finding or gap that `name` uniquely identifies: by its id, its subject, or a prefix of its id's hash.
pub fn dismiss(project: &Project, name: &str, reason: &str) -> Result<DeadEnd> {
    let survey = super::survey(project)?;
    let mut all = survey.scan().found;
    all.extend(
        survey
            .gaps()
            .iter()
            .filter(|gap| all.iter().all(|found| found.id != gap.id))
            .map(super::Gap::dead_end)
            .collect::<Vec<_>>(),
    );
    all.retain(|found| {
        found.id == name
            || found.subject == name
            || (name.len() >= 4 && found.id.rsplit('-').next().is_some_and(|hash| hash.starts_with(name)))
    });
    let [found] = all.as_slice() else {
        let ids: Vec<_> = all.iter().map(|found| &found.id).collect();
        let (what, hint) = if ids.is_empty() {
            ("no", "`planproof scan` shows each finding's id".to_owned())
        } else {
            ("more than one", format!("give its id: {}", abbreviated_list(&ids)))
        };
        return Err(Error::input(Code::Usage, format!("{name} matches {what} finding")).hint(hint));
    };
    let _lock = records::lock(project)?;
    if !read(project)?.contains_key(&found.id) {
        let old =
            Some(read_file(project)?).filter(|text| !text.trim().is_empty()).unwrap_or_else(|| HEADING.to_owned());
        let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };
        let why = if reason.trim().is_empty() {
            String::new()
        } else {
            format!(" — {}", escape_markdown(reason).replace(" — ", ", "))
        };
        let what = escape_markdown(if found.kind == DeadEndKind::Todo { &found.title } else { &found.subject })
            .replace(" — ", ", ");
        let line = format!("{}- `{}` {what}{why}{newline}", if old.ends_with('\n') { "" } else { newline }, found.id);
        write_durably(&project.root.join(FILE), (old + &line).as_bytes())?;
    }
    Ok(found.clone())
}

/// Undoes a dismissal, so that the finding is reported again.
pub fn restore(project: &Project, id: &str) -> Result<()> {
    let _lock = records::lock(project)?;
    let old = read_file(project)?;
    let new: String =
        old.split_inclusive('\n').filter(|line| parse_entry(line).is_none_or(|(own, _)| own != id)).collect();
    if new == old {
        return Err(
            Error::input(Code::Usage, format!("{id} is not dismissed")).hint(format!("{FILE} lists the dismissed ids"))
        );
    }
    write_durably(&project.root.join(FILE), new.as_bytes())
}
