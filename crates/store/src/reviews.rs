//! People's approvals and rejections of plans.

use jiff::Timestamp;
use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use crate::{IN_THIS_WORK_TREE, Journal, Result};

/// A person's approval or rejection of one version of a plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub approved: bool,
    /// A digest of the reviewed text, without progress marks.
    pub digest: String,
    /// The slices that were already done, which the approval therefore does not cover.
    pub done: Vec<String>,
    pub by: String,
    pub note: String,
    pub at: Timestamp,
}

impl Journal {
    pub fn add_review(&self, plan: &str, review: &Review) -> Result<()> {
        self.db()?.execute(
            "INSERT INTO reviews VALUES (?1, ?2, ?3)",
            [plan, &crate::to_redacted_json(review, &["digest", "done", "at"])?, &self.work_tree],
        )?;
        Ok(())
    }

    /// Returns the plan's reviews, oldest first.
    pub fn reviews(&self, plan: &str) -> Result<Vec<Review>> {
        let db = self.db()?;
        let mut query =
            db.prepare(&format!("SELECT review FROM reviews WHERE plan = ?2 AND {IN_THIS_WORK_TREE} ORDER BY rowid"))?;
        let rows = query.query_map([&self.other_work_trees, plan], |row| row.get::<_, String>(0))?;
        rows.map(|row| Ok(serde_json::from_str(&row?)?)).collect()
    }

    pub fn last_review(&self, plan: &str) -> Result<Option<Review>> {
        let query =
            format!("SELECT review FROM reviews WHERE plan = ?2 AND {IN_THIS_WORK_TREE} ORDER BY rowid DESC LIMIT 1");
        let stored: Option<String> =
            self.db()?.query_row(&query, [&self.other_work_trees, plan], |row| row.get(0)).optional()?;
        Ok(stored.map(|json| serde_json::from_str(&json)).transpose()?)
    }
}
