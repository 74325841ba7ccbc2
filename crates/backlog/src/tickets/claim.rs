//! One process for each ticket. The kernel frees a claim when its holder dies, so none is ever stale.

use std::fs::File;

use fs_err as fs;
use planproof_model::unattended::overlap;
use planproof_project::{Project, Result, digest, home, records};

#[derive(Debug)]
pub struct Claim {
    _lock: File,
}

impl Claim {
    /// Nothing, if another process has the ticket. For a build, also if another's plan may change one of these `files`.
    pub fn take(project: &Project, id: &str, files: Option<&[String]>) -> Result<Option<Self>> {
        let (_turn, folder) = (records::lock(project)?, project.state().join("claims"));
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
