//! An item as a ticket: its state, and the allowed transitions.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Item, Status, field};

/// A ticket's state. The variants are in pipeline order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum State {
    Intake,
    Research,
    Planning,
    Tasking,
    Implementation,
    /// The work is proven but not yet landed.
    Review,
    PrCreated,
    Done,
    Blocked,
    Failed,
}

/// The error for a transition that the ticket's state does not allow. The ticket is unchanged.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{id} is in {from}, and cannot go to {to}")]
pub struct Refused {
    pub id: String,
    pub from: State,
    pub to: State,
    pub allowed: Vec<State>,
}

impl State {
    pub const ALL: [Self; 10] = [
        Self::Intake,
        Self::Research,
        Self::Planning,
        Self::Tasking,
        Self::Implementation,
        Self::Review,
        Self::PrCreated,
        Self::Done,
        Self::Blocked,
        Self::Failed,
    ];

    /// Parses a state's name, in any letter case.
    pub fn of(name: &str) -> Option<Self> {
        let name = name.trim_matches(['`', ' ']).replace([' ', '-'], "_");
        Self::ALL.into_iter().find(|state| state.to_string().eq_ignore_ascii_case(&name))
    }

    pub fn is_open(self) -> bool {
        !matches!(self, Self::Done | Self::Failed)
    }

