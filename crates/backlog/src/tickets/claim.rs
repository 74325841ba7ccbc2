//! Lets only one process at a time work on a ticket.
//!
//! A claim is a file lock, which the kernel releases when its holder dies, so a claim is never stale.

use std::fs::File;

use fs_err as fs;
use planproof_model::unattended::overlap;
use planproof_project::{Project, Result, digest, home, records};

#[derive(Debug)]
pub struct Claim {
    _lock: File,
}

impl Claim {
    /// Claims the ticket until the result is dropped, or returns `None` if another process has claimed it.
    ///
    /// A build passes the `files` that its plan may change, and also gets `None` if they overlap another claim's.
    pub fn take(project: &Project, id: &str, files: Option<&[String]>) -> Result<Option<Self>> {
        let _lock = records::lock(project)?;
        let folder = project.state().join("claims");
        fs::create_dir_all(&folder)?;
        let own = folder.join(&digest([project.dir.as_str(), id].map(str::as_bytes))[..16]);
        for other in home::children(&folder) {
            if File::open(&other)?.try_lock().is_ok() {
                fs::remove_file(other)?;
                continue;
            }
            let theirs: Option<Vec<String>> = serde_json::from_slice(&fs::read(&other)?)?;
            if other == own || files.zip(theirs).is_some_and(|(ours, theirs)| overlap(ours, &theirs)) {
                return Ok(None);
            }
        }
        fs::write(&own, serde_json::to_vec(&files)?)?;
        let lock = File::open(own)?;
        lock.lock()?;
        Ok(Some(Self { _lock: lock }))
    }
}
