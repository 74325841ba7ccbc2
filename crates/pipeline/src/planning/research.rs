//! Has the researcher write a report, and checks the report's citations.

use std::path::Path;

use planproof_agents::Agent;
use planproof_backlog::tickets;
use planproof_calls::consult::{Citation, Consultation};
use planproof_calls::prompts::Brief;
use planproof_calls::roles;
use planproof_markdown::{inline, sections};
use planproof_model::backlog::{Item, State};
use planproof_model::text::{count, head};
use planproof_model::{Role, Snapshot};
use planproof_project::files::read_text;
use planproof_project::places::RecordPaths;
use planproof_project::{Code, Error, Invocation, Project, Result, records};

use super::Options;
use super::brief::TEXT_LIMIT;
use super::revisions::revisions_folder;

pub const FILE: &str = "research-report.md";
const TRIES: usize = 2;

/// The two places of a research report. It stays in the git folder until a person or a large plan needs it.
pub struct ReportFile {
    /// The path beside the plan, relative to the project's root.
    pub published: String,
    unpublished: String,
}

impl ReportFile {
    /// `title` keeps apart the reports of two requests that had the same id, in a backlog that was started again.
    fn new(project: &Project, published: String, title: &str) -> Self {
        let unpublished = revisions_folder(project, &format!("{published}\n{title}")).join(FILE).display().to_string();
        Self { published, unpublished }
    }

    pub fn of_item(project: &Project, item: &Item) -> Self {
        Self::new(project, RecordPaths(project).beside_plan(&item.id, FILE), &item.title)
    }

    /// `plan` is relative to the project's root.
    pub fn of_plan(project: &Project, item: Option<&Item>, plan: &str) -> Self {
        match item {
            Some(item) => Self::of_item(project, item),
            None => Self::new(project, Path::new(plan).with_extension("").join(FILE).display().to_string(), ""),
        }
    }

    pub fn is_published(&self, project: &Project) -> bool {
        project.root.join(&self.published).exists()
    }

    /// Returns the path of the report, if there is one.
    pub fn path(&self, project: &Project) -> Option<&str> {
        [&self.published, &self.unpublished]
            .into_iter()
            .map(String::as_str)
            .find(|path| project.root.join(path).exists())
    }

    pub fn read(&self, project: &Project) -> Result<Option<String>> {
        self.path(project).map_or(Ok(None), |path| records::read(project, path))
    }

    /// Moves the report beside the plan. Returns whether there was one to move.
    pub fn publish(&self, project: &Project) -> Result<bool> {
        if self.is_published(project) {
            return Ok(false);
        }
        let Some(text) = self.read(project)? else { return Ok(false) };
        records::write(project, &self.published, &text)?;
        records::write(project, &self.unpublished, "")?;
        Ok(true)
    }
}

/// Adds the item's research report to the brief: the user's own, an existing one, or a newly written one.
///
/// None is written for a small request, or without a researcher.
pub fn load_or_write(
    invocation: &Invocation<'_>,
    id: &str,
    report: &ReportFile,
    brief: &mut Brief,
    options: Options<'_>,
) -> Result<()> {
    let project = invocation.project;
    if let Some(user_report) = options.research {
        let text = read_text(user_report, &user_report.display().to_string(), 1 << 20, Code::Usage)?;
        records::write(project, &report.published, &text)?;
    }
    if let Some(text) = report.read(project)? {
        head(&text, TEXT_LIMIT).clone_into(&mut brief.research);
        return Ok(());
    }
    let Some(agent) = roles::for_planning(project, Role::Researcher, options.agent)? else { return Ok(()) };
    if brief.is_small {
        return Ok(());
    }
    tickets::walk(project, id, State::Research, "it is being researched")?;
    write(invocation, &agent, brief, &report.unpublished, project.head()?)
}