    /// Returns the states that can follow this one, other than `Blocked` and `Failed`.
    fn next(self) -> &'static [Self] {
        match self {
            Self::Intake => &[Self::Research, Self::Planning],
            Self::Research => &[Self::Planning],
            Self::Planning => &[Self::Research, Self::Tasking],
            Self::Tasking => &[Self::Planning, Self::Implementation],
            Self::Implementation => &[Self::Review],
            Self::Review => &[Self::Implementation, Self::PrCreated, Self::Done],
            Self::PrCreated => &[Self::Done],
            Self::Done | Self::Failed => &[Self::Intake],
            Self::Blocked => &[],
        }
    }

    /// Returns the states that are possible with `status`. The first is the default, used without a `State` field.
    fn of_status(status: Status) -> &'static [Self] {
        match status {
            Status::ReadyToPlan => &[Self::Intake, Self::Research, Self::Planning, Self::Tasking],
            Status::NeedsScoping | Status::Deferred => &[Self::Intake],
            Status::Planned => &[Self::Planning, Self::Research, Self::Tasking],
            Status::InProgress => &[Self::Implementation],
            Status::Blocked => &[Self::Blocked],
            Status::Completed => &[Self::Done, Self::Review, Self::PrCreated],
            Status::Retired => &[Self::Failed],
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Item {
    /// Returns the ticket's state.
    ///
    /// A `State` field that conflicts with the status is ignored, so a person need only edit the status.
    pub fn state(&self) -> State {
        let possible = State::of_status(self.status);
        self.get(field::STATE).and_then(State::of).filter(|state| possible.contains(state)).unwrap_or(possible[0])
    }

    /// Returns the ticket's state or, for a blocked ticket, the state that it returns to when unblocked.
    pub fn stage(&self) -> State {
        if self.status != Status::Blocked {
            return self.state();
        }
        let noted = [field::BLOCKED_IN, field::STATE].into_iter().find_map(|name| State::of(self.get(name)?));
        match noted {
            Some(state) if state < State::Done => state,
            _ if self.has_plan() => State::Planning,
            _ => State::Intake,
        }
    }

    /// Returns the states that the ticket can move to in one transition.
    pub fn allowed(&self) -> Vec<State> {
        match self.state() {
            State::Blocked => vec![self.stage(), State::Failed],
            state if state.is_open() => [state.next(), &[State::Blocked, State::Failed]].concat(),
            state => state.next().to_vec(),
        }
    }

    /// Makes one transition, and records it in `moves`. Reopening an ended ticket clears its plan and results.
    pub fn transition(&mut self, to: State, why: &str) -> Result<(), Refused> {
        if !self.allowed().contains(&to) {
            return Err(self.refusal(to));
        }
        if to == State::Intake && !self.state().is_open() {
            for name in [field::PLAN, field::PARTS, field::PULL_REQUEST, field::CLOSED] {
                self.unset(name);
            }
        }
        self.enter(to);
        match to {
            State::Blocked if !why.is_empty() => self.set(field::BLOCKED_REASON, why),
            State::Failed if !why.is_empty() => self.set(field::RATIONALE, why),
            _ => {}
        }
        self.moves.push((to, why.to_owned()));
        Ok(())
    }

    /// Moves the ticket to `to` by the fewest transitions, without passing through `Done` or `Failed`.
    pub fn walk_to(&mut self, to: State, why: &str) -> Result<(), Refused> {
        if self.state() == to {
            return Ok(());
        }
        if self.allowed().contains(&to) {
            return self.transition(to, why);
        }
        let start = if self.state() == State::Blocked { vec![self.stage()] } else { Vec::new() };
        let mut paths = std::collections::VecDeque::from([start]);
        while let Some(path) = paths.pop_front().filter(|path| path.len() < State::ALL.len()) {
            let end = path.last().copied().unwrap_or(self.state());
            if end == to {
                return path.into_iter().try_for_each(|state| self.transition(state, why));
            }
            if end.is_open() {
                paths.extend(end.next().iter().map(|next| [&path[..], &[*next]].concat()));
            }
        }
        Err(self.refusal(to))
    }

    /// Moves a ticket with proven work back to `Implementation`.
    ///
    /// No transition leads back from `PrCreated`, so in that state the status is set directly.
    pub fn rework(&mut self, why: &str) -> Result<(), Refused> {
        if self.state() != State::PrCreated {
            return self.walk_to(State::Implementation, why);
        }
        self.move_to(Status::InProgress);
        self.moves.push((State::Implementation, why.to_owned()));
        Ok(())
    }

    /// Records the path of the item's plan, and updates the status to match.
    pub fn set_plan(&mut self, path: &str) {
        self.set(field::PLAN, path);
        self.enter(self.state());
    }

    fn has_plan(&self) -> bool {
        self.status == Status::Planned || self.get(field::PLAN).is_some()
    }

    /// Sets the status and the `State` field that together represent `state`.
    fn enter(&mut self, state: State) {
        self.move_to(match state {
            State::Intake if self.status <= Status::Deferred => self.status,
            State::Research | State::Planning | State::Tasking if self.has_plan() => Status::Planned,
            State::Intake | State::Research | State::Planning | State::Tasking => Status::ReadyToPlan,
            State::Implementation => Status::InProgress,
            State::Review | State::PrCreated | State::Done => Status::Completed,
            State::Blocked => Status::Blocked,
            State::Failed => Status::Retired,
        });
        if state == State::of_status(self.status)[0] {
            self.unset(field::STATE);
        } else {
            self.set(field::STATE, state.to_string());
        }
    }

    fn refusal(&self, to: State) -> Refused {
        Refused { id: self.id.clone(), from: self.state(), to, allowed: self.allowed() }
    }
}

#[cfg(test)]
mod tests {
    use super::State::*;
    use super::*;

    fn in_state(state: State) -> Item {
        let mut item = Item::default();
        item.walk_to(state, "").unwrap();
        item.moves.clear();
        item
    }

    #[test]
    fn exactly_the_listed_transitions_are_allowed() {
        let listed = "INTAKE: RESEARCH PLANNING BLOCKED FAILED; RESEARCH: PLANNING BLOCKED FAILED; \
            PLANNING: RESEARCH TASKING BLOCKED FAILED; TASKING: PLANNING IMPLEMENTATION BLOCKED FAILED; \
            IMPLEMENTATION: REVIEW BLOCKED FAILED; REVIEW: IMPLEMENTATION PR_CREATED DONE BLOCKED FAILED; \
            PR_CREATED: DONE BLOCKED FAILED; DONE: INTAKE; BLOCKED: INTAKE FAILED; FAILED: INTAKE";
        let row = |from: State| {
            let reaches = |to: &State| {
                let mut item = in_state(from);
                item.transition(*to, "").is_ok() && item.state() == *to
            };
            format!(
                "{from}: {}",
                State::ALL.iter().filter(|to| reaches(to)).map(State::to_string).collect::<Vec<_>>().join(" ")
            )
        };
        assert_eq!(State::ALL.map(row).join("; "), listed);
    }

    #[test]
    fn a_blocked_ticket_goes_back_to_where_it_was() {
        let mut item = in_state(Tasking);
        item.transition(Blocked, "no key").unwrap();
        assert_eq!((item.allowed(), item.get(field::BLOCKED_REASON)), (vec![Tasking, Failed], Some("no key")));
        item.walk_to(Review, "").unwrap();
        assert_eq!(
            item.moves.iter().map(|step| step.0).collect::<Vec<_>>(),
            [Blocked, Tasking, Implementation, Review]
        );
        assert_eq!((item.status, item.get(field::BLOCKED_REASON)), (Status::Completed, None));
    }

    #[test]
    fn walk_to_refuses_to_go_back_from_a_build_or_to_pass_through_an_ended_state() {
        for (from, to) in [(Implementation, Planning), (Done, Planning), (Failed, Implementation), (Planning, Intake)] {
            let mut item = in_state(from);
            assert!(item.walk_to(to, "").is_err() && item.moves.is_empty(), "{from} {to}");
        }
    }

    #[test]
    fn a_plan_changes_the_status_and_a_status_edit_changes_the_state() {
        let mut item = in_state(Tasking);
        assert_eq!(item.status, Status::ReadyToPlan);
        item.set_plan("a.md");
        assert_eq!((item.status, item.state()), (Status::Planned, Tasking));
        item.status = Status::Deferred;
        assert_eq!(item.state(), Intake);
    }
}
