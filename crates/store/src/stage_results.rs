//! The results of the work around runs: planning, research, revisions and a cycle's stages.

use jiff::Timestamp;
use rusqlite::{Params, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use crate::{IN_THIS_WORK_TREE, Journal, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StageResult {
    /// A plan's path in the repository, or the name of a cycle's stage.
    pub subject: String,
    pub stage: String,
    pub ticket: Option<String>,
    /// What the person asked for.
    pub note: String,
    /// Why the stage failed, if it did.
    pub error: Option<String>,
    pub by: String,
    pub at: Timestamp,
}

impl Journal {
    /// Stores a result. It closes any earlier failure of its subject.
    pub fn add_stage_result(&self, result: &StageResult) -> Result<()> {
        let stored = crate::to_redacted_json(result, &["subject", "stage", "ticket", "at"])?;
        let mut db = self.db()?;
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute(&close_failure(), [&self.other_work_trees, &result.subject])?;
        transaction.execute(
            "INSERT INTO stage_results VALUES (?1, ?2, ?3, ?4)",
            params![result.subject, result.error.is_some(), stored, self.work_tree],
        )?;
        Ok(transaction.commit()?)
    }

    /// Returns whether the subject had an open failure.
    pub fn close_failure(&self, subject: &str) -> Result<bool> {
        Ok(self.db()?.execute(&close_failure(), [&self.other_work_trees, subject])? > 0)
    }

    /// Returns the failures that nothing has followed, oldest first.
    pub fn open_failures(&self) -> Result<Vec<StageResult>> {
        self.select_stage_results("is_open = 1", [&self.other_work_trees])
    }

    /// Returns the subject's results, oldest first.
    pub fn stage_results(&self, subject: &str) -> Result<Vec<StageResult>> {
        self.select_stage_results("subject = ?2", [&self.other_work_trees, subject])
    }

    fn select_stage_results(&self, condition: &str, values: impl Params) -> Result<Vec<StageResult>> {
        let db = self.db()?;
        let query =
            format!("SELECT result FROM stage_results WHERE {condition} AND {IN_THIS_WORK_TREE} ORDER BY rowid");
        let mut query = db.prepare_cached(&query)?;
        let rows = query.query_map(values, |row| row.get::<_, String>(0))?;
        rows.map(|row| Ok(serde_json::from_str(&row?)?)).collect()
    }
}

fn close_failure() -> String {
    format!("UPDATE stage_results SET is_open = 0 WHERE subject = ?2 AND is_open = 1 AND {IN_THIS_WORK_TREE}")
}
