//! Turning a written plan into the plan that is run, by selecting optional work and joining slices.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Criterion, CriterionStatus, Plan, Slice, SliceKind};
use crate::FileAction;
use crate::text::one_line;

/// The user's options for a run that change which slices it builds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// Do all optional work.
    pub optional: bool,
    /// Optional slices that were requested by id.
    pub wanted: BTreeSet<String>,
    /// Groups of slices to prove as one.
    pub joins: BTreeSet<Vec<String>>,
}

impl Choices {
    /// Returns the union of both sets of choices.
    pub fn and(mut self, more: Self) -> Self {
        self.optional |= more.optional;
        self.wanted.extend(more.wanted);
        self.joins.extend(more.joins);
        self
    }
}

impl Plan {
    /// Returns the plan that a run with these choices follows. The dependencies must have no cycle.
    pub fn arranged(&self, choices: &Choices) -> Self {
        let mut plan = self.clone();
        for slice in &mut plan.slices {
            choose_tasks(slice, choices.optional || choices.wanted.contains(&slice.id));
        }
        plan.criteria.retain(|criterion| choices.optional || criterion.standing != CriterionStatus::Optional);
        plan.inherit_skipped_dependencies();
        let written = plan.due().filter(|slice| !slice.joins.is_empty());
        let written: Vec<_> = written.map(|slice| [std::slice::from_ref(&slice.id), &slice.joins].concat()).collect();
        for group in written.iter().chain(&choices.joins) {
            plan.join(group);
        }
        plan
    }

    /// Makes each slice inherit the dependencies of the done or optional slices that it depends on.
    fn inherit_skipped_dependencies(&mut self) {
        let mut inherited: HashMap<String, Vec<String>> = HashMap::new();
        for slice in self.in_dependency_order() {
            let through = |id: &String| inherited.get(id).cloned().unwrap_or_default();
            let mut due: Vec<_> = slice.depends_on.iter().flat_map(through).collect();
            due.sort();
            due.dedup();
            inherited.insert(slice.id.clone(), if slice.is_due() { vec![slice.id.clone()] } else { due });
        }
        for slice in self.slices.iter_mut().filter(|slice| slice.is_due()) {
            let transitive = slice.depends_on.iter().filter_map(|id| inherited.get(id)).flatten();
            let more: BTreeSet<_> = transitive.filter(|id| !slice.depends_on.contains(id)).cloned().collect();
            slice.depends_on.extend(more);
        }
    }

    /// Joins these slices into one, together with any slice that must be built between them.
    fn join(&mut self, group: &[String]) {
        let named: HashSet<_> = group.iter().filter_map(|id| Some(self.slice_containing(id)?.id.as_str())).collect();
        let order = self.in_dependency_order();
        // The members are the slices that come both after and before one of the named slices.
        let mut after = named.clone();
        let mut before = named;
        for slice in &order {
            if slice.depends_on.iter().any(|id| after.contains(id.as_str())) {
                after.insert(slice.id.as_str());
            }
        }
        for slice in order.iter().rev() {
            if before.contains(slice.id.as_str()) {
                before.extend(slice.depends_on.iter().map(String::as_str));
            }
        }
        let is_member =
            |slice: &&Slice| slice.is_due() && after.contains(slice.id.as_str()) && before.contains(slice.id.as_str());
        let members: Vec<_> = order.into_iter().filter(is_member).collect();
        if members.len() < 2 {
            return;
        }
        let ids: HashSet<_> = members.iter().map(|slice| slice.id.clone()).collect();
        let mut joined = Slice::joined(&members);
        let is_needed = |id: &String| !ids.contains(id) && self.slice(id).is_some_and(Slice::is_due);
        joined.depends_on =
            members.iter().flat_map(|slice| &slice.depends_on).filter(|id| is_needed(id)).cloned().collect();
        let place = self.slices.iter().position(|slice| ids.contains(&slice.id)).unwrap_or_default();
        self.slices.retain(|slice| !ids.contains(&slice.id));
        for id in self.slices.iter_mut().flat_map(|slice| &mut slice.depends_on).filter(|id| ids.contains(*id)) {
            id.clone_from(&joined.id);
        }
        self.slices.insert(place, joined);
    }
}

/// Keeps only the criteria that this run must prove. A done slice is reopened if its optional tasks are requested.
fn choose_tasks(slice: &mut Slice, with_optional: bool) {
    let is_optional = |criterion: &Criterion| criterion.standing == CriterionStatus::Optional;
    if with_optional {
        slice.optional = false;
        if slice.done && slice.criteria.iter().any(is_optional) {
            slice.done = false;
            slice.files.clear();
            slice.criteria.retain(is_optional);
        }
    } else {
        let optional = slice.criteria.extract_if(.., |criterion| is_optional(criterion));
        slice.left_out = optional.map(|criterion| one_line(&criterion.text, 200)).collect();
    }
    if !slice.done {
        slice.criteria.retain(|criterion| criterion.standing != CriterionStatus::Ticked);
    }
}

