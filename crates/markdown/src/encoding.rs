//! Reading a file that a person wrote, so that an edit gives back the same bytes.

use planproof_model::encoding::{self, Encoding};

use crate::Problem;

/// The text, with its byte-order mark if it has one. A file that is not text from end to end is refused.
pub fn decode(bytes: &[u8]) -> Result<(String, Encoding), Problem> {
    let file = encoding::decode(bytes);
    let fault = match file.text.find('\0') {
        Some(offset) => Some((offset, "this is not text, or it is UTF-16 without a byte-order mark")),
        None if file.has_errors => file.text.find('\u{fffd}').map(|offset| (offset, "this line is not valid UTF-8")),
        None => None,
    };
    if let Some((offset, why)) = fault {
        let hint = "save the file as UTF-8: in your editor, or with `iconv -f ITS_ENCODING -t UTF-8`";
        return Err(Problem::new(file.text[..offset].split('\n').count(), why, hint));
    }
    let mark = if file.has_byte_order_mark { "\u{feff}" } else { "" };
    Ok(([mark, &file.text].concat(), file.encoding))
}

#[cfg(test)]
mod tests {
    use planproof_model::encoding::encode;

    use super::*;

    #[test]
    fn each_encoding_is_read_and_written_back_as_it_was() {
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
    fn another_encoding_is_refused_with_its_line() {
        // Windows-1252, Windows-1250, damaged UTF-8, and UTF-16 without a mark.
        for bytes in [&b"a\ncaf\xe9"[..], b"a\nDoda\xe6 obs\xb3ug\xea", b"\xc3\xa9\n\xc3", b"\na\0"] {
            let problem = decode(bytes).unwrap_err();
            assert_eq!((problem.line, problem.hint.contains("UTF-8")), (2, true), "{problem:?}");
        }
    }
}
