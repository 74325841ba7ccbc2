//! A framework-independent description of one assertion.

use std::collections::BTreeSet;

use planproof_model::text::is_in_word_list;

use crate::syntax::Token;

/// One assertion, without its failure message.
#[derive(Clone, Debug)]
pub struct Assertion {
    pub start_byte: usize,

    /// Strings, numbers and named constants, in order.
    pub values: Vec<String>,
    /// The variables and functions under test.
    pub operands: BTreeSet<String>,
    pub is_negated: bool,
    pub is_equality: bool,
    /// It only checks that one value contains or matches another.
    pub is_containment: bool,
    /// The names of the matchers and operators, as written.
    pub style: Vec<String>,
}

/// What an assertion requires, in any style: its operands, whether it is negated, and its values.
pub type Requirement<'a> = (&'a BTreeSet<String>, bool, &'a [String]);

const EQUALITIES: [&str; 7] = ["equal", "equals", "eq", "ne", "tobe", "same", "is"];
const CONTAINMENTS: [&str; 7] = ["in", "contain", "contains", "include", "includes", "match", "regex"];
/// Keywords and names that every test uses. They do not count as operands.
const IGNORED_WORDS: &str = "self this t await async new let mut ref const var if in of is not and or as lambda func function return class with assert";

impl Assertion {
    /// `matchers` are the names in the call chain. `arguments` are the tokens of each argument, except for messages.
    pub fn new(start_byte: usize, matchers: &[String], arguments: &[Vec<Token>]) -> Self {
        let parts: Vec<_> = matchers.iter().flat_map(|name| split_identifier(name)).collect();
        let is_negation = |part: &&String| ["not", "ne", "no", "false", "falsy", "never"].contains(&part.as_str());
        let mut negations = parts.iter().filter(is_negation).count();
        let mut is_equality = parts.iter().any(|part| EQUALITIES[..4].contains(&part.as_str()))
            || matchers.iter().any(|name| EQUALITIES.contains(&name.to_lowercase().as_str()));
        let mut values = Vec::new();
        let mut operands = BTreeSet::new();
        let mut style = matchers.to_vec();
        is_equality |=
            negations == 0 && parts.iter().any(|part| ["null", "none", "nil", "undefined"].contains(&part.as_str()));
        for (words, operator) in [(["greater", "gt", "above"], ">"), (["less", "lt", "below"], "<")] {
            if parts.iter().any(|part| words.contains(&part.as_str())) {
                style.push(format!("{operator}{}", if is_equality { "=" } else { "" }));
                is_equality = false;
            }
        }
        for tokens in arguments {
            for (index, token) in tokens.iter().enumerate() {
                let next =
                    tokens.get(index + 1).filter(|next| matches!(next, Token::Symbol(_))).map_or("", Token::text);
                let is_macro =
                    token.is("!") && index > 0 && tokens[index - 1].word().is_some() && ["(", "[", "{"].contains(&next);
                match (token, token.text()) {
                    (Token::Value(value), _) => values.push(value.clone()),
                    (_, "!" | "not" | "false" | "False" | "FALSE") if !is_macro => negations += 1,
                    (_, "==" | "===" | "!=" | "!==") => {
                        negations += usize::from(token.text().starts_with('!'));
                        is_equality = true;
                    }
                    (_, "<" | "<=" | ">" | ">=" | "||" | "or") => style.push(token.text().to_owned()),
                    (_, "true" | "True" | "TRUE" | "Boolean" | "None" | "null" | "nil" | "undefined")
                    | (Token::Symbol(_), _) => {}
                    (_, word) if is_constant(word, next, tokens.get(index + 2)) => values.push(word.to_owned()),
                    (_, word) if is_in_word_list(IGNORED_WORDS, word) => {}
                    (_, word) => {
                        operands.insert(word.to_owned());
                    }
                }
            }
        }

        let is_containment = parts.iter().any(|part| CONTAINMENTS.contains(&part.as_str()))
            || arguments.iter().flatten().any(|token| token.is("in"));
        Self { start_byte, values, operands, is_negated: negations % 2 == 1, is_equality, is_containment, style }
    }

    /// Returns a key that is equal for assertions that require the same, in any style.
    pub fn requirement(&self) -> Requirement<'_> {
        (&self.operands, self.is_negated, &self.values)
    }

    /// Returns a key that is equal for assertions that require the same with the same matchers and operators.
    pub(crate) fn requirement_and_style(&self) -> (Requirement<'_>, &[String]) {
        (self.requirement(), &self.style)
    }

    pub(crate) fn has_same_operands(&self, other: &Self) -> bool {
        self.operands == other.operands
    }

    /// Returns its ordering and "or" operators.
    pub(crate) fn operators(&self) -> Vec<&str> {
        self.style.iter().map(String::as_str).filter(|word| ["<", "<=", ">", ">=", "||", "or"].contains(word)).collect()
    }

    /// Returns the number of "or" operators that give it another way to pass. Under a negation, none does.
    pub fn alternatives(&self) -> usize {
        let is_failure = self.is_negated || self.style.first().is_some_and(|word| word == "not");
        self.operators().iter().filter(|operator| !is_failure && ["||", "or"].contains(operator)).count()
    }
}

/// Returns whether a word is an expected value, such as `Empty` in `Kind::Empty`, `ValueError` or `Oops.class`.
///
/// The names in `Parser::new` and `Point(` only compute a value. `next` and `after` are the two following tokens.
fn is_constant(word: &str, next: &str, after: Option<&Token>) -> bool {
    let is_callee_or_prefix =
        ["(", "::", ".", "{", "<", "[", ":", "="].contains(&next) && !after.is_some_and(|token| token.is("class"));
    word.starts_with(char::is_uppercase) && (!is_callee_or_prefix || ["Ok", "Err"].contains(&word))
}

/// Splits an identifier into lowercase words. Both `assertNotEqual` and `assert_not_equal` give assert, not, equal.
pub fn split_identifier(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_uppercase() {
            spaced.push('_');
        }
        spaced.extend(character.to_lowercase());
    }
    spaced.split('_').filter(|part| !part.is_empty()).map(str::to_owned).collect()
}
