//! The item that a dead end calls for.

use super::{Backlog, Item, Ratings, Status, field};
use crate::dead_end::{Audience, DeadEnd, Kind};
use crate::text::{code_span, count, some_of};

impl Backlog {
    /// Adds the item for a dead end and those that follow from it.
    pub fn add_for(&mut self, cause: &DeadEnd, effects: &[&DeadEnd]) -> &mut Item {
        let name = code_span(&cause.subject);
        let scan = || format!("`planproof scan` no longer reports {}", cause.id);
        let (title, scope, is_ready) = match cause.kind {
            Kind::MissingScript => {
                (format!("Add the missing {name} script"), "Define it, or correct what calls it", true)
            }
            Kind::MissingPath => {
                (format!("Mend the references to {name}"), "Make it, or point them at the right place", true)
            }
            Kind::RosterMismatch => (
                format!("Bring the roster and the prompts to agree on {name}"),
                "Add what is missing, or remove what is left",
                true,
            ),
            Kind::StaleArtifact => (
                format!(
                    "Clear {} out of {}",
                    count(cause.cleanup.len(), "stale report"),
                    code_span(&format!("{}/", cause.subject))
                ),
                "Delete what `planproof scan --cleanup` lists there",
                true,
            ),
            Kind::FailingAgent => (format!("Find out why {name} fails"), "Start from its latest log", false),
            Kind::KnownIssue => (format!("Resolve: {}", cause.title), "Fix it, and mark its entry resolved", false),
            Kind::Incident => {
                (format!("Follow up: {}", cause.title), "Remove its cause, and record the resolution", false)
            }
            Kind::StalledProposal => {
                (format!("Build or retire: {}", cause.title), "Cut a first step from it, or mark it rejected", false)
            }
            Kind::CoverageGap => (format!("Create {name}"), "Write its prompt", false),
            Kind::UnadoptedFeature => {
                (format!("Adopt or delete {name}"), "Wire it in and document it, or delete it", false)
            }
            Kind::Todo => (cause.title.clone(), "Do it, or take the note out", false),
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
        item.set(field::SCOPE, scope);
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
