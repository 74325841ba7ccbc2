//! The embedded templates. Their `.html` names turn on minijinja's automatic HTML escaping.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use planproof_format::page::replace_control_chars;
use planproof_format::units;
use planproof_model::text::{count, head};
use serde_json::Value;

use crate::app::App;
use crate::error::ApiError;
use crate::guard::Access;

macro_rules! embedded {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../templates/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embedded![
    "frame.html",
    "parts.html",
    "needs.html",
    "review.html",
    "landing.html",
    "file.html",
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
/// The characters to percent-encode in a URL path segment.
const ESCAPED_IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub struct Templates(Environment<'static>);

impl Templates {
    pub fn new() -> Self {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_loader(|name| {
            Ok(FILES.iter().find(|(file_name, _)| *file_name == name).map(|(_, text)| (*text).to_owned()))
        });
        environment.add_filter("segment", |text: &str| utf8_percent_encode(text, ESCAPED_IN_SEGMENT).to_string());
        environment.add_filter("counted", count);
        environment.add_filter("duration", units::duration);
        environment.add_filter("dollars", units::dollars);
        environment.add_filter("short", |id: &str| head(id, 10).to_owned());
        environment.add_filter("when", |at: &str| at.parse().map(format_time).unwrap_or_default());
        environment.add_filter("decoded", crate::api::metadata::decode_text);
        environment.add_filter("spans", split_code_spans);
        Self(environment)
    }

    /// Renders the named template with `values`, after redacting them. The project's name is shown only with full
    /// access.
    pub fn page(&self, app: &App, access: Access, name: &str, mut values: Value) -> Response {
        planproof_secrets::redact_value(&mut values);
        let project = if access == Access::Full { app.project.root.file_name() } else { None };
        let project = project.unwrap_or_default().to_string_lossy();
        values["site"] = serde_json::json!({"project": project, "page": name,  "has_key": app.guard.has_key()});
        match self.0.get_template(name).and_then(|template| template.render(Serde(&values))) {
            // Apply this to the whole page, so that no text can reorder itself with bidirectional controls.
            Ok(html) => Html(html.lines().map(replace_control_chars).collect::<Vec<_>>().join("\n")).into_response(),
            Err(error) => {
                ApiError::new(StatusCode::SERVICE_UNAVAILABLE, format!("the page cannot be rendered: {error}"), "")
                    .into_response()
            }
        }
    }
}

/// Names the year only if it is not this one.
fn format_time(at: jiff::Timestamp) -> String {
    let is_this_year = units::local_time(at, "%Y") == units::local_time(jiff::Timestamp::now(), "%Y");
    units::local_time(at, if is_this_year { "%b %-d, %H:%M" } else { "%b %-d, %Y" })
}

/// Splits `text` at backticks, so that every second part is code. Text with an unmatched backtick is not split.
fn split_code_spans(text: &str) -> Vec<String> {
    if text.matches('`').count() % 2 == 1 {
        vec![text.to_owned()]
    } else {
        text.split('`').map(str::to_owned).collect()
    }
}
