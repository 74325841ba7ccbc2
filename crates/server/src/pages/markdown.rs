//! Renders a plan's markdown as safe HTML. Anything that could load, run or hide content is shown as plain text.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// The whole front matter of a backlog item's plan, as a run reads it. It is not shown.
const GENERATED_FRONT_MATTER: &str = "---\nstatus: planned\n---\n";

/// Returns redacted HTML for `text`. Lines that markdown would hide are listed first, because agents still read them.
pub fn html(text: &str) -> String {
    let text = planproof_secrets::redact(text.trim_start_matches('\u{feff}')).replace("\r\n", "\n");
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let source = text.trim_start_matches(GENERATED_FRONT_MATTER);
    let mut addresses = Vec::new();
    let events = Parser::new_ext(source, options).map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock | Tag::MetadataBlock(_)) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
        Event::End(TagEnd::HtmlBlock | TagEnd::MetadataBlock(_)) => Event::End(TagEnd::CodeBlock),
        Event::Start(Tag::Link { dest_url, title, .. } | Tag::Image { dest_url, title, .. }) => {
            addresses.push(format!("{dest_url} {title}"));
            Event::Text("".into())
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            Event::Text(format!(" ({})", addresses.pop().unwrap_or_default().trim()).into())
        }
        // Alignment would be an inline style, which the content security policy forbids.
        Event::Start(Tag::Table(columns)) => Event::Start(Tag::Table(vec![Alignment::None; columns.len()])),
        Event::SoftBreak => Event::HardBreak,
        other => other,
    });
    let dropped = hidden_lines(source, options);
    let note = [
        Event::Html(
            "<p class=\"notice wary\">Markdown does not show these lines in full, but agents read them:</p><pre>"
                .into(),
        ),
        Event::Text(dropped.join("\n").into()),
        Event::Html("</pre>".into()),
    ];
    let mut html = String::new();
    let note = if dropped.is_empty() { None } else { Some(note) };
    pulldown_cmark::html::push_html(&mut html, note.into_iter().flatten().chain(events));
    html
}

/// Returns the lines with letters that rendering would drop: link definitions, extra table cells, and words after a
/// code fence.
fn hidden_lines(source: &str, options: Options) -> Vec<&str> {
    let mut is_shown = vec![false; source.len()];
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        if !matches!(event, Event::Start(_) | Event::End(_))
            || matches!(event, Event::Start(Tag::Link { .. } | Tag::Image { .. }))
        {
            is_shown[range].fill(true);
        }
    }
    let is_fence_with_language = |line: &str| {
        let name = line.trim().trim_start_matches(['`', '~']);
        line.trim().len() >= name.len() + 3 && name.len() <= 20 && !name.trim().contains(' ')
    };
    let starts =
        source.split_inclusive('\n').scan(0, |next, line| Some((std::mem::replace(next, *next + line.len()), line)));
    let has_hidden_text = |(start, line): &(usize, &str)| {
        line.char_indices().any(|(at, c)| c.is_alphabetic() && !is_shown[start + at]) && !is_fence_with_language(line)
    };
    starts.filter(has_hidden_text).map(|(_, line)| line.trim_end()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_links_images_and_comments_stay_visible_text() {
        let page = html("<script>a</script>\n\n[b](javascript:c) ![d](//e) <i onclick=f>\n\n<!-- g -->\n");
        let expected = "<pre><code>&lt;script&gt;a&lt;/script&gt;\n</code></pre>\n<p>b (javascript:c) d (//e) &lt;i onclick=f&gt;</p>\n\
                        <pre><code>&lt;!-- g --&gt;\n</code></pre>\n";
        assert_eq!(page, expected);
    }

    #[test]
    fn lines_hidden_by_markdown_are_listed_first() {
        let hidden = ["[//]: # (a)", "[//]: # (b)", "| c | d |", "```sh and e"];
        let plan = format!(
            "- [x] [Seen](f)\n\n```sh\nx\n```\n\n{}\n{}\n\n| g |\n|---|\n{}\n\n{}\n```\n",
            hidden[0], hidden[1], hidden[2], hidden[3]
        );
        assert!(html(&plan).contains(&format!("<pre>{}</pre>", hidden.join("\n"))), "{}", html(&plan));
    }
}
