//! The process-wide set of known secret values. It holds only their digests, so it is safe to store.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use sha2::{Digest, Sha256};

/// The length of the prefix by which a value is looked up, and therefore the minimum length of a value.
const WINDOW: usize = 8;

static KNOWN: RwLock<Known> = RwLock::new(Known { has_tag: Vec::new(), by_tag: BTreeMap::new() });

struct Known {
    /// A filter indexed by the low 16 bits of a tag. It avoids the map lookup at most positions in a text.
    has_tag: Vec<bool>,
    /// The digests, by tag and then by the value's length.
    by_tag: BTreeMap<u32, BTreeMap<usize, BTreeSet<u128>>>,
}

/// Recognises a secret value without containing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fingerprint {
    tag: u32,
    length: usize,
    digest: u128,
}

impl Fingerprint {
    /// Returns the fingerprints of each line of the value that has at least 8 bytes, both plain and JSON-escaped.
    pub fn of(value: &str) -> Vec<Self> {
        let mut all = Vec::new();
        for line in value.lines().map(str::trim).filter(|line| line.len() >= WINDOW) {
            let json = serde_json::Value::from(line).to_string();
            for form in [line, &json[1..json.len() - 1]].map(str::as_bytes) {
                if let Some(prefix) = form.first_chunk() {
                    all.push(Self { tag: tag(*prefix), length: form.len(), digest: digest(form) });
                }
            }
        }
        all.dedup();
        all
    }

    /// Parses the `Display` form.
    pub fn parse(line: &str) -> Option<Self> {
        let mut words = line.split(' ');
        let tag = u32::from_str_radix(words.next()?, 16).ok()?;
        let length = words.next()?.parse().ok()?;
        Some(Self { tag, length, digest: u128::from_str_radix(words.next()?, 16).ok()? })
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:06x} {} {:032x}", self.tag, self.length, self.digest)
    }
}

/// Makes this process redact these values from now on.
pub fn remember(fingerprints: impl IntoIterator<Item = Fingerprint>) {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    for Fingerprint { tag, length, digest } in fingerprints {
        known.has_tag.resize(1 << 16, false);
        known.has_tag[tag as usize & 0xffff] = true;
        known.by_tag.entry(tag).or_default().entry(length).or_default().insert(digest);
    }
}

/// Undoes [`remember`], for values that turned out not to be credentials.
pub fn forget(fingerprints: impl IntoIterator<Item = Fingerprint>) {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    for Fingerprint { tag, length, digest } in fingerprints {
        if let Some(digests) = known.by_tag.get_mut(&tag).and_then(|lengths| lengths.get_mut(&length)) {
            digests.remove(&digest);
        }
    }
}

/// Returns the byte range of each occurrence of a remembered value, in order. The ranges may overlap.
pub(crate) fn find_ranges(text: &str) -> Vec<Range<usize>> {
    let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
    if known.by_tag.is_empty() {
        return Vec::new();
    }
    let mut ranges = Vec::new();
    for (start, window) in text.as_bytes().array_windows().enumerate() {
        let tag = tag(*window);
        if !known.has_tag[tag as usize & 0xffff] {
            continue;
        }
        for (length, digests) in known.by_tag.get(&tag).into_iter().flatten() {
            let range = start..start.saturating_add(*length);
            if text.get(range.clone()).is_some_and(|part| digests.contains(&digest(part.as_bytes()))) {
                ranges.push(range);
            }
        }
    }
    ranges
}

/// Returns the lookup key of a value's prefix: 24 bits of a multiplicative hash.
fn tag(window: [u8; WINDOW]) -> u32 {
    (u64::from_le_bytes(window).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as u32
}

fn digest(value: &[u8]) -> u128 {
    Sha256::digest(value).first_chunk().map_or(0, |half| u128::from_be_bytes(*half))
}
