//! What a credential looks like.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::pattern;

/// Each kind, words of which one is always in it, and a pattern whose group is the secret part.
const FORMATS: [(&str, &[&str], &str); 13] = [
    (
        "a private key",
        &["PRIVATE KEY"],
        r#"(?s)-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:[^-]|-[^-]){0,200}?([A-Za-z0-9+/]{40}(?:[A-Za-z0-9+/=\s\\"',]|\\n)*)"#,
    ),
    ("an AWS access key", &["AKIA", "ASIA"], r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    (
        "a GitHub token",
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"\b(gh[pousr]_[A-Za-z0-9]{36,}|github_pat_[A-Za-z0-9_]{50,})",
    ),
    ("a GitLab token", &["glpat-"], r"\b(glpat-[A-Za-z0-9_-]{20,})"),
    ("a model provider's key", &["sk-"], r"\b(sk-(?:ant|proj|svcacct|or)-[A-Za-z0-9_-]{32,}|sk-[A-Za-z0-9]{40,})"),
    (
        "a Slack token",
        &["xox", "hooks.slack.com"],
        r"(\bxox[abprs]-[0-9]{6,}-[A-Za-z0-9-]{16,}|hooks\.slack\.com/services/T[A-Za-z0-9/]{40,})",
    ),
    ("a Stripe key", &["k_live_"], r"\b([sr]k_live_[A-Za-z0-9]{20,})"),
    ("a Google API key", &["AIza"], r"\b(AIza[A-Za-z0-9_-]{35})"),
    (
        "a registry token",
        &["npm_", "pypi-Ag", "hf_"],
        r"\b(npm_[A-Za-z0-9]{36}|pypi-Ag[A-Za-z0-9_-]{50,}|hf_[A-Za-z0-9]{34})\b",
    ),
    ("a SendGrid key", &["SG."], r"\b(SG\.[A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43})"),
    ("a bearer token", &["Bearer "], r"Bearer ([A-Za-z0-9+/=_.-]{16,2000})"),
    ("a password in a URL", &["://"], r"://[^\s:/@]{1,64}:([A-Za-z0-9%_.+=!~-]{12,200})@"),
    (
        "a secret that is written out",
        &["SECRET", "ecret", "TOKEN", "oken", "PASSW", "assw", "KEY", "Key", "key"],
        r#"(?im)(?:secret|token|password|passwd|(?:api|access|private|secret)[_-]?key)[a-z_]{0,12}["']?[\])]?\s*(?::\s*&?[a-z]+\s*)?(?::=|=>|[:=,]|\|\||\?\?|or)\s*["']?([A-Za-z0-9+/=_-]{16,200})(?:["']|\s*$)"#,
    ),
];
/// The last formats go by context, and not by a provider's prefix.
const GUESSES: usize = 3;

/// Each is compiled only when its words are seen, which for most text is never.
static COMPILED: LazyLock<Vec<std::sync::OnceLock<Regex>>> =
    LazyLock::new(|| FORMATS.iter().map(|_| std::sync::OnceLock::new()).collect());

pub struct Found {
    pub kind: &'static str,
    pub range: Range<usize>,
}

pub fn find(text: &str, with_guesses: bool) -> Vec<Found> {
    let mut found: Vec<Found> = Vec::new();
    for (index, (kind, words, source)) in FORMATS.into_iter().enumerate() {
        let is_guess = index >= FORMATS.len() - GUESSES;
        if (is_guess && !with_guesses) || !words.iter().any(|word| text.contains(word)) {
            continue;
        }
        let earlier = found.len();
        for secret in
            COMPILED[index].get_or_init(|| pattern(source)).captures_iter(text).filter_map(|all| all.get(1)).take(1000)
        {
            let value = secret.as_str().trim_end_matches(|c: char| !c.is_ascii_alphanumeric() && c != '=');
            let range = secret.start()..secret.start() + value.len();
            let is_known =
                found[..earlier].iter().any(|other| other.range.start < range.end && range.start < other.range.end);
            if !is_known && !is_sample(value) && (!is_guess || is_random(value)) {
                found.push(Found { kind, range });
            }
        }
    }
    found.sort_by_key(|one| one.range.start);
    found
}

fn is_sample(value: &str) -> bool {
    let lower = value.to_lowercase();
    // In a long key any word turns up by chance.
    let says_so = value.len() < 200
        && ["example", "xxxxxx", "your", "placeholder", "changeme", "redacted"].iter().any(|word| lower.contains(word));
    says_so || value.chars().skip(value.len() / 2).collect::<HashSet<_>>().len() < 4
}

/// Names change between letters and digits, or into capitals, now and then. Random text does so all the time.
fn is_random(value: &str) -> bool {
    let class = |byte: &u8| [byte.is_ascii_digit(), byte.is_ascii_uppercase()];
    let switches = value.as_bytes().windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    value.contains(|c: char| c.is_ascii_digit()) && switches * 100 >= value.len() * 35
}

/// Keeps credentials out of logs, prompts and the terminal.
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    caught: Vec<String>,
}

