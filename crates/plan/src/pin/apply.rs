//! Checks a pin against its plan, and replaces the reader's reading with the pin's.

use std::collections::{HashMap, HashSet};

use planproof_markdown::ProblemKind;
use planproof_model::text::{abbreviated_list, code_span, one_line};
use planproof_model::{Criterion, CriterionStatus, Plan, PlannedFile, Slice, SliceKind};
use planproof_project::{Code, Error, Result, digest};
use toml::Spanned;

use super::Pin;
use super::fit::Fingerprints;
use super::format::{self, CriterionEntry, FileEntry, Id, PlanSection, SliceSection};
use crate::PlanFile;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strictness {
    /// Every section must fit.
    MustFit,
    /// Sections that do not fit are skipped. This is for a plan that is being rewritten, and never for a run.
    WhereItFits,
}

impl Pin {
    /// Gives the plan this pin's reading. On failure, the plan is unchanged.
    pub(crate) fn apply(&self, file: &mut PlanFile, strictness: Strictness) -> Result<()> {
        let fingerprints = Fingerprints::of(&file.text);
        let sections = self.sections_by_id()?;
        if strictness == Strictness::MustFit {
            self.require_fit(file, &sections, &fingerprints)?;
        }
        let mut plan = file.written.clone();
        let ids: Vec<_> = plan.slices.iter().map(|slice| slice.id.clone()).collect();
        for slice in &mut plan.slices {
            let section =
                sections.get(&slice.id).filter(|section| section.get_ref().fits == fingerprints.slice(&slice.id));
            if let Some(section) = section {
                self.apply_to_slice(section, slice, &ids)?;
            }
        }
        if let Some(section) = self.document.plan.as_ref().filter(|section| section.get_ref().fits == fingerprints.plan)
        {
            self.apply_to_plan(section.get_ref(), &mut plan)?;
        }
        let startable: HashSet<_> = plan.in_dependency_order().into_iter().map(|slice| &slice.id).collect();
        if let Some(stuck) = ids.iter().find(|id| !startable.contains(id)) {
            let offset = sections.get(stuck).map_or(0, |section| section.span().start);
            let message = format!("slice {stuck} can never start: its dependencies form a cycle");
            return Err(self.error_at(offset, &message).hint("remove one of the ids under `depends_on`"));
        }
        plan.pin = self.digest(&plan)?;
        file.written = plan;
        if strictness == Strictness::MustFit {
            file.errors.clear();
            file.unused.clear();
            file.warnings.retain(|warning| warning.kind == ProblemKind::Structure);
        }
        Ok(())
    }

    pub(super) fn sections_by_id(&self) -> Result<HashMap<String, &Spanned<SliceSection>>> {
        let mut sections = HashMap::new();
        for section in &self.document.slice {
            let id = section.get_ref().id.text();
            if sections.insert(id.clone(), section).is_some() {
                let message = format!("a second section has the id {}", one_line(&id, 60));
                return Err(self.error_at(section.span().start, &message).hint("remove one of the two"));
            }
        }
        Ok(sections)
    }

    /// Fails at the first part of the plan that the pin was not made for.
    fn require_fit(
        &self,
        file: &PlanFile,
        sections: &HashMap<String, &Spanned<SliceSection>>,
        fingerprints: &Fingerprints,
    ) -> Result<()> {
        let again = format!(
            "`planproof plan pin {}` reads what has changed again, and keeps your other edits",
            file.argument()
        );
        let missing = |line: usize, what: &str| {
            Error::input(Code::Plan, format!("{}:{line}: {what} has no section in the pin {}", file.shown, self.shown))
                .hint(&again)
        };
        let changed = |line: usize, what: &str, offset: usize, fits: &str| {
            let message = format!(
                "{}:{line}: {what} has changed since it was pinned in {}:{}",
                file.shown,
                self.shown,
                self.line_at(offset)
            );
            Error::input(Code::Plan, message)
                .hint(format!("{again}; or, if that section is still right, write fits = \"{fits}\" in it"))
        };
        if let Some(extra) =
            self.document.slice.iter().find(|section| file.written.slice(&section.get_ref().id.text()).is_none())
        {
            let message = format!("{} has no slice {}", file.shown, one_line(&extra.get_ref().id.text(), 60));
            return Err(self.error_at(extra.span().start, &message).hint(&again));
        }
        for slice in &file.written.slices {
            let (what, fits) = (format!("slice {}", slice.id), fingerprints.slice(&slice.id));
            match sections.get(&slice.id) {
                None => return Err(missing(slice.line, &what)),
                Some(section) if section.get_ref().fits != fits => {
                    return Err(changed(slice.line, &what, section.span().start, fits));
                }
                Some(_) => {}
            }
        }
        let what = "the text outside the slices";
        match &self.document.plan {
            None => Err(missing(1, what)),
            Some(section) if section.get_ref().fits != fingerprints.plan => {
                Err(changed(1, what, section.span().start, &fingerprints.plan))
            }
            Some(_) => Ok(()),
        }
    }

