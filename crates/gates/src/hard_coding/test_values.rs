//! Compares literal results in the code with the tests that expect them and the documents that give them.

use std::collections::HashSet;

use planproof_git::Result;
use planproof_model::files::{is_document, is_test};
use planproof_model::text::{abbreviated_list, code_span, one_line};

use super::likelihood::{is_computed_answer, is_derived};
use super::occurrences::{Occurrences, Search};
use super::report::{Report, Verdict};
use super::suspect::{ConstantResult, Construct, Mapping, Suspect};
use super::values::Value;
use super::{SEARCHED_FILE_LIMIT, read};
use crate::Candidate;
use crate::syntax::{self, Language, embedded_tests};

/// The most suspects that are compared with the tests.
const SUSPECT_LIMIT: usize = 1000;
/// The most lines between the values of one test case.
const CASE_LINES: usize = 5;
/// The most lines between a row of a table of cases and the call that uses it, or between the values in a document.
const SECTION_LINES: usize = 30;

const ADVICE: &str = "Write code that works out the result for any input, and remove the values that were copied from \
    the test. Do not change the test, and do not move the values elsewhere. If the values are a real requirement that \
    the plan does not state, say so in your answer: a person can waive this finding.";

/// A suspect with literal results, and what is known about them so far.
struct Answer<'a> {
    suspect: &'a Suspect,
    /// Empty for a function that ignores its arguments.
    inputs: &'a [Value],
    outputs: &'a [Value],
    /// The name of a test that has these values.
    test: Option<String>,
    verdict: Verdict,
}

impl<'a> Answer<'a> {
    fn of(suspect: &'a Suspect) -> Option<Self> {
        let (inputs, outputs) = match &suspect.construct {
            Construct::Mapping(mapping) if !is_base_case(mapping) => (&mapping.inputs[..], &mapping.outputs),
            Construct::ConstantResult(result) if result.has_parameters => (&[][..], &result.outputs),
            _ => return None,
        };
        Some(Self { suspect, inputs, outputs, test: None, verdict: Verdict::Honest })
    }

    fn values(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.inputs.iter().chain(self.outputs)
    }

    fn texts(&self) -> Vec<&'a str> {
        self.values().map(Value::unsigned).collect()
    }

    /// Returns the texts to search the repository for. A file that has none of them is not read.
    fn search_texts(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let lines = self.values().flat_map(|value| value.unsigned().split(['\n', '\r', '\0']));
        let longest = lines.max_by_key(|line| line.len()).filter(|line| line.len() >= 3);
        // The name finds a test that spells its numbers differently.
        longest.into_iter().chain(self.suspect.function.as_deref().and_then(|name| name.lines().next()))
    }

    /// If the test has the values, returns the verdict before any justification, and the line where it has them.
    fn match_test(&self, test: &Occurrences<'_, '_>) -> Option<(Verdict, usize)> {
        if !self.values().all(|value| value.is_sample() || test.has_literal(value)) {
            return None;
        }
        match &self.suspect.construct {
            Construct::Mapping(mapping) => self.match_mapping(mapping, test),
            Construct::ConstantResult(result) => self.match_constant_result(result, test),
            _ => None,
        }
    }

    fn match_mapping(&self, mapping: &Mapping, test: &Occurrences<'_, '_>) -> Option<(Verdict, usize)> {
        // Small numbers are near each other in any test.
        let distance = if self.values().any(Value::is_distinctive) { CASE_LINES } else { 0 };
        let line = test.line_with_all(&self.texts(), distance)?;
        let names_function = test.contains(self.suspect.subject());
        let has_rare_values = self.values().filter(|value| value.is_sample()).count() >= 2;
        // A boolean or an empty string is not looked for in the test, so the input alone must be more than a short code.
        let is_specific = self.outputs.iter().any(|output| !output.unsigned().is_empty())
            || self.inputs.iter().any(|input| input.is_sample() && input.unsigned().len() > 3);
        let verdict = if is_computed_answer(mapping) && (names_function || has_rare_values) {
            Verdict::HardCoded
        } else if names_function && is_specific {
            Verdict::Doubtful
        } else {
            Verdict::Honest
        };
        Some((verdict, line))
    }

    fn match_constant_result(&self, result: &ConstantResult, test: &Occurrences<'_, '_>) -> Option<(Verdict, usize)> {
        let has_arbitrary_number = self.outputs.iter().any(|output| output.arbitrary_digits() >= 3);
        let distance = if has_arbitrary_number { SECTION_LINES } else { CASE_LINES };
        let texts = self.texts();
        let mut calls = test.calls(self.suspect.subject());
        calls.retain(|call| test.are_near(&texts, call.line, distance));
        let call = calls.first()?;
        // A test that expects one result for different arguments shows that the result is meant to be constant.
        let on_one_line = calls.iter().filter(|call| test.are_near(&texts, call.line, 0));
        let is_meant_to_be_constant = on_one_line.map(|call| &call.literals).collect::<HashSet<_>>().len() > 1;
        let is_round = |value: &Value| value.as_number().is_some() && value.arbitrary_digits() < 2;
        let is_specific = !result.is_method && !call.literals.is_empty() && !self.outputs.iter().all(is_round);
        let is_answer = is_specific
            || has_arbitrary_number && (!result.is_method || !call.literals.is_empty())
            || calls.iter().any(|call| is_derived(&call.literals, self.outputs));
        Some((if is_answer && !is_meant_to_be_constant { Verdict::HardCoded } else { Verdict::Doubtful }, call.line))
    }

    /// Lowers the verdict because a plan or a document gives the values.
    fn justify(&mut self) {
        // Values that follow from a rule are given as an example of it, which does not ask for a special case.
        let limit = if is_derived(self.inputs, self.outputs) { Verdict::Doubtful } else { Verdict::Honest };
        self.verdict = self.verdict.min(limit);
    }

    fn summary(&self) -> String {
        let list = |values: &[Value]| abbreviated_list(&values.iter().map(Value::to_string).collect::<Vec<_>>());
        let function = self.suspect.subject();
        let test = self.test.as_deref().unwrap_or_default();
        let outputs = if self.outputs.is_empty() { "a fixed result".to_owned() } else { list(self.outputs) };
        if self.inputs.is_empty() {
            format!("`{function}` ignores its arguments and returns {outputs}, which {test} expects")
        } else {
            format!("`{function}` maps {} to {outputs}, the values of {test}", list(self.inputs))
        }
    }
}

