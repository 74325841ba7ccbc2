//! Renders what waits for a person.

use planproof_model::text::one_line;
use planproof_pipeline::inbox::Need;

use crate::page::{Page, bold, command, plain};

pub fn page(needs: &[Need]) -> Page {
    let mut page = if needs.is_empty() { Page::of([plain("Nothing is waiting for you.")]) } else { Page::default() };
    for need in needs {
        let slice = need.slice.as_ref().map(|slice| format!(", slice {slice}")).unwrap_or_default();
        page.line([bold(format!("{}{slice}", one_line(&need.title, 100)))]);
        page.line([plain(format!("  {}", need.why))]);
        page.line([plain("  "), command(&need.command)]);
    }
    page
}
