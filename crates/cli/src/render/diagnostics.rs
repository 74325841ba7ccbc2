//! Renders the errors and warnings of `plan check`, each with its source line.

use planproof_plan::plan_check::{Diagnostic, PlanCheck};

use crate::page::{Page, Span, bad, bold, command, dim, good, plain, warn};

pub fn page(check: &PlanCheck) -> Page {
    let errors = check.errors.iter().map(|diagnostic| (diagnostic, "error", bad as fn(String) -> Span));
    let mut all: Vec<_> = errors
        .chain(check.warnings.iter().map(|diagnostic| (diagnostic, "warning", warn as fn(String) -> Span)))
        .collect();
    all.sort_by_key(|(diagnostic, ..)| diagnostic.line);
    let mut page = Page::default();
    for (diagnostic, level, style) in all {
        page.line([style(format!("{level}: ")), bold(&diagnostic.message)]);
        excerpt(&mut page, &check.plan, diagnostic, style);
        page.gap();
    }
    let verdict = if check.errors.is_empty() { good("can be run") } else { bad("needs fixing") };
    page.line([plain(format!("{} ", check.plan)), verdict, plain(format!(": {}", check.tally()))]);
    if check.errors.is_empty()
        && let Some(strength) = check.strength
    {
        page.line([plain(format!("If each slice's commands fail before it is built, its proof will be {strength}"))]);
    }
    page
}

/// Appends the diagnostic's location, source line and hint in the style of rustc, with its subject underlined.
fn excerpt(page: &mut Page, plan: &str, diagnostic: &Diagnostic, style: fn(String) -> Span) {
    let margin = " ".repeat(diagnostic.line.to_string().len());
    let source = diagnostic.source.replace('\t', " ");
    let column = if diagnostic.subject.is_empty() {
        None
    } else {
        source.find(&diagnostic.subject).map(|at| source[..at].chars().count())
    };
    let place = column.map_or_else(String::new, |column| format!(":{}", column + 1));
    page.line([dim(format!("{margin}--> ")), plain(format!("{plan}:{}{place}", diagnostic.line))]);
    page.line([dim(format!("{} | ", diagnostic.line)), plain(&source)]);
    if let Some(column) = column {
        page.line([
            dim(format!("{margin} | ")),
            style(" ".repeat(column) + &"^".repeat(diagnostic.subject.chars().count())),
        ]);
    }
    page.line([command(format!("{margin} = hint: ")), plain(&diagnostic.hint)]);
}
