//! Asks the triager, a read-only agent, about backlog items, and verifies its citations.

use planproof_agents::{Agent, last_json_object};
use planproof_backlog::backlog::Store;
use planproof_calls::consult::{Citation, Consultation};
use planproof_model::Role;
use planproof_model::backlog::triage::{Facts, Opinion};
use planproof_model::backlog::{Backlog, Item, Rating};
use planproof_model::text::{code_span, one_line};
use planproof_project::{Code, Error, Invocation, Result};
use serde::Deserialize;
use serde_json::{Value, json};

/// The most items that one call is asked about.
pub const ITEM_LIMIT: usize = 50;

/// The triager's opinion of one item, with verified citations.
pub struct CitedOpinion {
    pub opinion: Opinion,
    /// The cited places, as comma-separated code spans.
    pub citations: String,
}

/// Calls the triager, and returns its valid opinions. Adds a note for each opinion that is discarded as invalid.
pub fn ask(
    invocation: &Invocation<'_>,
    agent: &Agent,
    backlog: &Backlog,
    asked: &[&Item],
    facts: &Facts,
    notes: &mut Vec<String>,
) -> Result<Vec<CitedOpinion>> {
    let triager =
        Consultation::open(invocation, agent, Role::Triager, &invocation.project.root, invocation.project.head()?)?;
    let reply = triager.ask(prompt_context(backlog, asked, facts))?;
    let backlog_file = Store::new(invocation.project).path;
    let cite = |citation: &Citation| {
        if invocation.project.dir.normalise(&citation.path).as_ref() == Some(&backlog_file) {
            return Err("the backlog itself cannot be cited as evidence".to_owned());
        }
        triager.check(citation).map(|place| code_span(&place.to_string()))
    };
    let Some(Value::Array(entries)) = last_json_object(&reply).map(|mut report| report["items"].take()) else {
        return Err(Error::environment(Code::AgentFailed, "the triager's reply contains no JSON report"));
    };
    let mut opinions: Vec<CitedOpinion> = Vec::new();
    for entry in entries.iter().take(ITEM_LIMIT * 2) {
        match parse_opinion(entry, asked, cite) {
            Ok(cited) if opinions.iter().all(|earlier| earlier.opinion.id != cited.opinion.id) => opinions.push(cited),
            Ok(_) => {}
            Err(why) => notes.push(format!(
                "the triager's opinion of {} is ignored: {why}",
                one_line(entry["id"].as_str().unwrap_or("an item"), 40)
            )),
        }
    }
    Ok(opinions)
}

fn prompt_context(backlog: &Backlog, asked: &[&Item], facts: &Facts) -> Value {
    let item = |item: &&Item| {
        let ids = item.findings();
        let evidence = facts
            .found
            .iter()
            .filter(|found| ids.contains(&found.id.as_str()))
            .flat_map(|found| found.evidence.iter().take(5));
        let fields: Vec<_> =
            item.fields.iter().map(|(name, value)| format!("{name}: {}", one_line(value, 1000))).collect();
        json!({"id": item.id, "title": item.title, "status": item.status, "ratings": item.ratings, "fields": fields, "evidence": evidence.take(15).collect::<Vec<_>>()})
    };
    let others = backlog
        .ranked()
        .into_iter()
        .filter(|other| other.status.is_open() && asked.iter().all(|item| item.id != other.id))
        .take(200);
    json!({
        "role": "triager",
        "criteria": asked.iter().map(|item| json!({"id": item.id, "text": item.title})).collect::<Vec<_>>(),
        "items": asked.iter().map(item).collect::<Vec<_>>(),
        "others": others.map(|item| json!({"id": item.id, "title": item.title})).collect::<Vec<_>>(),
    })
}

/// Parses one entry of the triager's report. Fails unless it is about an item in `asked` and its citations verify.
fn parse_opinion(
    entry: &Value,
    asked: &[&Item],
    cite: impl Fn(&Citation) -> std::result::Result<String, String>,
) -> std::result::Result<CitedOpinion, String> {
    let mut opinion = Opinion::deserialize(entry).map_err(|error| one_line(&error.to_string(), 200))?;
    let citations = Vec::<Citation>::deserialize(&entry["evidence"])
        .ok()
        .filter(|all| !all.is_empty())
        .ok_or("it cites nothing")?;
    if asked.iter().all(|item| item.id != opinion.id) {
        return Err("it was not asked about that".to_owned());
    }
    if opinion
        .ratings
        .iter()
        .flat_map(planproof_model::backlog::Ratings::all)
        .any(|rating| rating.rating > Rating::HIGHEST || rating.reason.trim().is_empty())
    {
        return Err(format!("each rating needs a number from 0 to {}, and a reason", Rating::HIGHEST));
    }
    let reasons = opinion
        .ratings
        .iter_mut()
        .flat_map(planproof_model::backlog::Ratings::all_mut)
        .map(|rating| &mut rating.reason);
    for text in reasons
        .chain(&mut opinion.scope)
        .chain(&mut opinion.acceptance)
        .chain(opinion.retire.iter_mut().map(|retire| &mut retire.rationale))
    {
        *text = one_line(text, 600);
    }
    let places: Vec<_> = citations.iter().take(10).map(cite).collect::<std::result::Result<_, _>>()?;
    Ok(CitedOpinion { opinion, citations: places.join(", ") })
}
