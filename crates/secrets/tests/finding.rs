//! Tests of credential detection and redaction.
#![cfg(test)]

use fastrand::Rng;
use planproof_secrets::{Fingerprint, Heuristics, find, forget, redact, redact_json, remember, without_escapes};

/// Returns random-looking text of this length that is not a real key.
fn noise(length: usize) -> String {
    "q7Zx2LmB9vKc4TnW8rHy5DfG3sJp6".chars().cycle().take(length).collect()
}

#[test]
fn each_format_is_found_and_redacted() {
    let key = format!("-----BEGIN RSA PRIVATE {0}-----\\n{1}\\n{1}\\n-----END RSA PRIVATE {0}-----", "KEY", noise(64));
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
        format!("redis://:{}!%23@db", noise(14)),
        format!("const API_KEY: &str = \"{}\";", noise(32)),
        format!("DB_PASSWORD={}\nDEBUG=1", noise(24)),
        format!("DB_PASS={}!# # for staging", noise(14)),
        format!("connect(\"host=db password={}\")", noise(16)),
        format!("It runs with API_TOKEN={} set.", noise(20)),
        format!(r#"{{\"password\": \"{}\"}}"#, noise(12)),
    ] {
        assert_eq!(find(&text, Heuristics::All).len(), 1, "{text}");
        assert!(!redact(&text).to_lowercase().contains(&noise(10).to_lowercase()), "{text}");
    }
}

#[test]
fn names_samples_patterns_and_hashes_are_not_credentials() {
    for text in [
        "password = os.environ['DATABASE_PASSWORD_V2_PRODUCTION']",
        "token = \"application_default_token_2\"",
        "secret_key: readSecretKeyFromEnvironment2",
        "postgres://postgres:postgres@localhost",
        "postgres://app:${DB_PW_V2}@localhost",
        "if line.startswith('-----BEGIN PRIVATE KEY-----'):",
        "password: \"${{secrets.NPM_PW}}\"",
        r"TOKEN = r'\w+\s*(?:x|\d)'",
        "TOKEN_RE = '^[A-Za-z0-9]{20}$'",
        "TOKEN_CHARS = 'abcdefghijklmnopqrstuvwxyzABCDEF0123456789'",
        "token = b64.fmt(xs[i0+1])",
        "token_url = 'https://oauth2.googleapis.com/v4/token'",
        &format!("ghp_{}", "x".repeat(36)),
        &format!("AKIA{}EXAMPLE", noise(9).to_uppercase()),
        &format!("checksum = \"{}\"", noise(64)),
    ] {
        assert_eq!(find(text, Heuristics::All).len(), 0, "{text}");
    }
}

const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const DIGITS: &str = "0123456789";

type Generator<'a> = &'a dyn Fn(&mut Rng) -> String;

fn random_string(random: &mut Rng, alphabet: &str, length: usize) -> String {
    (0..length).map(|_| char::from(random.choice(alphabet.bytes()).unwrap())).collect()
}

/// Generates a password in the format of Apple's password manager.
fn grouped_password(random: &mut Rng) -> String {
    let letter = |at: usize| random_string(random, if at % 3 == 1 { "aeiouy" } else { "bcdfghjkmnpqrstvwxz" }, 1);
    let mut letters: Vec<_> = (0..18).map(letter).collect();
    let capital = random.usize(..17);
    (letters[capital], letters[17]) = (letters[capital].to_uppercase(), random_string(random, DIGITS, 1));
    letters.chunks(6).map(<[String]>::concat).collect::<Vec<_>>().join("-")
}

