//! Decoding and encoding text files. A file is UTF-8 unless its byte-order mark says otherwise; nothing is guessed.

use std::borrow::Cow;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use serde::{Deserialize, Serialize};

/// A file's text encoding, kept so that an edited file can be saved the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Encoding {
    /// Stored runs may say `windows1252`. Their text is in the journal, and is saved as UTF-8.
    #[default]
    #[serde(alias = "windows1252")]
    Utf8,
    Utf16Le,
    Utf16Be,
}

#[derive(Debug)]
pub struct Decoded<'a> {
    /// The text without its byte-order mark. Invalid bytes are replaced with U+FFFD.
    pub text: Cow<'a, str>,
    pub encoding: Encoding,
    pub has_byte_order_mark: bool,
    pub has_errors: bool,
}

/// Decodes a file as UTF-8, or as UTF-16 if it has that byte-order mark.
pub fn decode(bytes: &[u8]) -> Decoded<'_> {
    let (text, codec, has_errors) = UTF_8.decode(bytes);
    let encoding = match codec {
        _ if codec == UTF_16LE => Encoding::Utf16Le,
        _ if codec == UTF_16BE => Encoding::Utf16Be,
        _ => Encoding::Utf8,
    };
    Decoded { text, encoding, has_byte_order_mark: encoding_rs::Encoding::for_bom(bytes).is_some(), has_errors }
}

/// Encodes text. A byte-order mark is written only if the text starts with one.
pub fn encode(text: &str, encoding: Encoding) -> Vec<u8> {
    match encoding {
        Encoding::Utf8 => text.into(),
        Encoding::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        Encoding::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    }
}

impl Decoded<'_> {
    /// Returns whether the file is binary. Like git, this looks for a NUL near the start.
    pub fn is_binary(&self) -> bool {
        self.text.as_bytes()[..self.text.len().min(8000)].contains(&0)
    }
}