impl Redactor {
    /// From now on these are hidden wherever they stand, even without the context that gave them away.
    pub fn learn(&mut self, values: &[String]) {
        self.caught.extend(values.iter().filter(|value| !self.caught.contains(value)).cloned().collect::<Vec<_>>());
    }

    pub fn redact(&self, text: &str) -> String {
        let (mut clean, mut copied) = (String::with_capacity(text.len()), 0);
        for Found { range, .. } in find(text, true) {
            clean.extend([&text[copied..range.start], "[redacted]"]);
            copied = range.end;
        }
        clean.push_str(&text[copied..]);
        self.caught.iter().fold(clean, |text, value| text.replace(value, "[redacted]"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Text of this length that looks random, and is no one's key.
    fn noise(length: usize) -> String {
        "q7Zx2LmB9vKc4TnW8rHy5DfG3sJp6".chars().cycle().take(length).collect()
    }

    #[test]
    fn each_format_is_found_and_hidden() {
        let key =
            format!("-----BEGIN RSA PRIVATE {0}-----\\n{1}\\n{1}\\n-----END RSA PRIVATE {0}-----", "KEY", noise(64));
        for text in [
            key,
            format!("id = AKIA{}", noise(16).to_uppercase()),
            format!("ghp_{}", noise(36)),
            format!("os.environ.get('API_KEY', '{}')", noise(16)),
            format!("process.env.API_KEY || '{}'", noise(20)),
            format!("password: {}", noise(18)),
            format!("'Bearer {}'", noise(24)),
            format!("'sk-ant-api03-{}'", noise(80)),
            format!("postgres://app:{}@db/app", noise(14)),
            format!("const API_KEY: &str = \"{}\";", noise(32)),
            format!("DB_PASSWORD={}\nDEBUG=1", noise(24)),
        ] {
            assert_eq!(find(&text, true).len(), 1, "{text}");
            assert!(!Redactor::default().redact(&text).to_lowercase().contains(&noise(10).to_lowercase()), "{text}");
        }
    }

    #[test]
    fn names_samples_and_hashes_are_not_credentials() {
        for text in [
            "password = os.environ['DATABASE_PASSWORD_V2_PRODUCTION']",
            "token = \"application_default_token_2\"",
            "secret_key: readSecretKeyFromEnvironment2",
            "postgres://postgres:postgres@localhost",
            "if line.startswith('-----BEGIN PRIVATE KEY-----'):",
            &format!("ghp_{}", "x".repeat(36)),
            &format!("AKIA{}EXAMPLE", noise(9).to_uppercase()),
            &format!("checksum = \"{}\"", noise(64)),
        ] {
            assert_eq!(find(text, true).len(), 0, "{text}");
        }
    }
}