#[test]
fn at_least_95_percent_of_each_password_style_are_fully_redacted() {
    let letters = format!("{LOWER}{}", LOWER.to_uppercase());
    let (alphanumeric, hex) = (format!("{letters}{DIGITS}"), "0123456789abcdef");
    let printable: String = ('!'..='~').collect();
    let django = format!("{LOWER}{DIGITS}!@#$%^&*(-_=+)");
    let styles: [(&str, Generator<'_>); 15] = [
        ("Django", &|random| random_string(random, &django, 50)),
        ("Django, with its prefix", &|random| format!("django-insecure-{}", random_string(random, &django, 50))),
        ("any printable, 16", &|random| random_string(random, &printable, 16)),
        ("any printable, 32", &|random| random_string(random, &printable, 32)),
        ("a few symbols, 16", &|random| random_string(random, &format!("{alphanumeric}!@#$%^&*"), 16)),
        ("a few symbols, 20", &|random| random_string(random, &format!("{alphanumeric}!@.-_*"), 20)),
        ("letters and digits, 14", &|random| random_string(random, &alphanumeric, 14)),
        ("letters and digits, 32", &|random| random_string(random, &alphanumeric, 32)),
        ("letters, 20", &|random| random_string(random, &letters, 20)),
        ("lower case and digits, 20", &|random| random_string(random, &format!("{LOWER}{DIGITS}"), 20)),
        ("32 hex digits", &|random| random_string(random, hex, 32)),
        ("UUID", &|random| [8, 4, 4, 4, 12].map(|length| random_string(random, hex, length)).join("-")),
        ("base64", &|random| random_string(random, &format!("{alphanumeric}+/"), 43) + "="),
        ("URL-safe base64", &|random| random_string(random, &format!("{alphanumeric}-_"), 22)),
        ("three groups of six", &grouped_password),
    ];
    let mut missed_styles = Vec::new();
    for (style, generate) in styles {
        let mut random = Rng::with_seed(1);
        let mut caught = [0; 2];
        for _ in 0..1000 {
            let value = generate(&mut random);
            let texts = [format!("SECRET_KEY = {value:?}\n"), format!("DB_PASSWORD={value}\n")];
            for (count, (text, hidden)) in
                caught.iter_mut().zip(texts.iter().zip(["SECRET_KEY = \"[redacted]\"\n", "DB_PASSWORD=[redacted]\n"]))
            {
                *count += usize::from(redact(text) == hidden);
            }
        }
        println!("{style}: {} in source, {} without quotes, of 1000", caught[0], caught[1]);
        if caught.iter().any(|count| *count < 950) {
            missed_styles.push(style);
        }
    }
    assert_eq!(missed_styles, [""; 0]);
}

#[test]
fn redaction_covers_exactly_the_value_and_keeps_the_line_count() {
    let value = noise(36);
    let text = format!("Bearer {value}==. Then token: ghp_{value}\nBearer {value}.");
    assert_eq!(redact(&text), "Bearer [redacted]. Then token: [redacted]\nBearer [redacted].");
    let key = format!("-----BEGIN PRIVATE {0}-----\n{1}\n{1}\n-----END PRIVATE {0}-----", "KEY", noise(64));
    assert_eq!(redact(&key).lines().collect::<Vec<_>>()[1..3], ["[redacted]", ""]);
}

#[test]
fn a_value_remembered_from_its_stored_fingerprint_is_redacted_everywhere() {
    let value = "correct \"horse\" é";
    assert_eq!(redact(value), value);
    let stored: Vec<_> = Fingerprint::of(value).iter().map(ToString::to_string).collect();
    assert!(!stored.concat().contains("horse"));
    remember(stored.iter().filter_map(|line| Fingerprint::parse(line)));
    assert_eq!(redact(&format!("a{value}{value}b {value:?}")), "a[redacted][redacted]b \"[redacted]\"");
    forget(Fingerprint::of(value));
    assert_eq!(redact(value), value);
}

#[test]
fn json_stays_valid_and_an_escape_does_not_hide_a_token() {
    let token = format!("ghp_{}", noise(36));
    let json = serde_json::json!({"z": format!("\"a\"\n{token}"), "a": ["plain words"]}).to_string();
    assert_eq!(redact_json(&json), json.replace(&token, "[redacted]"));
    let coloured = format!("\x1b]0;title\x07token\t\x1b[32m{token}\x1b[0m\0\r\n");
    assert_eq!(redact(&without_escapes(&coloured)), "token\t[redacted]\r\n");
}
