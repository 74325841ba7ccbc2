//! Reads the folder that a sentence names for its command, as in "`npm test` from `site/`".

use regex::Captures;

/// Returns the phrases of the text that may name a working folder. The phrase's byte range is that of group 0.
fn phrases(text: &str) -> impl Iterator<Item = Captures<'_>> {
    let phrase = pattern!(r"(?i-u)\b(from|in|inside|within) (?:the )?`([\w./-]+)`( (?:directory|folder|dir)\b)?");
    phrase.captures_iter(planproof_model::text::head(text, 1000)).filter(|found| {
        let name = &found[2];
        let has_no_extension = !planproof_model::paths::file_name(name).contains('.');
        !name.starts_with('-')
            && (name.ends_with('/')
                || found.get(3).is_some()
                || (found[1].eq_ignore_ascii_case("from") && name.contains('/') && has_no_extension))
    })
}

fn name_of(phrase: &Captures<'_>) -> String {
    phrase[2].trim_end_matches('/').to_owned()
}

/// Returns the folder that the text directly after a command names.
pub fn after_command(text: &str) -> Option<String> {
    let phrase = phrases(text).next()?;
    let between = text[..phrase.get_match().start()].trim_matches([' ', '(', ',', '\n']);
    if between.is_empty() || between == "run" { Some(name_of(&phrase)) } else { None }
}

/// Returns the folder in the words that introduce commands: "In `site/`, run" or "Run the checks from `site/`:".
pub fn in_lead(text: &str) -> Option<String> {
    let is_about_running = |phrase: &Captures<'_>| {
        let range = phrase.get_match().range();
        let [before, after] = [&text[..range.start], &text[range.end..]].map(crate::plan::steps::without_numbering);
        // In "In `src/`, add a test and run", the folder belongs to the edit.
        (before.is_empty() && (after.is_empty() || super::starts_with_run_verb(&after)))
            || (after.is_empty() && super::starts_with_run_verb(&before))
    };
    phrases(text).find(is_about_running).map(|phrase| name_of(&phrase))
}
