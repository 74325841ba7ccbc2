//! Small text helpers: digests, timestamps, shell quoting and spelling suggestions.

use sha2::{Digest, Sha256};

/// Returns the SHA-256 digest of `parts`, each followed by a NUL byte, in hexadecimal.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let hash = parts.into_iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0])).finalize();
    hex::encode(hash)
}

/// Formats a timestamp for records, as in `2025-01-31T12:00:00Z`.
pub fn time_text(at: jiff::Timestamp) -> String {
    at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// Quotes `text` as one word of a shell command.
pub fn shell_quote(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| text.replace('\0', ""), Into::into)
}

/// Returns the candidate that `word` most likely misspells, if any is similar enough.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored =
        candidates.into_iter().map(|candidate| (strsim::jaro_winkler(&word.to_lowercase(), candidate), candidate));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}