    fn apply_to_slice(&self, spanned: &Spanned<SliceSection>, slice: &mut Slice, ids: &[String]) -> Result<()> {
        let (section, offset) = (spanned.get_ref(), spanned.span().start);
        let known = |id: &Id| {
            let id = id.text();
            if ids.contains(&id) {
                return Ok(id);
            }
            let message =
                format!("slice {} refers to \"{}\", which is not a slice of the plan", slice.id, one_line(&id, 60));
            Err(self.error_at(offset, &message).hint(format!("its slices are {}", abbreviated_list(ids))))
        };
        let depends_on = match &section.depends_on {
            Some(pinned) => pinned.iter().map(known).collect::<Result<_>>()?,
            None => slice.depends_on.clone(),
        };
        let joins = section.join.iter().map(known).collect::<Result<_>>()?;
        if let Some(entry) = section.criteria.iter().find(|entry| entry.get_ref().after_each_slice) {
            let error = self.error_at(entry.span().start, "a slice's command cannot run after each slice");
            return Err(error.hint("move it to the criteria under [plan]"));
        }
        let criteria = self.criteria(&section.criteria, &slice.criteria, slice.line, "")?;
        let purpose = section.kind.into();
        // Such a slice calls no agent, so with nothing to confirm it would pass untouched.
        if purpose == SliceKind::Person && !criteria.iter().any(|criterion| criterion.manual) {
            let error = self.error_at(offset, &format!("slice {} is for a person, but has no step for one", slice.id));
            return Err(error.hint("add { person = \"TEXT\" } to its criteria, or write kind = \"build\""));
        }
        *slice = Slice {
            files: self.files(&section.files, &slice.files, slice.line)?,
            criteria,
            depends_on,
            joins,
            purpose,
            optional: section.optional && !slice.done,
            changeable_tests: section.tests_that_may_change.iter().map(|test| test.trim().replace('\\', "/")).collect(),
            pinned: true,
            ..slice.clone()
        };
        Ok(())
    }

    fn apply_to_plan(&self, section: &PlanSection, plan: &mut Plan) -> Result<()> {
        plan.files = self.files(&section.files, &plan.files, 1)?;
        plan.criteria = self.criteria(&section.criteria, &plan.criteria, 1, Criterion::PLAN_WIDE)?;
        plan.checks.clear();
        for (criterion, entry) in
            plan.criteria.iter().zip(&section.criteria).filter(|(_, entry)| entry.get_ref().after_each_slice)
        {
            let command = match &criterion.command {
                Some(command) if !entry.get_ref().optional => command,
                _ => {
                    let error = self.error_at(entry.span().start, "only a required command can run after each slice");
                    return Err(error.hint("remove `after_each_slice`"));
                }
            };
            if !plan.checks.contains(command) {
                plan.checks.push(command.clone());
            }
        }
        Ok(())
    }

