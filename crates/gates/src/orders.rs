//! Finds the orders in a slice's prose, such as "remove `test_a`": a verb, and the names that directly follow it.
//!
//! The grammar is narrow on purpose. A plan can list files and tests explicitly, and a dispute covers other wordings.

use std::sync::LazyLock;

use planproof_model::text::is_in_word_list;
use regex::Regex;

use crate::pattern;

/// Words that may stand between a verb and its objects.
const FILLERS: &str = "the a all any both and or old existing obsolete outdated failing flaky affected related unit \
                       integration test tests case cases file files expectation expectations assertion assertions \
                       expected value values snapshot snapshots directory folder module script unused";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Remove,
    Skip,
    Update,
    Move,
    Replace,
}

#[derive(Debug)]
pub struct Order {
    pub verb: Verb,
    /// What the verb acts on: `test_a` in "remove `test_a` from `a.py`".
    pub objects: Vec<String>,
    /// Where it acts: `a.py` in that sentence.
    pub places: Vec<String>,
    /// It speaks of tests in the plural, as "update the existing tests" does.
    pub is_about_tests: bool,
    pub is_about_snapshots: bool,
}

#[derive(Debug)]
pub struct Sentence {
    pub text: String,
    pub orders: Vec<Order>,
    /// Its quoted texts, paths and identifiers, except those that it only refers to, as in "see `a.py`".
    pub names: Vec<String>,
    /// It forbids something, or asks to keep it.
    pub is_protective: bool,
    /// It is an entry in a list of files, such as "- Modify: a.py".
    pub is_file_entry: bool,
}

enum Word<'a> {
    /// Quoted text, a path or an identifier.
    Name(&'a str),
    /// An ordinary word in lower case, or a mark that ends a clause.
    Plain(String),
}

/// Splits markdown into sentences. A line break inside a paragraph or a list item does not end one.
pub fn sentences(prose: &str) -> Vec<Sentence> {
    static BOUNDARY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)[.!?](?:\s+|$)|\n\s*(?:\n|[-*+] |[0-9]+[.)] |\*\*|#)"));
    static FILE_ENTRY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^\W*(?:create|modify|delete|update|change|edit|test|remove)\**:"));
    let sentence = |text: &str| {
        let words = words(text);
        let orders = orders(&words);
        let keeps = |word: &Word<'_>| word.is_negation() || word.is_in("keep still unchanged");
        let is_protective = orders.is_empty() && words.iter().any(keeps);
        let is_file_entry = FILE_ENTRY.is_match(text);
        let before_reference = words.iter().take_while(|word| !word.is_in("see read like follow following per"));
        let names = before_reference
            .filter_map(|word| if let Word::Name(name) = word { Some((*name).to_owned()) } else { None });
        Sentence {
            text: text.to_owned(),
            names: names.collect(),
            orders: if is_file_entry { Vec::new() } else { orders },
            is_protective,
            is_file_entry,
        }
    };
    // A heading ends at its line.
    let prose: Vec<_> =
        prose.lines().flat_map(|line| [line, if line.starts_with('#') { "\n\n" } else { "\n" }]).collect();
    BOUNDARY.split(&prose.concat()).map(sentence).collect()
}

fn words(sentence: &str) -> Vec<Word<'_>> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"`([^`]+)`|["“]([^"”]+)["”]|\B'([^']+)'\B|([\w./](?:[\w./*'’-]|::)*)|[:;]"#));
    let mut words = Vec::new();
    for captures in WORD.captures_iter(sentence) {
        let quoted = (1..=3).find_map(|group| captures.get(group));
        let written = captures.get(0).map_or("", |all| all.as_str()).trim_end_matches(['.', '*']);
        let is_name = written.contains(['_', '/', '.'])
            || written.contains("::")
            || written.chars().skip(1).any(char::is_uppercase) && written.contains(char::is_lowercase);
        words.push(match quoted {
            Some(quoted) => Word::Name(quoted.as_str()),
            None if is_name => Word::Name(written),
            None => Word::Plain(written.to_lowercase()),
        });
    }
    words
}

fn orders(words: &[Word<'_>]) -> Vec<Order> {
    let mut orders = Vec::new();
    let mut is_negated = false;
    for (index, word) in words.iter().enumerate() {
        is_negated = word.is_negation() || (is_negated && !word.is_in("so but then instead : ;"));
        if !is_negated && let Some(verb) = word.verb() {
            orders.push(read_order(verb, &words[index + 1..]));
        }
    }
    orders
}

/// Reads the objects of a verb, up to the first word that is neither a name nor a filler.
fn read_order(verb: Verb, words: &[Word<'_>]) -> Order {
    let mut order =
        Order { verb, objects: Vec::new(), places: Vec::new(), is_about_tests: false, is_about_snapshots: false };
    let mut is_place = false;
    for (index, word) in words.iter().enumerate() {
        // In "update a.py and `test_a` still passes", the second name is the subject of another clause.
        let starts_clause =
            words.get(index + 1).is_some_and(|next| next.is_in("still must should will is passes stays"));
        match word {
            Word::Name(_) if starts_clause => break,
            Word::Name(name) if is_place => order.places.push((*name).to_owned()),
            Word::Name(name) => order.objects.push((*name).to_owned()),
            Word::Plain(_) if word.is_in("in of from") => is_place = true,
            Word::Plain(_) if word.is_in(FILLERS) => {
                order.is_about_tests |= !starts_clause && word.is_in("tests expectations assertions");
                order.is_about_snapshots |= word.is_in("snapshot snapshots");
            }
            Word::Plain(_) => break,
        }
    }
    order
}

impl Word<'_> {
    fn is_in(&self, list: &str) -> bool {
        matches!(self, Self::Plain(word) if is_in_word_list(list, word))
    }

    fn is_negation(&self) -> bool {
        self.is_in("not no never cannot without avoid neither nor than")
            || matches!(self, Self::Plain(word) if word.ends_with("n't") || word.ends_with("n’t"))
    }

    fn verb(&self) -> Option<Verb> {
        let Self::Plain(word) = self else { return None };
        match word.strip_suffix('s').unwrap_or(word) {
            "remove" | "delete" | "drop" | "retire" => Some(Verb::Remove),
            "skip" | "disable" | "ignore" | "xfail" => Some(Verb::Skip),
            "update" | "change" | "adjust" => Some(Verb::Update),
            "move" | "rename" => Some(Verb::Move),
            "replace" | "rewrite" => Some(Verb::Replace),
            _ => None,
        }
    }
}
