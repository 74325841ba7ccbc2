//! A plan, as read from its file.

mod arrange;
mod identity;

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use self::arrange::Choices;
use crate::FileAction;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub title: String,
    /// All that lies outside the slices: the goal, the approach, the risks.
    pub context: String,
    pub risks: Vec<String>,
    pub slices: Vec<Slice>,
    /// Listed for the plan as a whole. They are the scope of each slice that lists none.
    pub files: Vec<PlannedFile>,
    /// Validation commands, which guard every slice as the project's checks do. Each is among `criteria` too.
    pub checks: Vec<String>,
    /// What must hold once all slices are built.
    pub criteria: Vec<Criterion>,
    pub documents: Vec<Document>,
}

/// A specification or design that the plan leans on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    pub path: String,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Slice {
    pub id: String,
    pub title: String,
    pub line: usize,
    /// The slice's section, verbatim.
    pub text: String,
    pub done: bool,
    /// It is left out of a run, unless it is asked for.
    pub optional: bool,
    pub purpose: Purpose,
    /// With no files, the scope is open.
    pub files: Vec<PlannedFile>,
    pub criteria: Vec<Criterion>,
    pub depends_on: Vec<String>,
    /// The slices that it cannot be proven without.
    pub joins: Vec<String>,
    /// For slices that were joined into this one, their ids.
    pub parts: Vec<String>,
    /// Its optional tasks that were not asked for.
    pub left_out: Vec<String>,
    /// It is the last of its run, and so holds the plan's own criteria too.
    pub closes: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    #[default]
    Build,
    /// It only checks earlier work, and may be right to change nothing.
    Verify,
    /// It adds tests that fail until a later slice is built.
    FailingTests,
    /// All its steps are for a person, so no agent is called.
    Person,
}

/// A file, folder or glob, relative to the project's root.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedFile {
    pub path: String,
    pub action: FileAction,
    pub line: usize,
    /// The plan names no action, so the file may be there or not.
    #[serde(default)]
    pub implied: bool,
    /// It is from the plan's own list, so any slice may be the one to change it.
    #[serde(default)]
    pub shared: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Criterion {
    pub id: String,
    pub text: String,
    pub line: usize,
    pub command: Option<String>,
    /// The command was found among other words, and not written as "`command` exits 0".
    pub inferred: bool,
    /// It says something that no command settles, so the auditor must answer it.
    pub judged: bool,
    /// Only a person can do it.
    pub manual: bool,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    #[default]
    Due,
    Optional,
    /// A task whose box is ticked already.
    Ticked,
}

impl Plan {
    pub fn slice(&self, id: &str) -> Option<&Slice> {
        self.slices.iter().find(|slice| slice.id == id)
    }

    /// A plan without a title gets this one, and a slice without one gets the plan's.
    pub fn with_default_titles(mut self, title: &str) -> Self {
        if self.title.is_empty() {
            title.clone_into(&mut self.title);
        }
        for slice in self.slices.iter_mut().filter(|slice| slice.title.is_empty()) {
            slice.title.clone_from(&self.title);
        }
        self
    }

    /// The slice that has this id, or that it was joined into.
    pub fn slice_holding(&self, id: &str) -> Option<&Slice> {
        self.slice(id).or_else(|| self.slices.iter().find(|slice| slice.parts.iter().any(|part| part == id)))
    }

    /// The slices that a run has to build.
    pub fn due(&self) -> impl Iterator<Item = &Slice> {
        self.slices.iter().filter(|slice| slice.is_due())
    }

    /// The slice and all that it depends on, however indirectly.
    pub fn needed_for<'a>(&'a self, id: &'a str) -> BTreeSet<&'a str> {
        let mut needed = BTreeSet::new();
        let mut queue = vec![id];
        while let Some(id) = queue.pop() {
            if needed.insert(id) {
                queue.extend(self.slice(id).iter().flat_map(|slice| &slice.depends_on).map(String::as_str));
            }
        }
        needed
    }

