//! Asking a read-only agent about items, and checking each word of its evidence.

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

/// The opinions whose citations hold, each with those as text. Each that does not gets a note.
pub fn ask(
    invocation: &Invocation<'_>,
    agent: &Agent,
    backlog: &Backlog,
    asked: &[&Item],
    facts: &Facts,
    notes: &mut Vec<String>,
) -> Result<Vec<(Opinion, String)>> {
    let triager = Consultation::open(invocation, agent, Role::Triager, &invocation.project.root)?;
    let reply = triager.ask(context(backlog, asked, facts))?;
    let own_file = Store::new(invocation.project).path;
    let cite = |citation: &Citation| {
        if invocation.project.dir.normalise(&citation.path).as_ref() == Some(&own_file) {
            return Err("the backlog is no evidence for itself".to_owned());
        }
        triager.check(citation).map(|place| code_span(&place.to_string()))
    };
    let Some(Value::Array(entries)) = last_json_object(&reply).map(|mut report| report["items"].take()) else {
        return Err(Error::environment(Code::AgentFailed, "the triager's reply holds no JSON report"));
    };
    let mut opinions: Vec<(Opinion, String)> = Vec::new();
    for entry in entries.iter().take(ITEM_LIMIT * 2) {
        match checked(entry, asked, cite) {
            Ok(opinion) if opinions.iter().all(|(earlier, _)| earlier.id != opinion.0.id) => opinions.push(opinion),
            Ok(_) => {}
            Err(why) => notes.push(format!(
                "the triager's view of {} is set aside: {why}",
                one_line(entry["id"].as_str().unwrap_or("an item"), 40)
            )),
        }
    }
    Ok(opinions)
}

fn context(backlog: &Backlog, asked: &[&Item], facts: &Facts) -> Value {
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

fn checked(
    entry: &Value,
    asked: &[&Item],
    cite: impl Fn(&Citation) -> std::result::Result<String, String>,
) -> std::result::Result<(Opinion, String), String> {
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
        .any(|one| one.rating > Rating::HIGHEST || one.reason.trim().is_empty())
    {
        return Err(format!("each rating needs a number from 0 to {}, and a reason", Rating::HIGHEST));
    }
    let reasons =
        opinion.ratings.iter_mut().flat_map(planproof_model::backlog::Ratings::all_mut).map(|one| &mut one.reason);
    for text in reasons
        .chain(&mut opinion.scope)
        .chain(&mut opinion.acceptance)
        .chain(opinion.retire.iter_mut().map(|retire| &mut retire.rationale))
    {
        *text = one_line(text, 600);
    }
    let places: Vec<_> = citations.iter().take(10).map(cite).collect::<std::result::Result<_, _>>()?;
    Ok((opinion, places.join(", ")))
}