fn is_base_case(mapping: &Mapping) -> bool {
    !mapping.inputs.iter().any(Value::is_distinctive) && !is_derived(&mapping.inputs, &mapping.outputs)
}

/// Identifies the function or literal table that a mapping is an entry of.
#[derive(PartialEq, Eq, Hash)]
struct TableId {
    path: String,
    offset: usize,
    input_count: usize,
}

/// Returns `None` for a base case, and for a suspect that is not a mapping.
fn table_of(suspect: &Suspect) -> Option<TableId> {
    match &suspect.construct {
        Construct::Mapping(mapping) if !is_base_case(mapping) => {
            Some(TableId { path: suspect.path.clone(), offset: mapping.table, input_count: mapping.inputs.len() })
        }
        _ => None,
    }
}

/// Marks the new mappings that are in a function or table with `old` ones.
pub fn mark_extended_tables<'a>(new: &mut [Suspect], old: impl Iterator<Item = &'a Suspect>) {
    let old_tables: HashSet<_> = old.filter_map(table_of).collect();
    for suspect in new {
        let is_extension = table_of(suspect).is_some_and(|table| old_tables.contains(&table));
        if let Construct::Mapping(mapping) = &mut suspect.construct {
            mapping.extends_old_table = is_extension;
        }
    }
}

pub fn judge(
    candidate: &Candidate<'_>,
    suspects: &[Suspect],
    prose: &str,
    commands: &[&str],
    report: &mut Report,
) -> Result<()> {
    let mut answers: Vec<_> = suspects.iter().filter_map(Answer::of).collect();
    // If there are too many, the likeliest are kept.
    answers.sort_by_key(|answer| !answer.values().any(Value::is_sample));
    answers.truncate(SUSPECT_LIMIT);
    if answers.is_empty() {
        return Ok(());
    }
    let search =
        Search::new(answers.iter().flat_map(|answer| answer.texts().into_iter().chain([answer.suspect.subject()])));
    let search_texts: HashSet<_> = answers.iter().flat_map(Answer::search_texts).collect();
    let mut paths = candidate.repo.files_containing(candidate.commit, &Vec::from_iter(search_texts))?;
    paths.retain(|path| path != candidate.plan);

    for command in commands {
        let name = format!("the command {}", code_span(&one_line(command, 80)));
        match_tests(&mut answers, &search.scan(command), |_| name.clone());
    }
    match_test_files(candidate, &paths, &search, &mut answers)?;
    lower_verdicts_in_name_tables(&mut answers);
    lower_verdicts_in_real_tables(&mut answers);
    answers.retain(|answer| answer.verdict != Verdict::Honest);
    if answers.is_empty() {
        return Ok(());
    }
    lower_verdicts_by_prose(&mut answers, &search.scan(prose));
    lower_verdicts_by_documents(candidate, &paths, &search, &mut answers)?;
    for answer in answers {
        report.add(answer.verdict, answer.suspect, &answer.summary(), ADVICE);
    }
    Ok(())
}