/// Has the researcher read `code`, saves the checked report to `path`, and adds it to the brief.
pub fn write(invocation: &Invocation<'_>, agent: &Agent, brief: &mut Brief, path: &str, code: Snapshot) -> Result<()> {
    let researcher =
        Consultation::open(invocation, agent, Role::Researcher, &invocation.project.root.join(path), code)?;
    let forget = || {
        planproof_calls::consult::forget_replies(
            invocation.project,
            Role::Researcher,
            &invocation.project.root.join(path),
        )
    };
    brief.role = Role::Researcher.name();
    let mut checked = CheckedReport::default();
    for _ in 0..TRIES {
        let reply = researcher.ask(serde_json::to_value(&brief)?)?;
        head(sections::in_reply(&reply), TEXT_LIMIT).clone_into(&mut brief.draft);
        checked = CheckedReport::of(&brief.draft, &researcher);
        brief.problems.clone_from(&checked.problems);
        if checked.problems.is_empty() {
            break;
        }
    }
    if checked.text.trim().is_empty() {
        forget()?;
        return Err(Error::environment(Code::AgentFailed, "the researcher's reply is empty")
            .hint(format!("its output is in {}; --quick plans without research", researcher.logs().display())));
    }
    if !checked.problems.is_empty() {
        invocation
            .observer
            .warn(&format!("the research report has {} struck out", count(checked.problems.len(), "false citation")));
    }
    brief.research = format!(
        "{}\n\n---\n\n_Citations checked by planproof: {} by their quote, {} only for a line that exists, {} false and struck out._\n",
        checked.text,
        checked.quoted,
        checked.unquoted,
        checked.problems.len()
    );
    brief.draft.clear();
    brief.problems.clear();
    records::write(invocation.project, path, &brief.research)?;
    forget()
}

/// A report with its line numbers corrected, and its false citations struck out.
#[derive(Default)]
struct CheckedReport {
    text: String,
    /// The number of citations whose quote was found.
    quoted: usize,
    /// The number of citations without a quote whose line exists.
    unquoted: usize,
    problems: Vec<String>,
}

impl CheckedReport {
    fn of(report: &str, researcher: &Consultation<'_>) -> Self {
        let mut checked = Self::default();
        let lines: Vec<_> = report.lines().map(|line| checked.check_line(line, researcher)).collect();
        Self { text: lines.join("\n"), ..checked }
    }

    /// Checks the citations in one line of the report, and returns the corrected line.
    fn check_line(&mut self, line: &str, researcher: &Consultation<'_>) -> String {
        let spans = inline::code_spans(line);
        let mut result = String::new();
        let mut copied = 0;
        for (index, (place, content)) in spans.iter().enumerate() {
            let Some((path, number)) = parse_citation(content, researcher) else { continue };
            let quote = spans.get(index + 1).filter(|(next, words)| {
                line[place.end..next.start].trim_matches([' ', ':']).is_empty()
                    && parse_citation(words, researcher).is_none()
            });
            let found = match quote {
                Some((_, quote)) => researcher
                    .check(&Citation { path: path.to_owned(), line: number, quote: (*quote).to_owned() })
                    .map(|found| found.line),
                None if researcher.versions(path).any(|text| (1..=text.lines().count()).contains(&number)) => {
                    Ok(number)
                }
                None => Err(format!("{path} does not exist, or has no line {number}")),
            };
            if found.is_ok() {
                if quote.is_some() {
                    self.quoted += 1;
                } else {
                    self.unquoted += 1;
                }
            }
            let shown = match found {
                Ok(actual) if actual == number => continue,
                Ok(actual) => format!("`{path}:{actual}`"),
                Err(why) => {
                    self.problems.push(why);
                    format!("~~{}~~ (false citation)", &line[place.clone()])
                }
            };
            result.extend([&line[copied..place.start], &shown]);
            copied = place.end;
        }
        result + &line[copied..]
    }
}

/// Parses the path and first line of a code span such as `src/a.py:12-14`. Returns `None` for `localhost:3000`.
fn parse_citation<'s>(span: &'s str, researcher: &Consultation<'_>) -> Option<(&'s str, usize)> {
    let found = pattern!(r"^([^\s:]+):(\d{1,9})([-–:]\d+)?$").captures(span)?;
    let path = found.get(1)?.as_str();
    let is_file = path.contains('/')
        || pattern!(r"\.[a-z]\w*$").is_match(path) && !pattern!(r"\.(com|org|net|io|local)$").is_match(path);
    if !is_file && researcher.versions(path).next().is_none() {
        return None;
    }
    Some((path, found[2].parse().ok()?))
}
