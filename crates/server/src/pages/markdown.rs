//! A plan as HTML. Nothing in it can load, run or hide anything: what would is shown as text.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// All the front matter that a backlog item's plan has, as a run reads it.
const OWN_MATTER: &str = "---\nstatus: planned\n---\n";

pub fn html(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let parser = Parser::new_ext(text.trim_start_matches(OWN_MATTER), options);
    let definitions: Vec<_> = parser.reference_definitions().iter().map(|(_, one)| one.span.clone()).collect();
    let mut addresses = Vec::new();
    let events = parser.map(|event| match event {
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
        // An alignment would be an inline style.
        Event::Start(Tag::Table(columns)) => Event::Start(Tag::Table(vec![Alignment::None; columns.len()])),
        Event::SoftBreak => Event::HardBreak,
        other => other,
    });
    let source = text.trim_start_matches(OWN_MATTER);
    let shown = |place: std::ops::Range<usize>| {
        [
            Event::Start(Tag::Paragraph),
            Event::Code(source.get(place).unwrap_or_default().into()),
            Event::End(TagEnd::Paragraph),
        ]
    };
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.chain(definitions.into_iter().flat_map(shown)));
    html
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_links_images_and_comments_stay_visible_text() {
        let page =
            html("<script>a</script>\n\n[b](javascript:c) ![d](//e) <i onclick=f>\n\n<!-- g -->\n\n[//]: # (h)\n");
        let expected = "<pre><code>&lt;script&gt;a&lt;/script&gt;\n</code></pre>\n<p>b (javascript:c) d (//e) &lt;i onclick=f&gt;</p>\n\
                        <pre><code>&lt;!-- g --&gt;\n</code></pre>\n<p><code>[//]: # (h)</code></p>\n";
        assert_eq!(page, expected);
    }
}
