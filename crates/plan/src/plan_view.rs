//! A parsed plan, in the form that `plan show` prints.

use planproof_model::{Criterion, PlannedFile, Slice, SliceKind};
use serde::Serialize;

use crate::PlanFile;

#[derive(Debug, Serialize)]
pub struct PlanView {
    pub title: String,
    pub plan: String,
    pub slices: Vec<SliceView>,
    pub files: Vec<PlannedFile>,
    pub criteria: Vec<Criterion>,
    /// Commands that guard every slice.
    pub checks: Vec<String>,
    pub documents: Vec<String>,
    pub warnings: Vec<String>,
    /// Everything that the reader passed over. A warning quotes only the first few.
    pub unused: Vec<UnusedView>,
    /// The pin that the reading comes from.
    pub pin: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct UnusedView {
    pub kind: &'static str,
    pub text: String,
    pub line: usize,
}

#[derive(Debug, Serialize)]
pub struct SliceView {
    pub id: String,
    pub title: String,
    pub line: usize,
    pub done: bool,
    pub optional: bool,
    pub purpose: SliceKind,
    pub files: Vec<PlannedFile>,
    pub mentions: Vec<String>,
    pub criteria: Vec<Criterion>,
    pub changeable_tests: Vec<String>,
    pub depends_on: Vec<String>,
    pub joins: Vec<String>,
}

impl PlanView {
    pub fn new(file: PlanFile) -> Self {
        let warnings = file.errors.iter().chain(&file.warnings).map(|problem| file.describe(problem)).collect();
        let PlanFile { written: plan, mut mentions, shown, unused, pin, .. } = file;
        let view = |slice: Slice| SliceView {
            mentions: mentions.remove(&slice.id).unwrap_or_default(),
            id: slice.id,
            title: slice.title,
            line: slice.line,
            done: slice.done,
            optional: slice.optional,
            purpose: slice.purpose,
            files: slice.files,
            criteria: slice.criteria,
            changeable_tests: slice.changeable_tests,
            depends_on: slice.depends_on,
            joins: slice.joins,
        };
        Self {
            title: plan.title,
            plan: shown,
            slices: plan.slices.into_iter().map(view).collect(),
            files: plan.files,
            criteria: plan.criteria,
            checks: plan.checks,
            documents: plan.documents.into_iter().map(|document| document.path).collect(),
            warnings,
            unused: unused
                .into_iter()
                .map(|item| UnusedView { kind: item.kind.name(), text: item.text, line: item.line })
                .collect(),
            pin: pin.map(|pin| pin.shown),
        }
    }
}
