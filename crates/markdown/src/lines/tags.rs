//! Translates XML-style plans, such as `<task><name>…</name><verify>…</verify></task>`, into headings and labels.

use super::Line;

pub fn opens_task(line: &Line<'_>) -> bool {
    line.indent < 4 && line.text.starts_with("<task") && pattern!(r"^<task( [^<>]*)?>$").is_match(&line.text)
}

/// Replaces the `text` of each tag line with equivalent markdown, from the first task on. `raw` is unchanged.
pub fn rewrite(lines: &mut [Line<'_>]) {
    let Some(first) = lines.iter().position(opens_task).filter(|first| is_outside_fences(&lines[..*first])) else {
        return;
    };
    let mut is_code = false;
    for at in first..lines.len() {
        is_code ^= lines[at].text.starts_with("```");
        let tag_line = pattern!(r"^<(/?)([a-z_-]+)( [^<>]*)?>(.*?)(</[a-z_-]+>)*$");
        let tagged = if is_code { None } else { tag_line.captures(&lines[at].text) };
        let text = tagged.map(|tag| match (&tag[1], &tag[2], tag[4].replace("&amp;", "&").replace("&gt;", ">")) {
            ("", "task", _) => {
                let name = lines[at + 1..]
                    .iter()
                    .take(8)
                    .take_while(|line| !opens_task(line))
                    .find_map(|line| line.text.strip_prefix("<name>")?.strip_suffix("</name>"));
                let by_hand = if lines[at].text.contains("checkpoint") { " (manual)" } else { "" };
                format!("### {}{by_hand}", name.unwrap_or("Task N: Checkpoint"))
            }
            ("/", "tasks", _) => "## Notes".to_owned(),
            ("", "verification" | "success_criteria" | "output", _) => format!("## {}", tag[2].replace('_', " ")),
            ("", "automated", rest) if !rest.is_empty() => format!("**Verify:** {rest}"),
            ("", "done", rest) => format!("**Done when:** {rest}"),
            ("", name, rest) if !["name", "automated"].contains(&name) => {
                format!("**{}:** {rest}", name.replace('_', " "))
            }
            _ => String::new(),
        });
        if let Some(text) = text {
            lines[at].text = text.trim_end().to_owned().into();
        }
        // The indentation of tags must not be read as list nesting.
        lines[at].indent = if is_code { lines[at].indent } else { 0 };
    }
}

fn is_outside_fences(above: &[Line<'_>]) -> bool {
    above.iter().filter(|line| line.text.starts_with("```")).count() % 2 == 0
}
