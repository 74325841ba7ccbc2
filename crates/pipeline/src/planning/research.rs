//! The research report, and the checking of its citations.

use planproof_agents::Agent;
use planproof_backlog::tickets;
use planproof_calls::consult::{Citation, Consultation};
use planproof_calls::prompts::Brief;
use planproof_calls::roles;
use planproof_markdown::{inline, sections};
use planproof_model::Role;
use planproof_model::backlog::State;
use planproof_model::text::{count, head};
use planproof_project::files::read_text;
use planproof_project::{Code, Error, Invocation, Result, records};

use super::Options;
use super::brief::TEXT_LIMIT;

pub const FILE: &str = "research-report.md";
const TRIES: usize = 2;

/// Gives the brief the item's report: a person's own, the one that is there, or a new one. True for a new one.
pub fn provide(
    invocation: &Invocation<'_>,
    id: &str,
    report: &str,
    brief: &mut Brief,
    options: Options<'_>,
) -> Result<bool> {
    let project = invocation.project;
    if let Some(own) = options.research {
        records::write(project, report, &read_text(own, &own.display().to_string(), 1 << 20, Code::Usage)?)?;
    }
    if let Some(text) = records::read(project, report)? {
        head(&text, TEXT_LIMIT).clone_into(&mut brief.research);
        return Ok(false);
    }
    let Some(agent) = roles::for_planning(project, Role::Researcher, options.agent)?.filter(|_| !brief.is_small) else {
        return Ok(false);
    };
    tickets::walk(project, id, State::Research, "it is being researched")?;
    write(invocation, &agent, brief, report)?;
    Ok(true)
}

/// Has the report written to `path`, and leaves it in the brief.
pub fn write(invocation: &Invocation<'_>, agent: &Agent, brief: &mut Brief, path: &str) -> Result<()> {
    let researcher = Consultation::open(invocation, agent, Role::Researcher, &invocation.project.root.join(path))?;
    let forget = || {
        planproof_calls::consult::forget_replies(
            invocation.project,
            Role::Researcher,
            &invocation.project.root.join(path),
        )
    };
    brief.role = Role::Researcher.name();
    let mut checked = Checked::default();
    for _ in 0..TRIES {
        let reply = researcher.ask(serde_json::to_value(&brief)?)?;
        head(sections::in_reply(&reply), TEXT_LIMIT).clone_into(&mut brief.draft);
        checked = Checked::of(&brief.draft, &researcher);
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
        checked.placed,
        checked.problems.len()
    );
    (brief.draft, brief.problems) = Default::default();
    records::write(invocation.project, path, &brief.research)?;
    forget()
}

/// A report with its line numbers corrected, and its false citations struck out.
#[derive(Default)]
struct Checked {
    text: String,
    quoted: usize,
    placed: usize,
    problems: Vec<String>,
}

impl Checked {
    fn of(report: &str, researcher: &Consultation<'_>) -> Self {
        let mut checked = Self::default();
        let lines: Vec<_> = report.lines().map(|line| checked.line(line, researcher)).collect();
        Self { text: lines.join("\n"), ..checked }
    }

    fn line(&mut self, line: &str, researcher: &Consultation<'_>) -> String {
        let (spans, mut result, mut copied) = (inline::code_spans(line), String::new(), 0);
        for (index, (place, content)) in spans.iter().enumerate() {
            let Some((path, number)) = cited(content, researcher) else { continue };
            let quote = spans.get(index + 1).filter(|(next, words)| {
                line[place.end..next.start].trim_matches([' ', ':']).is_empty() && cited(words, researcher).is_none()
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
            *if quote.is_some() { &mut self.quoted } else { &mut self.placed } += usize::from(found.is_ok());
            let shown = match found {
                Ok(right) if right == number => continue,
                Ok(right) => format!("`{path}:{right}`"),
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

/// The path and line of a span such as `src/a.py:12-14`, though not of `localhost:3000`.
fn cited<'s>(span: &'s str, researcher: &Consultation<'_>) -> Option<(&'s str, usize)> {
    let found = pattern!(r"^([^\s:]+):(\d{1,9})([-–:]\d+)?$").captures(span)?;
    let path = found.get(1)?.as_str();
    let is_file = path.contains('/')
        || pattern!(r"\.[a-z]\w*$").is_match(path) && !pattern!(r"\.(com|org|net|io|local)$").is_match(path);
    (is_file || researcher.versions(path).next().is_some()).then_some((path, found[2].parse().ok()?))
}
