//! Lossless conversion between file names, which need not be UTF-8, and strings.
//!
//! Each invalid byte is escaped, as in `\xE9`. Every name has exactly one string form, which can be converted back for
//! git or the file system.

use std::ffi::OsString;
use std::fmt::Write;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// Converts a path's bytes to a string. A backslash that would be read as an escape is written `\x5C`.
pub fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        let valid = chunk.valid();
        for (at, character) in valid.char_indices() {
            if escaped_byte(&valid.as_bytes()[at..]).is_some() {
                text.push_str("\\x5C");
            } else {
                text.push(character);
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02X}");
        }
    }
    text
}

/// Converts a path back to its bytes. This is the inverse of [`from_bytes`].
pub fn to_bytes(path: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(path.len());
    let mut rest = path.as_bytes();
    while let Some(first) = rest.first() {
        let (byte, length) = escaped_byte(rest).map_or((*first, 1), |byte| (byte, 4));
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}

/// Converts a path to the form that the file system uses.
pub fn on_disk(path: &str) -> PathBuf {
    OsString::from_vec(to_bytes(path)).into()
}

/// Returns the byte that an escape at the start of `text` encodes, if there is one.
fn escaped_byte(text: &[u8]) -> Option<u8> {
    let [b'\\', b'x', high, low, ..] = text else { return None };
    let digit = |byte: &u8| b"0123456789ABCDEF".iter().position(|digit| digit == byte);
    u8::try_from(digit(high)? * 16 + digit(low)?).ok().filter(|byte| *byte == b'\\' || !byte.is_ascii())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ordinary_name_is_not_escaped() {
        for name in ["src/café.py", "a\nb", r"a\b", r"\x41", r"\xe9"] {
            assert_eq!((from_bytes(name.as_bytes()).as_str(), &to_bytes(name)[..]), (name, name.as_bytes()));
        }
        assert_eq!(from_bytes(b"caf\xe9.py"), r"caf\xE9.py");
    }

    #[test]
    fn every_name_survives_a_round_trip() {
        let pieces: [&[u8]; 8] = [b"\\", b"x", b"E9", b"5C", b"\xe9", b"\xc3", b"\xa9", b"\\x"];
        for number in 0..pieces.len().pow(5) {
            let name: Vec<u8> = (0..5).flat_map(|place| pieces[(number >> (3 * place)) & 7]).copied().collect();
            assert_eq!(to_bytes(&from_bytes(&name)), name);
        }
    }
}
