//! Classifies a path or command in a page by the text around it.

use planproof_markdown::blocks::Shape;
use planproof_markdown::inline;
use planproof_model::text::{head, is_in_word_list};

use crate::page::Page;

/// How a page uses a path or a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// The page assumes that it exists.
    Relied,
    /// The page says that it will be created.
    Output,
    /// An example, a possibility, or something that is ruled out or past.
    Passing,
}

/// Classifies the reference at the byte offset `at` in the text of the block at `index`.
pub fn classify_use(page: &Page<'_>, index: usize, at: usize, is_command: bool) -> Use {
    let block = &page.blocks[index];
    let (before, after) = block.text.split_at(at);
    let (before, after) = if block.is_code() {
        let comment = before.lines().next_back().filter(|line| line.starts_with('#')).unwrap_or_default();
        (
            comment.to_lowercase(),
            after.lines().next().and_then(|line| line.split_once(" #")).map_or("", |(_, remark)| remark).to_lowercase(),
        )
    } else {
        let (before, after) = (inline::prose(before), inline::prose(after));
        let start = sentence_ends(&before).filter(|end| !before[..end - 2].ends_with("etc")).last().unwrap_or(0);
        // The text after the reference starts with it, so even a short start is a sentence's end.
        let early_end = [". ", "! ", "? "].iter().filter_map(|end| head(&after, 4).find(end)).min();
        let end = early_end.map(|at| at + 2).or_else(|| sentence_ends(&after).next()).unwrap_or(after.len());
        (before[start..].to_owned(), after[..end].to_owned())
    };
    // The text directly above a code block introduces it.
    let above = index
        .checked_sub(1)
        .map(|above| &page.blocks[above])
        .filter(|above| block.is_code() && !above.is_code() && above.level().is_none());
    let header = if let Shape::Row(Some(header)) = block.shape { Some(&page.blocks[header]) } else { None };
    let outer: Vec<_> =
        above.into_iter().chain(header).chain(page.ancestors(index)).filter(|outer| outer.level() != Some(1)).collect();
    let leads: Vec<_> = outer
        .iter()
        .map(|outer| (outer.level().is_some(), inline::prose(&outer.text)))
        .map(|(is_heading, words)| (is_heading, words.rsplit(". ").next().unwrap_or_default().to_owned()))
        .collect();
    let writes = byte_pattern!(
        r"\b(creat\w+|writ(e|es|ten|ing)|sav(e|es|ed|ing)|generat\w+|outputs?|produc\w+|emit\w*|append\w*|stor(e|es|ed)|record(s|ed)?|dump\w*|export(s|ed)?|scaffold\w*|deliverables?|artifacts?",
        r"|add(s|ed|ing)?|new|put|place|copy|move|rename|call it|named?|log(s|ged)? (it|to|in)|document (\w+ )?in|draft|maintain|implement)\b|→|->|创建|生成|新建|作成|созда",
    );
    let is_made = || {
        let marks: usize = after.chars().take_while(|c| !c.is_ascii_lowercase()).take(6).map(char::len_utf8).sum();
        byte_pattern!(r"^(is |are |will be |gets )?(auto-?)?(created?|generated|written|new|output|git-?ignored)\b")
            .is_match(&after[marks..])
    };
    let is_section_of_outputs = |(is_heading, words): &(bool, String)| {
        if *is_heading {
            byte_pattern!(r"\b(outputs?|deliverables?|artifacts?|to create|new files|generated)\b").is_match(words)
        } else {
            writes.is_match(words)
        }
    };
    let is_read = |written: regex_automata::Match| {
        byte_pattern!(r"\b(follow|read|see|consult|refer to|according to)\b").is_match(&before[written.end()..])
    };
    let is_written = writes.find_iter(&before).last().is_some_and(|written| !is_read(written));
    if !is_command && (is_written || is_made() || leads.iter().any(is_section_of_outputs)) {
        return Use::Output;
    }
    let is_passing_section = |(is_heading, words): &(bool, String)| {
        if *is_heading {
            byte_pattern!(
                r"\b(examples?|templates?|samples?|future|planned|roadmap|legacy|history|deprecated|removed|anti-patterns?|proposed",
                r"|migrating|migration (guide|from|to)|changelog|recent changes|your (own|first|project|app))\b",
            )
            .is_match(words)
        } else {
            is_hedged(words)
                || (!is_command && is_vague(words))
                || byte_pattern!(r"^(do not|don't|never|avoid|bad|wrong|❌)( \w+){0,3}:$").is_match(words)
        }
    };
    let last_clause = before.rsplit(['.', ',']).next().unwrap_or_default();
    if is_hedged(&before)
        || is_hedged(&after)
        || [&before, &after]
            .into_iter()
            .chain(leads.iter().map(|(_, words)| words))
            .any(|words| names_repository(words))
        || rules_out(&before)
                || last_clause.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == "any" || word == "like")
        || leads.iter().any(is_passing_section)
        || (!is_command && (is_vague(&before) || block.tick.is_some()))
        // In "cite specs as `specs/auth.md`", the path shows a form.
        || (!is_command && before.ends_with(" as"))
    {
        return Use::Passing;
    }
    Use::Relied
}

