//! Detects credentials by their format or their context.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::Regex;

use crate::assignments;
use crate::random::is_random;

/// Which heuristics to apply besides the providers' fixed token formats. Each level includes the previous one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heuristics {
    /// Only the providers' formats.
    None,
    /// Also a random-looking password in a URL.
    InUrls,
    /// Also a random-looking value after `Bearer`, in a command's options, or assigned to a name such as `password`.
    All,
}

/// The pattern of one kind of credential.
struct Format {
    kind: &'static str,
    /// The lowest level at which this format is searched for.
    level: Heuristics,
    /// Every match contains one of these, ignoring case. They serve as a cheap prefilter.
    keywords: &'static [&'static str],
    /// A regular expression whose first group captures the secret.
    pattern: &'static str,
}

const fn provider(kind: &'static str, keywords: &'static [&'static str], pattern: &'static str) -> Format {
    Format { kind, level: Heuristics::None, keywords, pattern }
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
        level: Heuristics::All,
        keywords: &["Bearer "],
        pattern: r"Bearer ([A-Za-z0-9+/=_.-]{15,}[A-Za-z0-9=])",
    },
    Format {
        kind: "a password in a command",
        level: Heuristics::All,
        keywords: &["--password ", "--token ", "--user ", " -u "],
        pattern: r#"(?:--(?:password|token) +|(?:--user| -u) +["']?[\w.@-]+:)["']?([^\s"'`$<{][^\s"'`]{11,})"#,
    },
    Format {
        kind: "a password in a URL",
        level: Heuristics::InUrls,
        keywords: &["://"],
        pattern: r#"://[^\s:/@]*:([^\s/@"'`<>{}]{12,})@"#,
    },
];
const ASSIGNMENT_KEYWORDS: [&str; 5] = ["secret", "token", "pass", "pwd", "key"];

/// A credential found in a text.
#[derive(Debug)]
pub struct Found {
    /// A noun phrase that completes "what looks like ...", such as "a GitHub token".
    pub kind: &'static str,
    pub range: Range<usize>,
}

/// Returns every credential in the text, in order. Overlapping matches are merged.
pub fn find(text: &str, heuristics: Heuristics) -> Vec<Found> {
    // A pattern is compiled only once one of its keywords is seen. Most text has none.
    static COMPILED: [OnceLock<Regex>; FORMATS.len()] = [const { OnceLock::new() }; FORMATS.len()];
    let may_match = formats_with_keyword_in(text);
    let mut found = Vec::new();
    for (index, format) in
        FORMATS.iter().enumerate().filter(|(index, format)| may_match[*index] && format.level <= heuristics)
    {
        // An ASCII word boundary keeps the regex engine on its fast path, even in non-ASCII text.
        let regex = COMPILED[index].get_or_init(|| crate::pattern(&format.pattern.replace(r"\b", r"(?-u:\b)")));
        for secret in regex.captures_iter(text).filter_map(|captures| captures.get(1)) {
            let is_heuristic = format.level > Heuristics::None;
            let value =
                secret.as_str().trim_end_matches(|c: char| !is_heuristic && !c.is_ascii_alphanumeric() && c != '=');
            if !is_placeholder(value) && (!is_heuristic || is_random(value)) {
                found.push(Found { kind: format.kind, range: secret.start()..secret.start() + value.len() });
            }
        }
    }
    if heuristics == Heuristics::All && may_match[FORMATS.len()] {
        let secrets = assignments::value_ranges(text)
            .filter(|range| is_random(&text[range.clone()]) && !is_placeholder(&text[range.clone()]));
        found.extend(secrets.map(|range| Found { kind: "a hard-coded secret", range }));
    }
    // The sort is stable, so when two matches start at the same byte, the provider's format names the finding.
    found.sort_by_key(|credential| credential.range.start);
    found.dedup_by(|later, earlier| {
        let overlaps = later.range.start < earlier.range.end;
        if overlaps {
            earlier.range.end = earlier.range.end.max(later.range.end);
        }
        overlaps
    });
    found
}

/// Returns whether the text contains a keyword of each format. The extra last element is for assignments.
fn formats_with_keyword_in(text: &str) -> [bool; FORMATS.len() + 1] {
    static KEYWORDS: LazyLock<(Option<AhoCorasick>, Vec<usize>)> = LazyLock::new(|| {
        let lists = FORMATS.iter().map(|format| format.keywords).chain([&ASSIGNMENT_KEYWORDS[..]]);
        let (keywords, format_indexes): (Vec<&str>, _) = lists
            .enumerate()
            .flat_map(|(index, keywords)| keywords.iter().map(move |keyword| (*keyword, index)))
            .unzip();
        (AhoCorasick::builder().ascii_case_insensitive(true).build(keywords).ok(), format_indexes)
    });
    let (Some(keywords), format_indexes) = &*KEYWORDS else { return [true; _] };
    let mut seen = [false; _];
    for keyword in keywords.find_overlapping_iter(text) {
        seen[format_indexes[keyword.pattern().as_usize()]] = true;
    }
    seen
}

/// Returns whether the value is an obvious example: it contains a word such as "changeme", or ends in repetition.
fn is_placeholder(value: &str) -> bool {
    let lower = value.to_lowercase();
    // A long key may contain any word by chance.
    let has_placeholder_word = value.len() < 200
        && ["example", "xxxxxx", "your", "placeholder", "changeme", "redacted"]
            .iter()
            .any(|keyword| lower.contains(keyword));
    has_placeholder_word || value.chars().skip(value.len() / 2).collect::<HashSet<_>>().len() < 4
}