    /// The slices in the order in which a run takes them. Those that wait for a circle of dependencies are absent.
    pub fn in_order(&self) -> Vec<&Slice> {
        let index: HashMap<_, _> = self.slices.iter().enumerate().map(|(at, slice)| (&slice.id, at)).collect();
        let (mut waits, mut followers) = (vec![0_usize; self.slices.len()], vec![Vec::new(); self.slices.len()]);
        for (at, slice) in self.slices.iter().enumerate() {
            for earlier in slice.depends_on.iter().filter_map(|id| index.get(id)) {
                waits[at] += 1;
                followers[*earlier].push(at);
            }
        }
        let mut ready: BTreeSet<_> = (0..waits.len()).filter(|at| waits[*at] == 0).collect();
        let mut order = Vec::new();
        while let Some(at) = ready.pop_first() {
            order.push(&self.slices[at]);
            for follower in &followers[at] {
                waits[*follower] -= 1;
                ready.extend((waits[*follower] == 0).then_some(*follower));
            }
        }
        order
    }

    /// The project's checks, and then those of the plan that are not among them.
    pub fn checks_after(&self, mut checks: Vec<String>) -> Vec<String> {
        let own: Vec<_> = self.checks.iter().filter(|command| !checks.contains(command)).cloned().collect();
        checks.extend(own);
        checks
    }

    /// Whether anything is to be proven of the plan as a whole.
    pub fn has_closing(&self) -> bool {
        !self.criteria.is_empty()
            || self.files.iter().any(|file| file.action != FileAction::Modify)
            || self.slices.iter().any(|slice| slice.purpose == Purpose::FailingTests)
    }

    /// The slice with its share of what the plan says of the whole. The one that `closes` the run must prove all that.
    pub fn with_share(&self, slice: &Slice, closes: bool) -> Slice {
        let is_share = |file: &&PlannedFile| slice.files.is_empty() || (closes && file.action != FileAction::Modify);
        let shared = self.files.iter().filter(is_share).map(|file| PlannedFile { shared: true, ..file.clone() });
        let criteria = self.criteria.iter().filter(|_| closes).cloned();
        Slice {
            files: slice.files.iter().cloned().chain(shared).collect(),
            criteria: slice.criteria.iter().cloned().chain(criteria).collect(),
            closes,
            ..slice.clone()
        }
    }
}

impl Slice {
    pub fn is_due(&self) -> bool {
        !self.done && !self.optional
    }

    /// The ids that it has in the plan's file.
    pub fn written_ids(&self) -> &[String] {
        if self.parts.is_empty() { std::slice::from_ref(&self.id) } else { &self.parts }
    }

    /// The slice's own commands, each once.
    pub fn commands(&self) -> Vec<&str> {
        commands_of(&self.criteria)
    }

    pub fn manual_steps(&self) -> impl Iterator<Item = &Criterion> {
        self.criteria.iter().filter(|criterion| criterion.manual)
    }

    /// The files that the slice itself lists.
    pub fn own_files(&self) -> impl Iterator<Item = &PlannedFile> {
        self.files.iter().filter(|file| !file.shared)
    }

    /// A slice such as "Run the whole suite", which may be right to change nothing.
    pub fn only_verifies(&self) -> bool {
        const VERBS: [&str; 10] =
            ["run", "rerun", "verify", "verification", "validate", "validation", "check", "confirm", "ensure", "final"];
        let title = self.title.to_lowercase();
        let first_word = title.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        self.purpose == Purpose::Person
            || (self.own_files().next().is_none() && (self.purpose == Purpose::Verify || VERBS.contains(&first_word)))
    }
}

/// The commands among these criteria, each once.
pub fn commands_of(criteria: &[Criterion]) -> Vec<&str> {
    criteria.iter().filter_map(|criterion| criterion.command.as_deref()).unique().collect()
}

impl Criterion {
    /// How the id of a criterion of the whole plan begins.
    pub const PLAN_WIDE: &str = "plan-";

    pub fn is_plan_wide(&self) -> bool {
        self.id.starts_with(Self::PLAN_WIDE)
    }
}

impl PlannedFile {
    pub fn new(action: FileAction, path: impl Into<String>, line: usize) -> Self {
        Self { path: path.into(), action, line, implied: false, shared: false }
    }
}
