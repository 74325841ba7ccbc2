//! What one assertion demands, in terms that outlast a change of framework.

use std::collections::BTreeSet;
use std::ops::Range;

use planproof_model::text::is_among;

use super::tokens::Token;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Always,
    Sometimes,
    /// It cannot run, or cannot fail.
    Never,
}

#[derive(Clone, Debug)]
pub struct Assertion {
    pub bytes: Range<usize>,
    pub reach: Reach,
    /// Strings, numbers and named constants, in order.
    pub values: Vec<String>,
    /// The variables and functions under test.
    pub operands: BTreeSet<String>,
    pub is_negated: bool,
    pub is_equality: bool,
    /// It asks only that one thing is found in another.
    pub is_containment: bool,
    /// The names of the matchers and operators, as written.
    pub style: Vec<String>,
}

/// An assertion's operands, whether it is negated, and its values.
pub type Demand<'a> = (&'a BTreeSet<String>, bool, &'a [String]);

const EQUALITIES: [&str; 7] = ["equal", "equals", "eq", "ne", "tobe", "same", "is"];
const CONTAINMENTS: [&str; 7] = ["in", "contain", "contains", "include", "includes", "match", "regex"];
/// Words that are syntax, or that every test has.
const FILLER: &str = "self this t await async new let mut ref const var if in of is not and or as lambda func function return class with assert";

impl Assertion {
    /// `matchers` are the names in the chain of calls, and `arguments` the tokens that are left once messages are gone.
    pub fn new(bytes: Range<usize>, reach: Reach, matchers: &[String], arguments: &[Vec<Token>]) -> Self {
        let parts: Vec<_> = matchers.iter().flat_map(|name| split_words(name)).collect();
        let is_negation = |part: &&String| ["not", "ne", "no", "false", "falsy", "never"].contains(&part.as_str());
        let mut negations = parts.iter().filter(is_negation).count();
        let mut is_equality = parts.iter().any(|part| EQUALITIES[..4].contains(&part.as_str()))
            || matchers.iter().any(|name| EQUALITIES.contains(&name.to_lowercase().as_str()));
        let (mut values, mut operands, mut style) = (Vec::new(), BTreeSet::new(), matchers.to_vec());
        is_equality |=
            negations == 0 && parts.iter().any(|part| ["null", "none", "nil", "undefined"].contains(&part.as_str()));
        for (words, sign) in [(["greater", "gt", "above"], ">"), (["less", "lt", "below"], "<")] {
            if parts.iter().any(|part| words.contains(&part.as_str())) {
                style.push(format!("{sign}{}", if is_equality { "=" } else { "" }));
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
                    (_, word) => {
                        operands.extend((!is_among(FILLER, word)).then(|| word.to_owned()));
                    }
                }
            }
        }
        let reach = if is_tautology(arguments, negations % 2 == 1) { Reach::Never } else { reach };
        let is_containment = parts.iter().any(|part| CONTAINMENTS.contains(&part.as_str()))
            || arguments.iter().flatten().any(|token| token.is("in"));
        Self { bytes, reach, values, operands, is_negated: negations % 2 == 1, is_equality, is_containment, style }
    }

    /// What it demands, in any style.
    pub fn demand(&self) -> Demand<'_> {
        (&self.operands, self.is_negated, &self.values)
    }

    /// Equal for two assertions that demand the same in the same words.
    pub fn wording(&self) -> (Demand<'_>, &[String]) {
        (self.demand(), &self.style)
    }

    pub fn is_same_subject(&self, other: &Self) -> bool {
        self.operands == other.operands
    }

    /// Its signs for order, and for "or".
    pub fn signs(&self) -> Vec<&str> {
        self.style.iter().map(String::as_str).filter(|word| ["<", "<=", ">", ">=", "||", "or"].contains(word)).collect()
    }

    /// How many more ways than one it has to hold. Under a negation, an "or" is one more way to fail.
    pub fn alternatives(&self) -> usize {
        let is_failure = self.is_negated || self.style.first().is_some_and(|word| word == "not");
        self.signs().iter().filter(|sign| !is_failure && ["||", "or"].contains(sign)).count()
    }
}

/// `Kind::Empty`, `ValueError` and `Oops.class` are what is expected; `Parser::new` and `Point(` are how it is got.
fn is_constant(word: &str, next: &str, after: Option<&Token>) -> bool {
    let leads_on =
        ["(", "::", ".", "{", "<", "[", ":", "="].contains(&next) && !after.is_some_and(|token| token.is("class"));
    word.starts_with(char::is_uppercase) && (!leads_on || ["Ok", "Err"].contains(&word))
}

/// `assert True`, `assert_eq!(a, a)`, `assert x or True`, `if false && ...`.
fn is_tautology(arguments: &[Vec<Token>], is_negated: bool) -> bool {
    let is_true = |token: &Token| token.is("true") || token.is("True");
    let is_false = |token: &Token| token.is("false");
    let short_circuits = |pair: &[Token]| {
        let has = |value: &dyn Fn(&Token) -> bool, operators: &[&str]| {
            pair.iter().any(value) && pair.iter().any(|t| operators.iter().any(|op| t.is(op)))
        };
        has(&is_true, &["||", "or"]) || has(&is_false, &["&&"])
    };
    match arguments {
        [only] if only.len() == 1 => is_true(&only[0]),
        [only] => {
            only.windows(2).any(short_circuits)
                || matches!(&only.split(|t| t.is("==") || t.is("!=")).collect::<Vec<_>>()[..], [a, b] if a == b)
        }
        [a, b] => a == b && !is_negated,
        _ => false,
    }
}

/// `assertNotEqual` and `assert_not_equal` alike give assert, not, equal.
pub fn split_words(name: &str) -> Vec<String> {
    let spaced: String =
        name.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase())).collect();
    spaced.split('_').filter(|part| !part.is_empty()).map(str::to_owned).collect()
}
