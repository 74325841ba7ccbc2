//! Reads text files in any supported encoding, and writes planproof's own files atomically.

use std::path::Path;

use fs_err as fs;
use planproof_model::{Encoding, encoding};

use crate::{Code, Error, Result};

/// Fails unless `path` is UTF-8. The journal and commit messages store the paths of plans and projects as text.
pub fn require_utf8(path: &Path) -> Result<()> {
    if path.to_str().is_some() {
        return Ok(());
    }
    let name = planproof_model::paths::from_bytes(path.as_os_str().as_encoded_bytes());
    Err(Error::input(Code::Usage, format!("the name {name} is not UTF-8")).hint("rename it"))
}

/// Reads a text file, tolerating bytes that cannot be decoded. Use this only for text that is searched or quoted.
///
/// Returns `None` if the file is unreadable, binary or larger than `limit` bytes.
pub fn read_lossy(path: &Path, limit: u64) -> Option<String> {
    let meta = path.metadata().ok()?;
    if !meta.is_file() || meta.len() > limit {
        return None;
    }
    let bytes = std::fs::read(path).ok()?;
    let file = encoding::decode(&bytes);
    if file.is_binary() { None } else { Some(file.text.into_owned()) }
}

/// Reads a user's text file of at most `limit` bytes, without its byte-order mark.
///
/// Errors have the given `code`, and call the file `name`.
pub fn read_text(path: &Path, name: &str, limit: u64, code: Code) -> Result<String> {
    let (text, _) = read_encoded(path, name, limit, code)?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

/// Like [`read_text`], but keeps the byte-order mark and returns the encoding, for writing the file back unchanged.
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

/// Decodes the content of a text file. Errors have the given `code`, and call the file `name`.
pub fn decoded(bytes: &[u8], name: &str, code: Code) -> Result<(String, Encoding)> {
    planproof_markdown::decode(bytes).map_err(|problem| {
        Error::input(code, format!("{name}:{}: {}", problem.line, problem.message)).hint(problem.hint)
    })
}

/// Writes a file atomically, so a killed process never leaves it half written. It does not sync the file to disk.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    static WRITES: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
    // Two processes or threads may write the same file at once.
    let number = WRITES.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
    let temp_path = path.with_added_extension(format!("{}-{number}.new", std::process::id()));
    fs::write(&temp_path, bytes)?;
    Ok(fs::rename(temp_path, path)?)
}
