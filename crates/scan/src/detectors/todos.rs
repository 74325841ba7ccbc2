//! Detects TODO comments, and the open entries of TODO files. TODOs with the same text are one finding.

use planproof_markdown::inline;
use planproof_model::dead_end::{DeadEnd, DeadEndKind, Place};

use crate::layout::Role;
use crate::page::Page;
use crate::{Scan, Survey};

pub fn detect(survey: &Survey<'_>, scan: &mut Scan) {
    for file in &survey.files {
        for note in &file.todos {
            let marker = if note.is_fixme { "FIXME" } else { "TODO" };
            let text = if note.text.contains(char::is_alphanumeric) {
                note.text.clone()
            } else {
                format!("a note without words in {}", file.path)
            };
            let place = Place::new(&file.path, note.line, &format!("{marker}: {}", note.text));
            scan.found.push(DeadEnd { is_severe: note.is_fixme, ..todo(marker, &text, place) });
        }
    }
    for page in survey.with_role(Role::TodoList).map(Page::new) {
        let has_checkboxes = page.blocks.iter().any(|block| block.tick.is_some());
        // A page with many code blocks and no checkboxes documents something named "todo", and is not a task list.
        if !has_checkboxes && page.blocks.iter().filter(|block| block.is_code()).count() > 2 {
            continue;
        }
        for (index, block) in page.blocks.iter().enumerate().filter(|(_, block)| block.is_item()) {
            let mut outer = page.ancestors(index);
            let is_open = block
                .tick
                .map_or(!has_checkboxes && page.ancestors(index).all(|outer| !outer.is_item()), |tick| !tick.is_done);
            let is_in_finished_section = outer.any(|outer| {
                outer.tick.is_some_and(|tick| tick.is_done)
                    || (!outer.is_item()
                        && byte_pattern!(
                            r"^(done|completed?|finished|resolved|archived?|notes?|status|findings|summary)\b"
                        )
                        .is_match(&inline::words(&outer.text))
                        && block.tick.is_none())
            });
            if is_open
                && !is_in_finished_section
                && !inline::is_none(&block.text)
                && !block.text.starts_with("~~")
                && !block.text.contains('✅')
            {
                // A list after a label, such as "Options:", only adds detail to the task in the heading above.
                let is_detail =
                    !has_checkboxes && block.parent.is_some_and(|parent| page.blocks[parent].label.is_some());
                let heading = page.ancestors(index).find(|outer| is_detail && outer.level() > Some(2));
                let task = heading.unwrap_or(block);
                scan.found.push(todo("TODO", &inline::plain(&task.text), page.place(task, "")));
            }
        }
    }
}

fn todo(marker: &str, text: &str, place: Place) -> DeadEnd {
    let normalized = text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    DeadEnd {
        id: DeadEndKind::Todo.id(normalized.trim_end_matches(['.', '!'])),
        ..DeadEnd::new(DeadEndKind::Todo, text, format!("{marker}: {text}"), place)
    }
}
