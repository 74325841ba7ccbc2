//! The findings of `plan check`, each with its line.

use planproof_plan::plan_check::{Diagnostic, PlanCheck};

use crate::page::{Page, Span, bad, bold, command, dim, good, plain, wary};

pub fn page(check: &PlanCheck) -> Page {
    let errors = check.errors.iter().map(|one| (one, "error", bad as fn(String) -> Span));
    let mut all: Vec<_> =
        errors.chain(check.warnings.iter().map(|one| (one, "warning", wary as fn(String) -> Span))).collect();
    all.sort_by_key(|(one, ..)| one.line);
    let mut page = Page::default();
    for (one, level, style) in all {
        page.line([style(format!("{level}: ")), bold(&one.message)]);
        excerpt(&mut page, &check.plan, one, style);
        page.gap();
    }
    let verdict = if check.errors.is_empty() { good("can be run") } else { bad("needs fixing") };
    page.line([plain(format!("{} ", check.plan)), verdict, plain(format!(": {}", check.tally()))]);
    if let Some(strength) = check.strength.filter(|_| check.errors.is_empty()) {
        page.line([plain(format!("Its proof would be {strength}"))]);
    }
    page
}

fn excerpt(page: &mut Page, plan: &str, one: &Diagnostic, style: fn(String) -> Span) {
    let (margin, source) = (" ".repeat(one.line.to_string().len()), one.source.replace('\t', " "));
    let column = source.find(&one.subject).filter(|_| !one.subject.is_empty()).map(|at| source[..at].chars().count());
    let place = column.map_or_else(String::new, |column| format!(":{}", column + 1));
    page.line([dim(format!("{margin}--> ")), plain(format!("{plan}:{}{place}", one.line))]);
    page.line([dim(format!("{} | ", one.line)), plain(&source)]);
    if let Some(column) = column {
        page.line([dim(format!("{margin} | ")), style(" ".repeat(column) + &"^".repeat(one.subject.chars().count()))]);
    }
    page.line([command(format!("{margin} = hint: ")), plain(&one.hint)]);
}
