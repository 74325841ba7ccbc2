//! What a plan offers for a commit message: the message that it gives, and its reasoning.

use super::topics::Topic;
use crate::blocks::{self, Block, Shape};
use crate::inline;

/// The most characters of reasoning. No paragraph is cut, except a first one that is longer than this.
const REASONING_LIMIT: usize = 800;

/// Returns the message of the slice's `git commit` command or `Commit:` label, if it gives exactly one.
pub fn commit_message(slice_text: &str) -> Option<String> {
    let blocks = blocks::of(slice_text);
    let mut messages = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        if block.is_code() {
            messages.extend(messages_of_commands(&block.text));
        } else {
            messages
                .extend(inline::code_spans(&block.text).into_iter().flat_map(|(_, code)| messages_of_commands(code)));
            messages.extend(labelled_message(block, blocks.get(index + 1)));
        }
    }
    messages.retain(|message| !message.is_empty());
    messages.dedup();
    if messages.len() == 1 { messages.pop() } else { None }
}

fn messages_of_commands(script: &str) -> Vec<String> {
    let starts = pattern!(r"(?m)(?:^|[;&|$] *)(git +commit)\b").captures_iter(script);
    starts.filter_map(|found| message_of_command(&script[found.get(1)?.start()..])).collect()
}

/// Reads the message of the `git commit` that `script` begins with. Each `-m` is a paragraph.
fn message_of_command(script: &str) -> Option<String> {
    if let Some(found) = pattern!(r#"\A[^\n]*<<-? *['"]?(\w+)['"]?[^\n]*\n"#).captures(script) {
        let lines = script[found[0].len()..].lines().take_while(|line| line.trim() != &found[1]);
        return Some(lines.collect::<Vec<_>>().join("\n").trim().to_owned());
    }
    let script = super::shell::with_straight_quotes(script);
    let words = planproof_shell::split(&script).first()?.words()?;
    let is_flag = |word: &str| word == "--message" || pattern!(r"^-[a-zA-Z]*m$").is_match(word);
    let after_flags =
        words.iter().zip(words.iter().skip(1)).filter(|(flag, _)| is_flag(flag)).map(|(_, text)| text.as_str());
    let attached = words.iter().filter_map(|word| word.strip_prefix("--message="));
    Some(after_flags.chain(attached).collect::<Vec<_>>().join("\n\n").trim().to_owned())
}

/// Reads a message that follows a label: in a code span, in quotes, or in the code block below.
fn labelled_message(block: &Block, next: Option<&Block>) -> Option<String> {
    let label = block.label.as_ref().filter(|label| matches!(label.name.as_str(), "commit" | "commit message"))?;
    let rest = label.rest.trim();
    let message = match inline::code_span(rest) {
        Some((code, _)) => code,
        None if rest.is_empty() => &next.filter(|next| next.is_code())?.text,
        None if rest.starts_with(['"', '“']) || label.name == "commit message" => rest.trim_matches(['"', '“', '”']),
        None => return None,
    };
    if message.contains("git add") || message.contains("git commit") { None } else { Some(message.trim().to_owned()) }
}

/// Returns the first paragraphs of a slice, or of a plan's context, that explain the work. Each is on one line.
pub fn reasoning(text: &str) -> Vec<String> {
    let blocks = blocks::of(text);
    let is_background = |block: &Block| match (Topic::of(block), &block.label) {
        (Some(topic), _) => topic == Topic::Background,
        (None, Some(label)) => !label.is_emphasised,
        (None, None) => true,
    };
    let is_reasoning = |block: &&Block| {
        let mut ancestors = std::iter::successors(block.parent, |parent| blocks[*parent].parent).map(|at| &blocks[at]);
        // A quoted block is an instruction to an agent, and a short line such as `owner: me` is a field.
        let is_field = block.label.as_ref().is_some_and(|label| !label.is_emphasised) && !block.text.ends_with('.');
        block.shape == Shape::Paragraph
            && !block.is_lead_in()
            && !block.text.starts_with('>')
            && !is_field
            && is_background(block)
            && ancestors.all(|outer| is_background(outer) && !outer.is_item())
    };
    let mut paragraphs: Vec<String> = Vec::new();
    for block in blocks.iter().filter(is_reasoning) {
        let is_bold_label = block.label.as_ref().is_some_and(|label| label.is_emphasised);
        let text = if is_bold_label { block.rest() } else { &block.text };
        let paragraph = planproof_model::text::one_line(&text.replace("**", ""), REASONING_LIMIT);
        if paragraphs.iter().chain([&paragraph]).map(|text| text.chars().count()).sum::<usize>() > REASONING_LIMIT {
            break;
        }
        paragraphs.push(paragraph);
    }
    paragraphs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_read_from_a_command_or_a_label() {
        let cases = [
            ("```bash\ngit add a\ngit commit -m \"feat(a)!: it's new\"\n```", Some("feat(a)!: it's new")),
            ("- [ ] Run `git add . && git commit -am 'Add a' -m 'For b.'`", Some("Add a\n\nFor b.")),
            ("```sh\ngit commit -m \"$(cat <<'EOF'\nfix: a\n\nWhy.\nEOF\n)\"\n```", Some("fix: a\n\nWhy.")),
            ("```sh\ngit commit -m \"fix: a\n\nWhy.\"\ngit push\n```", Some("fix: a\n\nWhy.")),
            ("**Commit:** `docs: explain a`", Some("docs: explain a")),
            ("**Commit message:**\n```\nAdd a\n```", Some("Add a")),
            ("**Commit:**\n```\ngit commit -m 'Add a'\n```", Some("Add a")),
            ("**Commit:** once the tests pass", None),
            ("Then `git commit`.", None),
            ("`git commit -m one`, and later `git commit -m two`", None),
        ];
        for (text, expected) in cases {
            assert_eq!(commit_message(&format!("### Slice 1: A\n\n{text}\n")).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn reasoning_is_the_prose_and_not_the_steps() {
        let text = "### Slice 1: A\n\n> Agents: use a skill.\n\n**Goal:** Totals are **exact**.\n\nFloats drift,\nso use cents.\n\n\
                    **Tech stack:** Rust\n\n**Files:**\n- Modify: `a.rs`\n\nRun: `cargo test`\n\n#### Risks\n\nOld data.\n";
        assert_eq!(reasoning(text), ["Totals are exact.", "Floats drift, so use cents."]);
    }
}
