//! A file name is bytes, and need not be UTF-8. As text, each byte that is not UTF-8 is written `\xE9`, so that every
//! name has exactly one spelling and can be given back to git or to the file system.

use std::ffi::OsString;
use std::fmt::Write;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// The spelling of a path's bytes. A backslash that would read as such an escape is written `\x5C`.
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

/// The inverse of [`from_bytes`].
pub fn to_bytes(path: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::with_capacity(path.len()), path.as_bytes());
    while let Some(first) = rest.first() {
        let (byte, length) = escaped_byte(rest).map_or((*first, 1), |byte| (byte, 4));
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}

/// The path as the file system knows it.
pub fn on_disk(path: &str) -> PathBuf {
    OsString::from_vec(to_bytes(path)).into()
}

/// The byte that an escape at the start of `text` stands for.
fn escaped_byte(text: &[u8]) -> Option<u8> {
    let [b'\\', b'x', high, low, ..] = text else { return None };
    let digit = |byte: &u8| b"0123456789ABCDEF".iter().position(|digit| digit == byte);
    u8::try_from(digit(high)? * 16 + digit(low)?).ok().filter(|byte| *byte == b'\\' || !byte.is_ascii())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ordinary_name_is_its_own_spelling() {
        for name in ["src/café.py", "a\nb", r"a\b", r"\x41", r"\xe9"] {
            assert_eq!((from_bytes(name.as_bytes()).as_str(), &to_bytes(name)[..]), (name, name.as_bytes()));
        }
        assert_eq!(from_bytes(b"caf\xe9.py"), r"caf\xE9.py");
    }

    #[test]
    fn every_name_comes_back_as_it_was() {
        let pieces: [&[u8]; 8] = [b"\\", b"x", b"E9", b"5C", b"\xe9", b"\xc3", b"\xa9", b"\\x"];
        for number in 0..pieces.len().pow(5) {
            let name: Vec<u8> = (0..5).flat_map(|place| pieces[(number >> (3 * place)) & 7]).copied().collect();
            assert_eq!(to_bytes(&from_bytes(&name)), name);
        }
    }
}
