//! Decodes a file strictly, so that encoding it again gives the same bytes.

use planproof_model::encoding::{self, Encoding};

use crate::Problem;

/// Returns the text, including any byte-order mark, and its encoding. Fails on a NUL or an invalid byte sequence.
pub fn decode(bytes: &[u8]) -> Result<(String, Encoding), Problem> {
    let file = encoding::decode(bytes);
    let error = match file.text.find('\0') {
        Some(offset) => Some((offset, "this is not text, or it is UTF-16 without a byte-order mark")),
        None if file.has_errors => file.text.find('\u{fffd}').map(|offset| (offset, "this line is not valid UTF-8")),
        None => None,
    };
    if let Some((offset, message)) = error {
        let hint = "save the file as UTF-8: in your editor, or with `iconv -f ITS_ENCODING -t UTF-8`";
        return Err(Problem::new(file.text[..offset].split('\n').count(), message, hint));
    }
    let mark = if file.has_byte_order_mark { "\u{feff}" } else { "" };
    Ok(([mark, &file.text].concat(), file.encoding))
}

#[cfg(test)]
mod tests {
    use planproof_model::encoding::encode;

    use super::*;

    #[test]
    fn supported_encodings_round_trip() {
        for (bytes, text) in [
            (&b"caf\xc3\xa9"[..], "café"),
            (b"\xef\xbb\xbfa", "\u{feff}a"),
            (b"\xff\xfe\xe9\0\n\0", "\u{feff}é\n"),
            (b"\xfe\xff\0\xe9", "\u{feff}é"),
        ] {
            let (read, encoding) = decode(bytes).unwrap();
            assert_eq!((read.as_str(), &encode(&read, encoding)[..]), (text, bytes));
        }
    }

    #[test]
    fn unsupported_encoding_is_rejected_with_its_line() {
        // Windows-1252, Windows-1250, damaged UTF-8, and UTF-16 without a mark.
        for bytes in [&b"a\ncaf\xe9"[..], b"a\nDoda\xe6 obs\xb3ug\xea", b"\xc3\xa9\n\xc3", b"\na\0"] {
            let problem = decode(bytes).unwrap_err();
            assert_eq!((problem.line, problem.hint.contains("UTF-8")), (2, true), "{problem:?}");
        }
    }
}
