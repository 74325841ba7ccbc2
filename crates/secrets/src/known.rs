//! Values that are credentials wherever they stand. Only their digests are kept, so the list can be stored.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use sha2::{Digest, Sha256};

/// The length of the start by which a value is looked up, and so the least length of a value.
const WINDOW: usize = 8;

static KNOWN: RwLock<Known> = RwLock::new(Known { has_tag: Vec::new(), by_tag: BTreeMap::new() });

struct Known {
    /// By the low 16 bits of a tag. It spares most places in a text the lookup.
    has_tag: Vec<bool>,
    /// For each tag and length, the digests.
    by_tag: BTreeMap<u32, BTreeMap<usize, BTreeSet<u128>>>,
}

/// Enough to recognise a value, and not enough to give it back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fingerprint {
    tag: u32,
    length: usize,
    digest: u128,
}

impl Fingerprint {
    /// Those of each line of the value that has 8 bytes or more, as it is and as JSON writes it.
    pub fn of(value: &str) -> Vec<Self> {
        let mut all = Vec::new();
        for line in value.lines().map(str::trim) {
            let json = serde_json::Value::from(line).to_string();
            for form in [line, &json[1..json.len() - 1]].map(str::as_bytes).into_iter().filter(|_| line.len() >= WINDOW)
            {
                all.extend(form.first_chunk().map(|start| Self {
                    tag: tag(*start),
                    length: form.len(),
                    digest: digest(form),
                }));
            }
        }
        all.dedup();
        all
    }

    /// Reads what `Display` writes.
    pub fn parse(line: &str) -> Option<Self> {
        let mut words = line.split(' ');
        let (tag, length) = (u32::from_str_radix(words.next()?, 16).ok()?, words.next()?.parse().ok()?);
        Some(Self { tag, length, digest: u128::from_str_radix(words.next()?, 16).ok()? })
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:06x} {} {:032x}", self.tag, self.length, self.digest)
    }
}

/// From now on this process redacts these values.
pub fn remember(fingerprints: impl IntoIterator<Item = Fingerprint>) {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    for Fingerprint { tag, length, digest } in fingerprints {
        known.has_tag.resize(1 << 16, false);
        known.has_tag[tag as usize & 0xffff] = true;
        known.by_tag.entry(tag).or_default().entry(length).or_default().insert(digest);
    }
}

/// Undoes [`remember`], for values that have turned out to be no credentials.
pub fn forget(fingerprints: impl IntoIterator<Item = Fingerprint>) {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    for Fingerprint { tag, length, digest } in fingerprints {
        if let Some(digests) = known.by_tag.get_mut(&tag).and_then(|lengths| lengths.get_mut(&length)) {
            digests.remove(&digest);
        }
    }
}

/// Each place where a remembered value stands, in order. They may overlap.
pub(crate) fn places(text: &str) -> Vec<Range<usize>> {
    let (known, bytes) = (KNOWN.read().unwrap_or_else(PoisonError::into_inner), text.as_bytes());
    if known.by_tag.is_empty() {
        return Vec::new();
    }
    let mut places = Vec::new();
    for (start, window) in bytes.array_windows().enumerate() {
        let tag = tag(*window);
        if !known.has_tag[tag as usize & 0xffff] {
            continue;
        }
        for (length, digests) in known.by_tag.get(&tag).into_iter().flatten() {
            let place = start..start.saturating_add(*length);
            if text.get(place.clone()).is_some_and(|part| digests.contains(&digest(part.as_bytes()))) {
                places.push(place);
            }
        }
    }
    places
}

/// 24 bits of a multiplicative hash.
fn tag(window: [u8; WINDOW]) -> u32 {
    (u64::from_le_bytes(window).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as u32
}

fn digest(value: &[u8]) -> u128 {
    Sha256::digest(value).first_chunk().map_or(0, |half| u128::from_be_bytes(*half))
}
