//! A plan, as read from its file.

mod arrange;
mod identity;
mod request;

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use self::arrange::Choices;
use crate::{FileAction, Role};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub title: String,
    /// The text outside the slices, such as the goal, the approach and the risks.
    pub context: String,
    pub risks: Vec<String>,
    pub slices: Vec<Slice>,
    /// The files listed for the plan as a whole. They are the scope of each slice that lists none.
    pub files: Vec<PlannedFile>,
    /// Validation commands, which run for every slice like the project's checks. Each is also in `criteria`.
    pub checks: Vec<String>,
    /// The plan-wide criteria, which must hold once all slices are built.
    pub criteria: Vec<Criterion>,
    pub documents: Vec<Document>,
    /// A digest of the pin that this reading comes from. Empty if the plan has none.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub pin: String,
}

/// A specification or design document that the plan refers to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    pub path: String,
    pub text: String,
}

/// A part of a plan that is built, proven and committed as one unit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent, and stored as separate fields")]
pub struct Slice {
    pub id: String,
    pub title: String,
    pub line: usize,
    /// The slice's section, verbatim.
    pub text: String,
    pub done: bool,
    /// The slice is left out of a run unless it is requested.
    pub optional: bool,
    pub purpose: SliceKind,
    /// The slice's scope. If the list is empty, the slice may change any file.
    pub files: Vec<PlannedFile>,
    pub criteria: Vec<Criterion>,
    /// The test names, files and globs under `Tests that may change`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changeable_tests: Vec<String>,
    pub depends_on: Vec<String>,
    /// The ids of the slices that must be proven together with this one.
    pub joins: Vec<String>,
    /// The ids of the slices that were joined to form this one. Empty for an ordinary slice.
    pub parts: Vec<String>,
    /// The slice's optional tasks that were not requested.
    pub left_out: Vec<String>,
    /// The slice is the last of its run, so it also holds the plan-wide criteria.
    pub closes: bool,
    /// The files and criteria come from a pin, so they can change while the text does not.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pinned: bool,
}

/// The type of work that a slice asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SliceKind {
    #[default]
    Build,
    /// The slice only checks earlier work, and may correctly change nothing.
    Verify,
    /// The slice adds tests that fail until a later slice is built.
    FailingTests,
    /// All of the slice's steps are manual, so no agent is called.
    Person,
    /// planproof added the slice to prove the plan as a whole. A builder is called only if that fails.
    Closing,
    /// The only slice of `planproof do`.
    Request,
    /// Feedback on a finished run.
    FollowUp,
    /// An audit of the whole branch. A fixer is called only if that fails.
    FinalReview,
    /// A merge of the target branch. A fixer is called only if it conflicts or breaks a command.
    Sync,
}

impl SliceKind {
    /// Whether the slice's first attempt is the tip as it is.
    pub fn starts_without_agent(self) -> bool {
        matches!(self, Self::Person | Self::Closing | Self::FinalReview | Self::Sync)
    }

    /// Whether the slice was added to a run, and is not in its plan.
    pub fn is_added(self) -> bool {
        matches!(self, Self::FollowUp | Self::FinalReview | Self::Sync)
    }

    /// Whether the run is complete without the slice.
    pub fn can_be_dropped(self) -> bool {
        matches!(self, Self::FollowUp | Self::Sync)
    }

    /// Returns the role of a try's first call.
    pub fn first_role(self) -> Role {
        if matches!(self, Self::FinalReview | Self::Sync) { Role::Fixer } else { Role::Builder }
    }
}

/// A file, folder or glob, relative to the project's root.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedFile {
    pub path: String,
    pub action: FileAction,
    pub line: usize,
    /// The plan names no action, so the file may or may not exist.
    #[serde(default)]
    pub implied: bool,
    /// The file comes from the plan-wide list, so any slice may change it.
    #[serde(default)]
    pub shared: bool,
}

/// An acceptance criterion or task, which a command, the auditor or a person settles.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Criterion {
    pub id: String,
    pub text: String,
    pub line: usize,
    pub command: Option<String>,
    /// The command was inferred from prose, and not written as "`command` exits 0".
    pub inferred: bool,
    /// No command settles the whole criterion, so the auditor must answer it.
    pub judged: bool,
    /// The criterion is a step that only a person can do.
    pub manual: bool,
    pub standing: CriterionStatus,
}

