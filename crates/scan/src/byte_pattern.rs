//! Patterns that are quick to compile. A scan uses each on a few short texts, so compiling is their main cost.

use regex_automata::meta::{Config, Regex};
use regex_automata::nfa::thompson::WhichCaptures;
use regex_automata::util::syntax;

/// Like `pattern!`, but without capture groups. `.` and a class match one byte, so they must not count characters.
macro_rules! byte_pattern {
    ($($source:expr),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex_automata::meta::Regex> =
            std::sync::LazyLock::new(|| $crate::byte_pattern::compile(&[$($source),+]));
        &*PATTERN
    }};
}

pub fn compile(parts: &[&str]) -> Regex {
    let engines = Config::new().auto_prefilter(false).onepass(false).dfa(false).backtrack(false);
    let mut builder = Regex::builder();
    builder.configure(engines.which_captures(WhichCaptures::Implicit).utf8_empty(false));
    builder.syntax(syntax::Config::new().unicode(false).utf8(false));
    #[expect(clippy::unwrap_used, reason = "the patterns are fixed, and a test compiles each")]
    builder.build(&parts.concat()).unwrap()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    fn sources(path: &Path) -> String {
        match path.read_dir() {
            Ok(entries) => entries.map(|entry| sources(&entry.unwrap().path())).collect(),
            Err(_) => std::fs::read_to_string(path).unwrap(),
        }
    }

    #[test]
    fn every_byte_pattern_compiles() {
        let all = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
        let literal = regex::Regex::new(r##"^\s*(?:r#"(.*?)"#|r"([^"]*)"),?"##).unwrap();
        let calls: Vec<_> = all.split(concat!("byte_pattern", "!(")).skip(1).collect();
        assert!(!calls.is_empty());
        for mut rest in calls {
            let mut parts = Vec::new();
            while let Some(found) = literal.captures(rest) {
                let (whole, [part]) = found.extract();
                parts.push(part);
                rest = &rest[whole.len()..];
            }
            assert!(rest.trim_start().starts_with(')'), "{parts:?} is followed by something other than a raw string");
            super::compile(&parts);
        }
    }
}
