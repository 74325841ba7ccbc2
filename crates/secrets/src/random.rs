//! Distinguishes a generated password from a name, a template or a pattern.

/// For each letter from a to z, its usual successors. These cover 98% of the letter pairs in English and identifiers.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwy",
    "aeijlorsuy",
    "acehiklorstuy",
    "abdegilorsuy",
    "abcdefgilmnpqrstvwxy",
    "aefilnorstuy",
    "aehinorsu",
    "aeiorstu",
    "abcdefglmnoprstvxz",
    "eosu",
    "eilns",
    "adefilostuy",
    "abdeilmopsu",
    "acdefgiklmnoprstuvwy",
    "abcdefgijklmnoprstuvwx",
    "aehiloprstuy",
    "u",
    "acdefgiklmnorstuvy",
    "acehiklmopstuwy",
    "acdefhiloprstuwy",
    "abcdegilmnprst",
    "aei",
    "aehinors",
    "aceipt",
    "enopst",
    "e",
];
/// The characters that join the words of a name, a path or an address.
const SEPARATORS: &[u8] = b"_-./:";
const MIN_LEN: usize = 12;

/// Returns whether the value looks generated, as opposed to written by a person.
pub fn is_random(value: &str) -> bool {
    let bytes = value.as_bytes();
    if bytes.len() < MIN_LEN || !bytes.iter().all(u8::is_ascii_graphic) || is_alphabet_or_pattern(value) {
        return false;
    }
    let score: isize = bytes.windows(2).map(|pair| pair_score(pair[0], pair[1])).sum();
    is_hexadecimal(value) || is_grouped_password(value) || score >= (bytes.len().cast_signed() * 3).clamp(40, 150)
}

/// Returns how much likelier this pair is in random text than in human-written text, on a logarithmic scale.
fn pair_score(first: u8, second: u8) -> isize {
    let both = |test: fn(&u8) -> bool| test(&first) && test(&second);
    if first.is_ascii_lowercase() && second.is_ascii_uppercase() {
        15
    } else if both(u8::is_ascii_alphabetic) {
        let followers = FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')];
        if followers.as_bytes().contains(&second.to_ascii_lowercase()) { -10 } else { 20 }
    } else if both(u8::is_ascii_digit) || both(u8::is_ascii_punctuation) {
        0
    } else if both(u8::is_ascii_alphanumeric) {
        15
    } else if SEPARATORS.contains(&first) || SEPARATORS.contains(&second) {
        0
    } else {
        10
    }
}

/// Returns whether the value is a list of allowed characters or a regular expression.
fn is_alphabet_or_pattern(value: &str) -> bool {
    let steps_up = value.as_bytes().windows(2).filter(|pair| pair[0] + 1 == pair[1]).count();
    let classes: usize =
        [r"\s", r"\w", r"\d", r"\b", r"\x", "(?"].iter().map(|class| value.matches(class).count()).sum();
    let has_range = value.contains('[') && ["a-z", "A-Z", "0-9"].iter().any(|range| value.contains(range));
    steps_up * 2 > value.len() || classes > 1 || has_range
}

/// Returns whether the value is a long hexadecimal string, with or without dashes as in a UUID.
///
/// [`pair_score`] misses these, because most pairs of the letters a to f are common in English.
fn is_hexadecimal(value: &str) -> bool {
    let digits = value.replace('-', "");
    digits.len() >= 20
        && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        && digits.contains(|c: char| c.is_ascii_digit())
        && digits.contains(|c: char| c.is_ascii_alphabetic())
}

/// Returns whether the value has the format of Apple's password manager: three groups of six characters, with one
/// capital and one digit. These are pronounceable, so [`pair_score`] misses them.
fn is_grouped_password(value: &str) -> bool {
    let count = |test: fn(&u8) -> bool| value.bytes().filter(test).count();
    value.split('-').map(str::len).eq([6; 3])
        && [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit].map(count) == [16, 1, 1]
}