/// Whether a run must prove a criterion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CriterionStatus {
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

    /// Sets the plan's title if it is empty, and gives the plan's title to each slice that has none.
    pub fn with_default_titles(mut self, title: &str) -> Self {
        if self.title.is_empty() {
            title.clone_into(&mut self.title);
        }
        for slice in self.slices.iter_mut().filter(|slice| slice.title.is_empty()) {
            slice.title.clone_from(&self.title);
        }
        self
    }

    /// Returns the slice that has this id, or the joined slice that includes it.
    pub fn slice_containing(&self, id: &str) -> Option<&Slice> {
        self.slice(id).or_else(|| self.slices.iter().find(|slice| slice.parts.iter().any(|part| part == id)))
    }

    /// Returns what the plan and its documents say in words, without the commands of its criteria.
    pub fn prose(&self) -> String {
        let context = without_commands(&self.context, &self.criteria);
        let documents = self.documents.iter().map(|document| document.text.clone());
        std::iter::once(context).chain(self.slices.iter().map(Slice::prose)).chain(documents).join("\n\n")
    }

    /// Returns the slices that a run has to build.
    pub fn due(&self) -> impl Iterator<Item = &Slice> {
        self.slices.iter().filter(|slice| slice.is_due())
    }

    /// Returns the ids of the slice and of all its transitive dependencies.
    pub fn with_dependencies_of<'a>(&'a self, id: &'a str) -> BTreeSet<&'a str> {
        let mut needed = BTreeSet::new();
        let mut queue = vec![id];
        while let Some(id) = queue.pop() {
            if needed.insert(id) {
                queue.extend(self.slice(id).iter().flat_map(|slice| &slice.depends_on).map(String::as_str));
            }
        }
        needed
    }

    /// Returns the slices in dependency order. Slices that are in a cycle, or depend on one, are omitted.
    pub fn in_dependency_order(&self) -> Vec<&Slice> {
        let index: HashMap<_, _> = self.slices.iter().enumerate().map(|(at, slice)| (&slice.id, at)).collect();
        let mut unmet = vec![0_usize; self.slices.len()];
        let mut dependants = vec![Vec::new(); self.slices.len()];
        for (at, slice) in self.slices.iter().enumerate() {
            for earlier in slice.depends_on.iter().filter_map(|id| index.get(id)) {
                unmet[at] += 1;
                dependants[*earlier].push(at);
            }
        }
        let mut ready: BTreeSet<_> = (0..unmet.len()).filter(|at| unmet[*at] == 0).collect();
        let mut order = Vec::new();
        while let Some(at) = ready.pop_first() {
            order.push(&self.slices[at]);
            for &dependant in &dependants[at] {
                unmet[dependant] -= 1;
                if unmet[dependant] == 0 {
                    ready.insert(dependant);
                }
            }
        }
        order
    }

    /// Appends the plan's checks to the project's `checks`, skipping those that are already there.
    pub fn append_checks_to(&self, mut checks: Vec<String>) -> Vec<String> {
        let own: Vec<_> = self.checks.iter().filter(|command| !checks.contains(command)).cloned().collect();
        checks.extend(own);
        checks
    }

    /// Returns whether the last slice has anything to prove about the plan as a whole.
    pub(crate) fn has_plan_wide_requirements(&self) -> bool {
        !self.criteria.is_empty()
            || self.files.iter().any(|file| file.action != FileAction::Modify)
            || self.slices.iter().any(|slice| slice.purpose == SliceKind::FailingTests)
    }

    /// Returns the slice with the plan-wide files and criteria that apply to it.
    ///
    /// A slice without files gets the plan's. The last slice gets the files to create or delete, and the criteria.
    pub(crate) fn with_plan_wide_items(&self, slice: &Slice, is_last: bool) -> Slice {
        let applies = |file: &&PlannedFile| slice.files.is_empty() || (is_last && file.action != FileAction::Modify);
        let shared = self.files.iter().filter(applies).map(|file| PlannedFile { shared: true, ..file.clone() });
        let criteria: &[Criterion] = if is_last { &self.criteria } else { &[] };
        Slice {
            files: slice.files.iter().cloned().chain(shared).collect(),
            criteria: slice.criteria.iter().chain(criteria).cloned().collect(),
            closes: is_last,
            ..slice.clone()
        }
    }
}

impl Slice {
    /// Returns whether a run has to build this slice.
    pub fn is_due(&self) -> bool {
        !self.done && !self.optional
    }

    /// Returns the slice's ids in the plan's file. A joined slice has several.
    pub fn written_ids(&self) -> &[String] {
        if self.parts.is_empty() { std::slice::from_ref(&self.id) } else { &self.parts }
    }

    /// Returns the distinct commands of the slice's criteria.
    pub fn commands(&self) -> Vec<&str> {
        commands_of(&self.criteria)
    }

    /// Returns the slice's text without its commands.
    pub fn prose(&self) -> String {
        without_commands(&self.text, &self.criteria)
    }

    pub fn manual_steps(&self) -> impl Iterator<Item = &Criterion> {
        self.criteria.iter().filter(|criterion| criterion.manual)
    }

    /// Returns the files that the slice itself lists, without the plan-wide ones.
    pub(crate) fn own_files(&self) -> impl Iterator<Item = &PlannedFile> {
        self.files.iter().filter(|file| !file.shared)
    }

    /// Returns whether the slice may correctly change nothing, as "Run the whole suite" may.
    pub fn only_verifies(&self) -> bool {
        const VERBS: [&str; 10] =
            ["run", "rerun", "verify", "verification", "validate", "validation", "check", "confirm", "ensure", "final"];
        let title = self.title.to_lowercase();
        let first_word = title.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        let is_request = matches!(self.purpose, SliceKind::Request | SliceKind::FollowUp);
        let says_so = self.purpose == SliceKind::Verify || (VERBS.contains(&first_word) && !is_request);
        self.purpose.starts_without_agent() || (self.own_files().next().is_none() && says_so)
    }
}

fn without_commands(text: &str, criteria: &[Criterion]) -> String {
    commands_of(criteria).iter().fold(text.to_owned(), |text, command| text.replace(command, ""))
}

/// Returns the distinct commands of these criteria.
pub fn commands_of(criteria: &[Criterion]) -> Vec<&str> {
    criteria.iter().filter_map(|criterion| criterion.command.as_deref()).unique().collect()
}

impl Criterion {
    /// The prefix of a plan-wide criterion's id.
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
