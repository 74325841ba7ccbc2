//! Puts a mutant of one file in a work tree, so that it cannot outlive the command that it is for.

use planproof_exec::{Cmd, Helper};
use planproof_model::paths::on_disk;
use planproof_project::Result;

use super::Lease;

/// The state file that holds the original while its mutant is in the tree.
const ORIGINAL_FILE: &str = "unmutated";

/// Waits until its stdin closes, as it does when planproof is killed, and then copies `$1` to `$2`.
const RESTORE_SCRIPT: &str = r#"read -r _; rm -f "$2" && cp "$1" "$2""#;

impl Lease<'_> {
    /// Calls `run` while the file at the repository path `path` holds `mutant`.
    ///
    /// The original is written anew, never moved back. A build tool then sees that it is newer than the mutant's output.
    pub fn with_mutant<T>(&self, path: &str, mutant: &[u8], run: impl FnOnce() -> Result<T>) -> Result<T> {
        let (file, backup) = (self.tree.root.join(on_disk(path)), self.state_file(ORIGINAL_FILE));
        self.mark_output_unproven()?;
        planproof_git::remove(&backup)?;
        fs_err::copy(&file, &backup)?;
        let original = fs_err::read(&backup)?;
        let _restorer: Helper = Cmd::shell(RESTORE_SCRIPT).arg("sh").args([&backup, &file]).spawn_detached_helper()?;
        let result = self.tree.place(path, mutant).map_err(Into::into).and_then(|_| run());
        self.tree.place(path, &original)?;
        result
    }
}
