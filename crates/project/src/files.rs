//! Reading the files that people write, and writing our own.

use std::path::Path;

use fs_err as fs;
use planproof_model::{Encoding, encoding};

use crate::{Code, Error, Result};

/// The journal and commit messages name a plan and its project, and they are text.
pub fn require_utf8(path: &Path) -> Result<()> {
    if path.to_str().is_some() {
        return Ok(());
    }
    let name = planproof_model::paths::from_bytes(path.as_os_str().as_encoded_bytes());
    Err(Error::input(Code::Usage, format!("the name {name} is not UTF-8")).hint("rename it"))
}

/// The text of a file that is only searched or quoted, in which a byte that cannot be decoded does no harm.
pub fn read_lossy(path: &Path, limit: u64) -> Option<String> {
    path.metadata().ok().filter(|meta| meta.is_file() && meta.len() <= limit)?;
    let bytes = std::fs::read(path).ok()?;
    Some(encoding::decode(&bytes)).filter(|file| !file.is_binary()).map(|file| file.text.into_owned())
}

/// A file that a person wrote, which messages call `name`. Its byte-order mark is left out.
pub fn read_text(path: &Path, name: &str, limit: u64, code: Code) -> Result<String> {
    let (text, _) = read_encoded(path, name, limit, code)?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

/// As [`read_text`], with all that it takes to write the file back as it was.
pub fn read_encoded(path: &Path, name: &str, limit: u64, code: Code) -> Result<(String, Encoding)> {
    let unreadable = |why: String| Error::input(code, format!("{name} {why}"));
    let denied =
        |error: std::io::Error| unreadable(format!("cannot be read: {error}")).hint("check its path and permissions");
    let meta = path.metadata().map_err(denied)?;
    if !meta.is_file() {
        return Err(unreadable("is not a file".to_owned()).hint("give the path of a text file"));
    }
    if meta.len() > limit {
        return Err(unreadable(format!("is larger than {} MiB", limit >> 20)).hint("shorten it, or split it"));
    }
    decoded(&std::fs::read(path).map_err(denied)?, name, code)
}

pub fn decoded(bytes: &[u8], name: &str, code: Code) -> Result<(String, Encoding)> {
    planproof_markdown::decode(bytes).map_err(|problem| {
        Error::input(code, format!("{name}:{}: {}", problem.line, problem.message)).hint(problem.hint)
    })
}

/// Writes a file so that a crash leaves either all of it or none.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = path.with_added_extension("new");
    fs::write(&draft, bytes)?;
    Ok(fs::rename(draft, path)?)
}
