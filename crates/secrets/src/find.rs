//! What a credential looks like.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::Regex;

use crate::assignments;
use crate::random::is_random;

/// How far to go beyond providers' own formats. Each level includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guesses {
    None,
    /// A random password in a URL.
    InUrls,
    /// A random value after `Bearer`, or given to a name such as `password`.
    All,
}

struct Format {
    kind: &'static str,
    /// The least level at which it counts.
    level: Guesses,
    /// One of these is in every match, in some letter case.
    words: &'static [&'static str],
    /// Its group is the secret part.
    pattern: &'static str,
}

const fn provider(kind: &'static str, words: &'static [&'static str], pattern: &'static str) -> Format {
    Format { kind, level: Guesses::None, words, pattern }
}

const FORMATS: [Format; 13] = [
    provider(
        "a private key",
        &["PRIVATE KEY"],
        r#"(?s)-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:[^-]|-[^-]){0,200}?([A-Za-z0-9+/]{40}(?:[A-Za-z0-9+/=\s\\"',]|\\n)*)"#,
    ),
    provider("an AWS access key", &["AKIA", "ASIA"], r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    provider(
        "a GitHub token",
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"\b(gh[pousr]_[A-Za-z0-9]{36,}|github_pat_[A-Za-z0-9_]{50,})",
    ),
    provider("a GitLab token", &["glpat-"], r"\b(glpat-[A-Za-z0-9_-]{20,})"),
    provider(
        "a model provider's key",
        &["sk-"],
        r"\b(sk-(?:ant|proj|svcacct|or)-[A-Za-z0-9_-]{32,}|sk-[A-Za-z0-9]{40,})",
    ),
    provider(
        "a Slack token",
        &["xox", "hooks.slack.com"],
        r"(\bxox[abprs]-[0-9]{6,}-[A-Za-z0-9-]{16,}|hooks\.slack\.com/services/T[A-Za-z0-9/]{40,})",
    ),
    provider("a Stripe key", &["k_live_"], r"\b([sr]k_live_[A-Za-z0-9]{20,})"),
    provider("a Google API key", &["AIza"], r"\b(AIza[A-Za-z0-9_-]{35})"),
    provider(
        "a registry token",
        &["npm_", "pypi-Ag", "hf_"],
        r"\b(npm_[A-Za-z0-9]{36}|pypi-Ag[A-Za-z0-9_-]{50,}|hf_[A-Za-z0-9]{34})\b",
    ),
    provider("a SendGrid key", &["SG."], r"\b(SG\.[A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43})"),
    Format {
        kind: "a bearer token",
        level: Guesses::All,
        words: &["Bearer "],
        pattern: r"Bearer ([A-Za-z0-9+/=_.-]{15,}[A-Za-z0-9=])",
    },
    Format {
        kind: "a password in a command",
        level: Guesses::All,
        words: &["--password ", "--token ", "--user ", " -u "],
        pattern: r#"(?:--(?:password|token) +|(?:--user| -u) +["']?[\w.@-]+:)["']?([^\s"'`$<{][^\s"'`]{11,})"#,
    },
    Format {
        kind: "a password in a URL",
        level: Guesses::InUrls,
        words: &["://"],
        pattern: r#"://[^\s:/@]*:([^\s/@"'`<>{}]{12,})@"#,
    },
];
const ASSIGNMENT_WORDS: [&str; 5] = ["secret", "token", "pass", "pwd", "key"];

#[derive(Debug)]
pub struct Found {
    /// To follow "what looks like".
    pub kind: &'static str,
    pub range: Range<usize>,
}

/// Every credential in the text, in order. No two overlap.
pub fn find(text: &str, guesses: Guesses) -> Vec<Found> {
    // Each pattern is compiled only when one of its words is seen, which for most text is never.
    static COMPILED: [OnceLock<Regex>; FORMATS.len()] = [const { OnceLock::new() }; FORMATS.len()];
    let may_match = formats_with_a_word_in(text);
    let mut found = Vec::new();
    for (index, format) in
        FORMATS.iter().enumerate().filter(|(index, format)| may_match[*index] && format.level <= guesses)
    {
        // A word boundary that knows only ASCII keeps the search on its fast path in any text.
        let regex = COMPILED[index].get_or_init(|| crate::pattern(&format.pattern.replace(r"\b", r"(?-u:\b)")));
        for secret in regex.captures_iter(text).filter_map(|all| all.get(1)) {
            let is_guess = format.level > Guesses::None;
            let value = secret.as_str().trim_end_matches(|c: char| !is_guess && !c.is_ascii_alphanumeric() && c != '=');
            if !is_sample(value) && (!is_guess || is_random(value)) {
                found.push(Found { kind: format.kind, range: secret.start()..secret.start() + value.len() });
            }
        }
    }
    if guesses == Guesses::All && may_match[FORMATS.len()] {
        let secrets = assignments::values(text)
            .filter(|range| is_random(&text[range.clone()]) && !is_sample(&text[range.clone()]));
        found.extend(secrets.map(|range| Found { kind: "a secret that is written out", range }));
    }
    // The sort is stable, so of two that start together the provider's format names the finding.
    found.sort_by_key(|one| one.range.start);
    found.dedup_by(|later, earlier| {
        let overlaps = later.range.start < earlier.range.end;
        if overlaps {
            earlier.range.end = earlier.range.end.max(later.range.end);
        }
        overlaps
    });
    found
}

/// For each format, and last for assignments, whether the text has one of its words.
fn formats_with_a_word_in(text: &str) -> [bool; FORMATS.len() + 1] {
    static WORDS: LazyLock<(Option<AhoCorasick>, Vec<usize>)> = LazyLock::new(|| {
        let lists = FORMATS.iter().map(|format| format.words).chain([&ASSIGNMENT_WORDS[..]]);
        let (words, owners): (Vec<&str>, _) =
            lists.enumerate().flat_map(|(index, words)| words.iter().map(move |word| (*word, index))).unzip();
        (AhoCorasick::builder().ascii_case_insensitive(true).build(words).ok(), owners)
    });
    let (Some(words), owners) = &*WORDS else { return [true; _] };
    let mut seen = [false; _];
    for word in words.find_overlapping_iter(text) {
        seen[owners[word.pattern().as_usize()]] = true;
    }
    seen
}

fn is_sample(value: &str) -> bool {
    let lower = value.to_lowercase();
    // In a long key any word turns up by chance.
    let says_so = value.len() < 200
        && ["example", "xxxxxx", "your", "placeholder", "changeme", "redacted"].iter().any(|word| lower.contains(word));
    says_so || value.chars().skip(value.len() / 2).collect::<HashSet<_>>().len() < 4
}
