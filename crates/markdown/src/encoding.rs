//! From a file's bytes to text, and back to the same bytes.

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use planproof_model::Encoding;

use crate::Problem;

/// The text, with its byte-order mark if it has one. Without a mark, what is not UTF-8 is taken for Windows-1252.
pub fn decode(bytes: &[u8]) -> Result<(String, Encoding), Problem> {
    let has_utf8 = || bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    let (codec, encoding) = match encoding_rs::Encoding::for_bom(bytes) {
        Some((codec, _)) if codec == UTF_16LE => (codec, Encoding::Utf16Le),
        Some((codec, _)) if codec == UTF_16BE => (codec, Encoding::Utf16Be),
        _ if str::from_utf8(bytes).is_ok() || has_utf8() => (UTF_8, Encoding::Utf8),
        _ => (WINDOWS_1252, Encoding::Windows1252),
    };
    let (text, is_malformed) = codec.decode_without_bom_handling(bytes);
    let fault = match text.find('\0') {
        Some(offset) => Some((offset, "this is not text, or it is UTF-16 without a byte-order mark")),
        None if is_malformed => {
            text.find('\u{fffd}').map(|offset| (offset, "this line is damaged, or in another encoding"))
        }
        // Western words have a few accents. A run of them is another alphabet.
        None if encoding == Encoding::Windows1252 => pattern!("[^\\x00-\\x7f\u{a0}—–•…]{5}")
            .find(&text)
            .map(|run| (run.start(), "this is neither UTF-8 nor Windows-1252")),
        None => None,
    };
    match fault {
        Some((offset, why)) => Err(Problem::new(text[..offset].split('\n').count(), why, "save the file as UTF-8")),
        None => Ok((text.into_owned(), encoding)),
    }
}

pub fn encode(text: &str, encoding: Encoding) -> Vec<u8> {
    match encoding {
        Encoding::Utf8 => text.into(),
        Encoding::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        Encoding::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        Encoding::Windows1252 => WINDOWS_1252.encode(text).0.into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_goes_back_to_the_bytes_that_it_came_from() {
        for (bytes, text) in [
            (&b"caf\xc3\xa9"[..], "café"),
            (b"\xef\xbb\xbfa", "\u{feff}a"),
            (b"caf\xe9 \x93x\x94", "café “x”"),
            (b"\xff\xfe\xe9\0\n\0", "\u{feff}é\n"),
            (b"\xfe\xff\0\xe9", "\u{feff}é"),
        ] {
            let (read, encoding) = decode(bytes).unwrap();
            assert_eq!((read.as_str(), &encode(&read, encoding)[..]), (text, bytes));
        }
    }

    #[test]
    fn what_could_be_misread_is_refused_at_its_line() {
        for (bytes, line, cause) in [
            (&b"a\n#\0 \0"[..], 2, "not text"),
            (b"\xc3\xa9\n\ncaf\xe9", 3, "damaged"),
            (b"\xff\xfea\0b", 1, "damaged"),
            (b"a\n\xc7\xe0\xe4\xe0\xf7\xe0 1", 2, "neither"),
        ] {
            let problem = decode(bytes).unwrap_err();
            assert!(problem.line == line && problem.message.contains(cause), "{problem:?}");
        }
    }
}
