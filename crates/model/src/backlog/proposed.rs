//! The item that a dead end calls for.

use super::{Backlog, Item, Ratings, Status, field};
use crate::dead_end::{Audience, DeadEnd, Kind};
use crate::text::{code_span, count, some_of};

impl Backlog {
    /// Adds the item for a dead end and those that follow from it.
    pub fn add_for(&mut self, cause: &DeadEnd, effects: &[&DeadEnd]) -> &mut Item {
        let name = code_span(&cause.subject);
        let scan = || format!("`planproof scan` no longer reports {}", cause.id);
        let (title, is_ready) = match cause.kind {
            Kind::MissingScript => (format!("Add the missing {name} script"), true),
            Kind::MissingPath => (format!("Mend the references to {name}"), true),
            Kind::RosterMismatch => (format!("Bring the roster and the prompts to agree on {name}"), true),
            Kind::StaleArtifact => {
                let folder = code_span(&format!("{}/", cause.subject));
                (format!("Clear {} out of {folder}", count(cause.cleanup.len(), "stale report")), true)
            }
            Kind::FailingAgent => (format!("Find out why {name} fails"), false),
            Kind::KnownIssue => (format!("Resolve: {}", cause.title), false),
            Kind::Incident => (format!("Follow up: {}", cause.title), false),
            Kind::StalledProposal => (format!("Build or retire: {}", cause.title), false),
            Kind::CoverageGap => (format!("Create {name}"), false),
            Kind::UnadoptedFeature => (format!("Adopt or delete {name}"), false),
            Kind::Todo => (cause.title.clone(), false),
        };
        let all = || std::iter::once(cause).chain(effects.iter().copied());
        // One place for each finding comes before more of the first.
        let firsts = all().filter_map(|found| found.evidence.first());
        let places: Vec<_> =
            firsts.chain(cause.evidence.iter().skip(1)).map(|place| code_span(&place.to_string())).collect();
        let status = if is_ready { Status::ReadyToPlan } else { Status::NeedsScoping };
        let item = self.add(&title, status);
        item.ratings = Some(Ratings::of_findings(cause, effects));
        item.set(field::SOURCE, some_of(&places));
        item.set(
            field::IMPACT,
            match (cause.kind, cause.audience) {
                (Kind::MissingScript | Kind::MissingPath, Audience::Agents) => {
                    format!("Unblocks the agents that follow {}", some_of(&cause.files()))
                }
                (
                    Kind::MissingScript
                    | Kind::MissingPath
                    | Kind::CoverageGap
                    | Kind::FailingAgent
                    | Kind::RosterMismatch,
                    _,
                ) => cause.title.clone(),
                (kind, _) => kind.description().to_owned(),
            },
        );
        item.set(field::SCOPE, scope(cause.kind));
        item.set(
            field::ACCEPTANCE,
            if cause.kind == Kind::Todo && cause.cleanup.len() > 1 {
                "`planproof scan --kind todo` no longer reports them".to_owned()
            } else {
                scan()
            },
        );
        item.set(field::FINDINGS, all().map(|found| found.id.as_str()).collect::<Vec<_>>().join(", "));
        item.set(field::TRIAGED, status.to_string());
        item
    }
}

impl Item {
    /// Whether nobody has written its scope or its acceptance.
    pub fn is_scoped_by_rule(&self) -> bool {
        self.get(field::SCOPE).is_none_or(|own| Kind::ALL.into_iter().any(|kind| own == scope(kind)))
            && self.get(field::ACCEPTANCE).is_none_or(|own| own.starts_with("`planproof "))
    }
}

fn scope(kind: Kind) -> &'static str {
    match kind {
        Kind::MissingScript => "Define it, or correct what calls it",
        Kind::MissingPath => "Make it, or point them at the right place",
        Kind::RosterMismatch => "Add what is missing, or remove what is left",
        Kind::StaleArtifact => "Delete what `planproof scan --cleanup` lists there",
        Kind::FailingAgent => "Start from its latest log",
        Kind::KnownIssue => "Fix it, and mark its entry resolved",
        Kind::Incident => "Remove its cause, and record the resolution",
        Kind::StalledProposal => "Cut a first step from it, or mark it rejected",
        Kind::CoverageGap => "Write its prompt",
        Kind::UnadoptedFeature => "Wire it in and document it, or delete it",
        Kind::Todo => "Do it, or take the note out",
    }
}