    /// Converts a list of files. One that the reader found too keeps its line, and any other gets `line`.
    fn files(&self, entries: &[Spanned<FileEntry>], read: &[PlannedFile], line: usize) -> Result<Vec<PlannedFile>> {
        let lines: HashMap<_, _> = read.iter().map(|file| ((&file.path, file.action.verb()), file.line)).collect();
        let mut files = Vec::new();
        for entry in entries {
            let offset = entry.span().start;
            let file = entry.get_ref().planned();
            if file.path.contains(char::is_control) {
                let error = self.error_at(offset, "a backslash in this path was read as an escape");
                return Err(error.hint("write it with /"));
            }
            let line_in_plan = lines.get(&(&file.path, file.action.verb())).copied();
            // The reader writes the project's root as an empty path.
            if file.path.is_empty() && line_in_plan.is_none() {
                return Err(self.error_at(offset, "this path is empty").hint("write a path, or remove the entry"));
            }
            files.push(PlannedFile { line: line_in_plan.unwrap_or(line), ..file });
        }
        Ok(files)
    }

    /// Converts a list of criteria. One that the reader found too keeps its line and the tick of its checkbox.
    fn criteria(
        &self,
        entries: &[Spanned<CriterionEntry>],
        read: &[Criterion],
        line: usize,
        prefix: &str,
    ) -> Result<Vec<Criterion>> {
        let mut unmatched: HashMap<_, Vec<&Criterion>> = HashMap::new();
        for criterion in read.iter().rev() {
            unmatched.entry(identity(criterion)).or_default().push(criterion);
        }
        let mut criteria = Vec::new();
        for (entry, number) in entries.iter().zip(1_usize..) {
            let mut criterion = Criterion { id: format!("{prefix}{number}"), line, ..self.criterion(entry)? };
            if let Some(same) = unmatched.get_mut(&identity(&criterion)).and_then(Vec::pop) {
                criterion.line = same.line;
                criterion.inferred = same.inferred;
                if !criterion.judged && !criterion.manual {
                    criterion.text.clone_from(&same.text);
                }
                if same.standing == CriterionStatus::Ticked {
                    criterion.standing = CriterionStatus::Ticked;
                }
            }
            criteria.push(criterion);
        }
        Ok(criteria)
    }

    fn criterion(&self, spanned: &Spanned<CriterionEntry>) -> Result<Criterion> {
        let entry = spanned.get_ref();
        let invalid = |message: &str| {
            let hint = "write { run = \"COMMAND\" }, { audit = \"TEXT\" } or { person = \"TEXT\" }; `run` and `audit` may go together";
            self.error_at(spanned.span().start, message).hint(hint)
        };
        let text = match (&entry.run, &entry.audit, &entry.person) {
            _ if [&entry.run, &entry.audit, &entry.person].into_iter().flatten().any(|text| text.trim().is_empty()) => {
                return Err(invalid("this criterion is empty"));
            }
            (None, None, None) => return Err(invalid("this criterion is empty")),
            (_, Some(text), None) | (None, None, Some(text)) => text.replace("\r\n", "\n"),
            (Some(command), None, None) => format!("{} exits 0", code_span(command.trim())),
            (_, _, Some(_)) => return Err(invalid("a step for a person cannot also be run or audited")),
        };
        Ok(Criterion {
            text,
            command: entry.run.as_ref().map(|command| command.trim().replace("\r\n", "\n")),
            judged: entry.audit.is_some(),
            manual: entry.person.is_some(),
            standing: if entry.optional { CriterionStatus::Optional } else { CriterionStatus::Due },
            ..Criterion::default()
        })
    }

    /// Returns a digest of what the pin says. Its comments and layout do not count, and neither does the plan's progress.
    fn digest(&self, pinned: &Plan) -> Result<String> {
        let mut text = String::new();
        let sections = self.sections_by_id()?;
        for slice in pinned.slices.iter().filter(|slice| slice.pinned) {
            let Some(section) = sections.get(&slice.id).map(|section| section.get_ref()) else { continue };
            let criteria = self.criteria(&section.criteria, &[], 0, "")?;
            let unmarked = Slice { title: String::new(), optional: section.optional, criteria, ..slice.clone() };
            text += &format::slice_section(&unmarked, "", &[]);
        }
        Ok(digest([text.as_bytes(), format::plan_section(pinned, "", &[]).as_bytes()]))
    }
}

/// A criterion is known by its command, or else by its text.
fn identity(criterion: &Criterion) -> (bool, String) {
    (criterion.command.is_some(), criterion.command.as_ref().unwrap_or(&criterion.text).clone())
}
