//! The embedded templates. By their names, they escape all that they are given.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use planproof_format::page::harmless;
use planproof_format::units;
use planproof_model::text::{count, head};
use serde_json::Value;

use crate::app::App;
use crate::guard::Access;
use crate::refusal::Refusal;

macro_rules! embedded {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../templates/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embedded![
    "frame.html",
    "parts.html",
    "home.html",
    "backlog.html",
    "ticket.html",
    "plan.html",
    "runs.html",
    "run.html",
    "proof.html",
    "report.html",
    "sign-in.html",
    "refusal.html"
];
const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub struct Templates(Environment<'static>);

impl Templates {
    pub fn new() -> Self {
        let mut all = Environment::new();
        all.set_undefined_behavior(UndefinedBehavior::Strict);
        all.set_loader(|name| Ok(FILES.iter().find(|(own, _)| *own == name).map(|(_, text)| (*text).to_owned())));
        all.add_filter("segment", |text: &str| utf8_percent_encode(text, IN_SEGMENT).to_string());
        all.add_filter("counted", count);
        all.add_filter("duration", units::duration);
        all.add_filter("dollars", units::dollars);
        all.add_filter("short", |id: &str| head(id, 10).to_owned());
        all.add_filter("when", |at: &str| {
            at.parse().map(|at| units::local_time(at, "%b %-d, %H:%M")).unwrap_or_default()
        });
        all.add_filter("decoded", crate::api::metadata::text);
        all.add_filter("spans", spans);
        Self(all)
    }

    pub fn page(&self, app: &App, access: Access, name: &str, mut values: Value) -> Response {
        planproof_secrets::redact_value(&mut values);
        let project =
            app.project.root.file_name().filter(|_| access == Access::Full).unwrap_or_default().to_string_lossy();
        values["site"] = serde_json::json!({"project": project, "page": name,  "has_key": app.guard.has_key()});
        match self.0.get_template(name).and_then(|template| template.render(Serde(&values))) {
            // On the whole page, so that no text on it can reorder its letters.
            Ok(html) => Html(html.lines().map(harmless).collect::<Vec<_>>().join("\n")).into_response(),
            Err(error) => {
                Refusal::new(StatusCode::SERVICE_UNAVAILABLE, format!("the page cannot be made: {error}"), "")
                    .into_response()
            }
        }
    }
}

/// The text cut at its backticks, so that every second part is code. One that is left open makes none.
fn spans(text: &str) -> Vec<String> {
    if text.matches('`').count() % 2 == 1 {
        vec![text.to_owned()]
    } else {
        text.split('`').map(str::to_owned).collect()
    }
}