/// Returns the byte offset after each sentence of the text. A dot among the last letters, as in "e.g.", ends none.
fn sentence_ends(text: &str) -> impl Iterator<Item = usize> {
    let marks = memchr::memchr3_iter(b'.', b'!', b'?', text.as_bytes()).filter(|at| text[at + 1..].starts_with(' '));
    marks.filter(|at| text[..*at].chars().rev().take(3).filter(|c| *c != '.').count() == 3).map(|at| at + 2)
}

/// Returns whether the text marks a nearby reference as an example, as optional, or as past or future.
fn is_hedged(words: &str) -> bool {
    byte_pattern!(
        r"\be\.g\b|\b(for (example|instance)|examples?|etc|such as|suppose|imagine|hypothetical|your (own|project|app|repo)\w*",
        r"|if (\S+ ){0,5}(exists?|present|available|applicable|any|found|defined|configured|missing|absent|has|have|provides?|uses?|requires?|supports?|there)",
        r"|(when|where) (present|available|applicable)|optional(ly)?|or (the )?(\S+ )?(equivalent|similar|\w+-specific)",
        r"|planned|future|todo|proposed|not yet|(another|host) (repo\w*|project)|no longer|removed|deleted|formerly|previously|legacy|deprecated",
        r"|renamed|moved|replaced?s?|used to|instead of|rather than|(does not|doesn't) exist|there('s| is) no|is (gone|not available))\b|例如|比如|如果|例:",
    )
    .is_match(words)
}

/// Returns whether the text tells one repository from others by a name, as "the curl repo" and "in another repo" do.
///
/// A page calls its own repository "the repo" or "this repo".
fn names_repository(words: &str) -> bool {
    if !words.contains(" repo") {
        return false;
    }
    let named = pattern!(
        r"(?:^|\b(?:in|from|of|at|see) (?:the )?)([\w./-]+|`) repo(?:sitory)?(?:'s|[:,.)]|$| `| \(| (?:at|in|under)\b)"
    );
    let is_own =
        |name: &str| is_in_word_list("the this our that a same current whole entire main root git local", name);
    named.captures_iter(words).any(|found| !is_own(&found[1]))
}

/// Like [`is_hedged`], for weaker words. They apply only to a path that follows them, and not to a command.
fn is_vague(words: &str) -> bool {
    byte_pattern!(r"\b(like|say|sample|typical\w*|usually|often|common(ly)?|(look|search) for|check (for|whether|if)|may|might|could|your|upstream|external|old|was|were)\b")
        .is_match(words)
}

/// Returns whether the text before a reference negates it, as in "do not use".
fn rules_out(before: &str) -> bool {
    // Strip the backticks, commas and conjunctions that remain of a list's earlier entries.
    let rest_of_list = byte_pattern!(r"([ ,`]|\b(n?or|and)\b)*$").find(before);
    let words = &before[..rest_of_list.map_or(before.len(), |rest| rest.start())];
    let clause = words.rsplit([',', ';', ':']).next().unwrap_or_default();
    let negations = byte_pattern!(r"\b(no|not|never|don't|avoid|without|wrong|bad)\b").find_iter(clause);
    let is_negated = negations.last().is_some_and(|negation| clause[negation.end()..].chars().count() <= 40);
    (is_negated || words.contains('❌'))
        && !byte_pattern!(r"\b(not|never|don't) (forget|skip|.* without)\b").is_match(words)
}

/// Returns whether a link in this block must resolve. Every link must, unless it is an example or is marked optional.
pub fn is_plain_link(page: &Page<'_>, index: usize) -> bool {
    !byte_pattern!(
        r"\be\.g\b|\bfor example\b|^example\b|\bif (\S+ ){0,3}(exists?|present)|\b(format|syntax|template)\b"
    )
    .is_match(&inline::prose(&page.blocks[index].text))
}