impl Slice {
    /// Returns one slice that combines the text, files and criteria of all of these.
    pub fn joined(slices: &[&Self]) -> Self {
        let parts: Vec<_> = slices.iter().flat_map(|slice| slice.written_ids()).cloned().collect();
        let id = match parts.as_slice() {
            [first, .., last] if parts.len() > 3 => format!("{first}+…+{last}"),
            _ => parts.join("+"),
        };
        let criteria = |slice: &&Self| {
            let prefix = if slice.parts.is_empty() { format!("{}.", slice.id) } else { String::new() };
            let renamed = |one: &Criterion| Criterion { id: format!("{prefix}{}", one.id), ..one.clone() };
            slice.criteria.iter().map(renamed).collect::<Vec<_>>()
        };
        let has_open_scope = slices.iter().any(|slice| slice.files.is_empty() && slice.purpose != SliceKind::Person);
        let mut files: Vec<_> =
            if has_open_scope { Vec::new() } else { slices.iter().flat_map(|slice| slice.files.clone()).collect() };
        // A file that one slice creates and a later one deletes must not be required to exist.
        let deleted: Vec<_> = files.iter().filter(|file| file.action == FileAction::Delete).cloned().collect();
        files.retain(|file| deleted.iter().all(|later| later.path != file.path || later.line <= file.line));
        let purpose = slices.first().map(|first| first.purpose).filter(|it| slices.iter().all(|s| s.purpose == *it));
        let adds_failing_tests = slices.iter().any(|slice| slice.purpose == SliceKind::FailingTests);
        let strings = |part: fn(&Self) -> &str| slices.iter().map(|slice| part(slice)).collect::<Vec<_>>();
        Self {
            id,
            title: one_line(&strings(|slice| &slice.title).join("; "), 200),
            line: slices.first().map_or(1, |first| first.line),
            text: strings(|slice| &slice.text).join("\n\n"),
            purpose: if adds_failing_tests { SliceKind::FailingTests } else { purpose.unwrap_or_default() },
            files,
            criteria: slices.iter().flat_map(criteria).collect(),
            changeable_tests: slices.iter().flat_map(|slice| slice.changeable_tests.clone()).collect(),
            left_out: slices.iter().flat_map(|slice| slice.left_out.clone()).collect(),
            parts,
            pinned: slices.iter().any(|slice| slice.pinned),
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Builds a plan from words such as "2:1" (slice 2 depends on 1). The prefix "!" means done, and "?" optional.
    fn plan(slices: &str) -> Plan {
        let slice = |word: &str| {
            let (id, needs) = word.trim_start_matches(['!', '?']).split_once(':').unwrap();
            let depends_on = needs.chars().map(String::from).collect();
            Slice {
                id: id.into(),
                done: word.starts_with('!'),
                optional: word.starts_with('?'),
                depends_on,
                ..Slice::default()
            }
        };
        Plan { slices: slices.split(' ').map(slice).collect(), ..Plan::default() }
    }

    fn due(slices: &str, choices: &Choices) -> String {
        let plan = plan(slices).arranged(choices);
        assert_eq!(plan.in_dependency_order().len(), plan.slices.len(), "a cycle in {plan:?}");
        plan.due().map(|slice| format!("{}:{}", slice.id, slice.depends_on.join(","))).collect::<Vec<_>>().join(" ")
    }

    fn join(ids: &str) -> Choices {
        Choices { joins: [ids.chars().map(String::from).collect()].into(), ..Choices::default() }
    }

    #[test]
    fn a_slice_inherits_the_dependencies_of_one_that_is_not_built() {
        assert_eq!(due("1: !2:1 ?3:2 4:3", &Choices::default()), "1: 4:3,1");
        assert_eq!(due("1: ?2:1 3:2", &Choices { optional: true, ..Choices::default() }), "1: 2:1 3:2");
    }

    #[test]
    fn a_join_includes_the_slices_that_must_be_built_between() {
        assert_eq!(due("1: 2:1 3:2 4:3 5:4", &join("24")), "1: 2+3+4:1 5:2+3+4");
        assert_eq!(due("1: 2: 3:1", &join("13")), "1+3: 2:");
        assert_eq!(due("1: !2:1 3:2", &join("13")), "1+3:");
        assert_eq!(due("!1: 2:1", &join("12")), "2:1");
    }
}