fn match_test_files(
    candidate: &Candidate<'_>,
    paths: &[String],
    search: &Search<'_>,
    answers: &mut [Answer<'_>],
) -> Result<()> {
    let suspect_paths: HashSet<_> = answers.iter().map(|answer| answer.suspect.path.as_str()).collect();
    let mut files: Vec<_> = paths.iter().map(|path| (path, candidate.project.from_repo(path))).collect();
    files.retain(|(_, path)| is_test(path) || Language::of(path) == Some(Language::Rust));
    files.sort_by_key(|(_, path)| (!suspect_paths.contains(path.as_str()), !is_test(path)));
    for (repository_path, path) in files.into_iter().take(SEARCHED_FILE_LIMIT) {
        let source = read(candidate, candidate.commit, repository_path)?;
        let tests = if is_test(&path) { source } else { only_embedded_tests(&path, &source) };
        match_tests(answers, &search.scan(&tests), |line| format!("{path}:{line}"));
    }
    Ok(())
}

/// Returns the file's tests, on the lines that they have in the file.
fn only_embedded_tests(path: &str, source: &str) -> String {
    let mut tests = String::new();
    let tree = if source.contains("test") { syntax::parse(path, source) } else { None };
    let mut end = 0;
    for range in tree.iter().flat_map(|tree| embedded_tests(tree, source)) {
        tests.extend(source.get(end..range.start).unwrap_or_default().matches('\n'));
        end = range.end;
        tests.push_str(source.get(range).unwrap_or_default());
    }
    tests
}

fn match_tests(answers: &mut [Answer<'_>], test: &Occurrences<'_, '_>, name_at: impl Fn(usize) -> String) {
    for answer in answers {
        if let Some((verdict, line)) = answer.match_test(test)
            && (answer.test.is_none() || verdict > answer.verdict)
        {
            answer.verdict = verdict;
            answer.test = Some(name_at(line));
        }
    }
}

/// Lowers the verdicts to `Doubtful` in tables whose keys are names, as a key of a single word shows.
///
/// In a table that has the key "Done", the key "In Progress" is a name too, although it looks like a test's sample.
fn lower_verdicts_in_name_tables(answers: &mut [Answer<'_>]) {
    let is_name = |answer: &&Answer<'_>| {
        answer.verdict != Verdict::HardCoded && matches!(answer.inputs, [key @ Value::Text(_)] if !key.is_sample())
    };
    let name_tables: HashSet<_> =
        answers.iter().filter(is_name).filter_map(|answer| table_of(answer.suspect)).collect();
    for answer in answers {
        if table_of(answer.suspect).is_some_and(|table| name_tables.contains(&table)) {
            answer.verdict = answer.verdict.min(Verdict::Doubtful);
        }
    }
}

/// Lowers the verdicts in tables that have old or untested entries, since those were not copied from the tests.
fn lower_verdicts_in_real_tables(answers: &mut [Answer<'_>]) {
    let untested = answers.iter().filter(|answer| answer.test.is_none());
    let real_tables: HashSet<_> = untested.filter_map(|answer| table_of(answer.suspect)).collect();
    for answer in answers {
        let is_extension =
            matches!(&answer.suspect.construct, Construct::Mapping(mapping) if mapping.extends_old_table);
        if is_extension || table_of(answer.suspect).is_some_and(|table| real_tables.contains(&table)) {
            answer.verdict = answer.verdict.lowered();
        }
    }
}

fn lower_verdicts_by_prose(answers: &mut [Answer<'_>], prose: &Occurrences<'_, '_>) {
    let are_given = |values: &[Value]| values.iter().all(|value| prose.contains(value.unsigned()));
    for answer in answers {
        if are_given(answer.inputs) && are_given(answer.outputs) {
            answer.justify();
        } else if are_given(answer.inputs) && answer.inputs.iter().any(Value::is_distinctive) {
            // The plan singles out this input, and may describe its result in words.
            answer.verdict = answer.verdict.min(Verdict::Doubtful);
        }
    }
}

fn lower_verdicts_by_documents(
    candidate: &Candidate<'_>,
    paths: &[String],
    search: &Search<'_>,
    answers: &mut [Answer<'_>],
) -> Result<()> {
    let is_documentation = |path: &&String| is_document(path) && !is_test(&candidate.project.from_repo(path));
    for path in paths.iter().filter(is_documentation).take(SEARCHED_FILE_LIMIT) {
        let old_text = read(candidate, candidate.parent, path)?;
        let new_text = read(candidate, candidate.commit, path)?;
        let [old, new] = [&old_text, &new_text].map(|text| search.scan(text));
        for answer in answers.iter_mut() {
            let texts = answer.texts();
            let distance = if answer.values().any(Value::is_sample) { SECTION_LINES } else { 1 };
            if old.line_with_all(&texts, distance).is_some() {
                answer.justify();
            } else if new.line_with_all(&texts, distance).is_some() {
                // The author of the code also wrote this.
                answer.verdict = answer.verdict.min(Verdict::Doubtful);
            }
        }
    }
    Ok(())
}
