//! The page of one slice, and the files of its diff, which are loaded as they are unfolded.

use axum::extract::State;
use axum::response::Response;
use planproof_format::units;
use planproof_model::FileAction;
use planproof_model::run::Run;
use planproof_pipeline::inbox;
use planproof_project::{Code, Error, Project, Result};
use planproof_run::additions;
use planproof_run::views::proof::SliceProof;
use planproof_run::views::report::RunReport;
use serde::Deserialize;
use serde_json::{Value, json};

use super::diff::FileDiff;
use super::notes::{self, Note};
use super::{Visitor, need_rows, show};
use crate::app::SharedApp;
use crate::input::{Path, Query};

/// The most files, and the most changed lines in them, that are unfolded when the page opens.
const UNFOLDED_FILES: usize = 6;
const UNFOLDED_LINES: u64 = 200;

#[derive(Deserialize)]
pub struct ProofQuery {
    attempt: Option<usize>,
}

pub async fn proof(
    State(app): SharedApp,
    visitor: Visitor,
    Path((id, slice)): Path<(String, String)>,
    Query(query): Query<ProofQuery>,
) -> Response {
    show(app, visitor, "proof.html", move |app| {
        let (project, history) = app.run(&id, None)?;
        let run = &history.run;
        let proof = SliceProof::new(&project, &history, &slice, query.attempt)?;
        let mut needs = inbox::of_run(&project, run)?;
        needs.retain(|need| match &need.slice {
            Some(own) => *own == slice && proof.attempt == proof.attempts.len(),
            // The slice can only go on with its run.
            None => run.slice(&slice).is_some_and(|state| !state.is_done()),
        });
        let report = RunReport::new(&project, run);
        let calls: Vec<_> = proof.attempts.iter().map(|attempt| attempt.call.as_ref().map(units::call)).collect();
        Ok(json!({
            "slice": report.slices.iter().find(|candidate| candidate.id == slice),
            "files": file_rows(&project, run, &proof)?,
            "totals": proof.diff.as_ref().map(|diff| units::changes(&diff.files)),
            "calls": calls,
            "needs": need_rows(app, needs),
            "takes_follow_up": additions::require_finished(&project, run).is_ok(),
            "proof": proof,
            "run": report,
        }))
    })
    .await
}

pub async fn file(
    State(app): SharedApp,
    visitor: Visitor,
    Path((id, slice, index)): Path<(String, String, usize)>,
    Query(query): Query<ProofQuery>,
) -> Response {
    show(app, visitor, "file.html", move |app| {
        let (project, history) = app.run(&id, None)?;
        let proof = SliceProof::new(&project, &history, &slice, query.attempt)?;
        let change = proof.diff.as_ref().and_then(|diff| diff.files.get(index)).ok_or_else(|| {
            Error::input(Code::UnknownSlice, format!("the attempt has no file {index}")).hint("load the page again")
        })?;
        let notes = notes::by_file(&proof, &history.run.metadata.project).remove(&change.path).unwrap_or_default();
        Ok(json!({"index": index, "diff": read_file(&project, &history.run, &proof, &change.path, &notes)?}))
    })
    .await
}

/// Lists the files: first those that are deleted, then those with notes. The first few short ones come with their lines.
fn file_rows(project: &Project, run: &Run, proof: &SliceProof) -> Result<Vec<Value>> {
    let notes = notes::by_file(proof, &run.metadata.project);
    let mut files: Vec<_> = proof.diff.iter().flat_map(|diff| &diff.files).enumerate().collect();
    files.sort_by_key(|(_, change)| (change.action != FileAction::Delete, !notes.contains_key(&change.path)));
    let mut lines_left = UNFOLDED_LINES;
    let mut rows = Vec::new();
    for (index, change) in files {
        let notes = notes.get(&change.path).map_or(&[][..], Vec::as_slice);
        let mut diff = None;
        if let Some(left) = lines_left.checked_sub(change.added + change.removed)
            && rows.len() < UNFOLDED_FILES
        {
            lines_left = left;
            diff = Some(read_file(project, run, proof, &change.path, notes)?);
        }
        let in_repo = run.metadata.project.to_repo(&change.path);
        rows.push(json!({"index": index, "change": change, "in_repo": in_repo, "notes": notes.len(), "diff": diff}));
    }
    Ok(rows)
}

fn read_file(project: &Project, run: &Run, proof: &SliceProof, path: &str, notes: &[Note]) -> Result<FileDiff> {
    let patch = proof.patch_of(project, run, path)?;
    let mut diff = FileDiff::new(path, &patch.text, notes);
    diff.is_cut |= patch.is_cut;
    Ok(diff)
}
