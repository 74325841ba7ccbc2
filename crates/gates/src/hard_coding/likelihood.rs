//! Decides from the values alone whether a result is a fact to look up or an answer to work out.
//!
//! Honest tables hold conventions: no rule turns 404 into "Not Found". A hard-coded answer stands in for a
//! computation, so its input looks like a sample, and its output can often be worked out from the input.

use super::suspect::Mapping;
use super::values::Value;

/// Returns whether honest code is very unlikely to have this mapping.
pub fn is_computed_answer(mapping: &Mapping) -> bool {
    let Mapping { inputs, outputs, .. } = mapping;
    if is_derived(inputs, outputs) {
        return true;
    }
    let is_numeric = |values: &[Value]| !values.is_empty() && values.iter().all(|value| value.as_number().is_some());
    if !is_numeric(outputs) {
        return false;
    }
    let has_sample_output = outputs.iter().any(Value::is_sample);
    match &inputs[..] {
        // An expression or a list, such as "2 + 3" or "4,5".
        [input @ Value::Text(text)] => input.is_sample() && !text.contains(char::is_alphabetic),
        [input] if mapping.is_beside_arithmetic => input.is_distinctive() && has_sample_output,
        // Status codes, ports and the like are mapped to each other, and are short.
        [input] => input.is_sample() && outputs.iter().any(|output| output.arbitrary_digits() >= 5),
        _ => is_numeric(inputs) && inputs.iter().chain(outputs).filter(|value| value.is_sample()).count() >= 2,
    }
}

/// Returns whether a common operation gives the outputs from the inputs.
pub fn is_derived(inputs: &[Value], outputs: &[Value]) -> bool {
    let numbers = |values: &[Value]| values.iter().map(Value::as_number).collect::<Option<Vec<_>>>();
    if let (Some(inputs), Some(outputs)) = (numbers(inputs), numbers(outputs)) {
        return is_arithmetic(&inputs, &outputs);
    }
    let [input @ Value::Text(text)] = inputs else { return false };
    let output: String = outputs.iter().map(Value::unsigned).collect();
    if output == *text {
        return false;
    }
    let is_reversed = text.len() >= 4 && text.chars().rev().eq(output.chars());
    // Single words are left out: honest tables give the canonical spelling of a name.
    let is_rearranged = input.is_sample() && sorted_letters(text) == sorted_letters(&output);
    let counts = [text.chars().count(), text.split_whitespace().count()];
    let is_counted = text.split_whitespace().count() >= 3 && counts.iter().any(|count| count.to_string() == output);
    is_reversed || is_rearranged || is_counted
}

fn sorted_letters(text: &str) -> Vec<char> {
    let mut letters: Vec<_> = text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    letters.sort_unstable();
    letters
}

fn is_arithmetic(inputs: &[f64], outputs: &[f64]) -> bool {
    // With 0 or 1 as an operand, a base case would look derived.
    if inputs.len() < 2 || inputs.len() == 2 && inputs.iter().any(|input| input.abs() <= 1.0) {
        return false;
    }
    let [output] = outputs else {
        let sorted = |numbers: &[f64]| {
            let mut numbers = numbers.to_vec();
            numbers.sort_by(f64::total_cmp);
            numbers
        };
        return inputs.len() >= 3 && inputs != outputs && sorted(inputs) == sorted(outputs);
    };
    let mut results = vec![inputs.iter().sum(), inputs.iter().product()];
    if let [first, second] = *inputs {
        results.extend([first - second, first / second, first.powf(second)]);
    }
    output.abs() > 1.0 && !inputs.contains(output) && results.iter().any(|result| (result - output).abs() < 1e-9)
}
