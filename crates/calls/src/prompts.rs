//! Prompt templates: the built-in ones, and a project's own.

mod brief;
mod context;
mod guidance;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use planproof_model::Role;
use planproof_model::files::PROMPTS_FOLDER;
use planproof_model::text::{code_span, fenced};
use planproof_project::files::read_text;
use planproof_project::{Code, Error, Project, Result, home, nearest};

pub use self::brief::Brief;
pub use self::context::Context;
pub use self::guidance::{Guidance, guidance, shared_guidance};

/// The file name and source of each built-in template.
pub const TEMPLATES: [(&str, &str); 11] = [
    ("builder.md", include_str!("../prompts/builder.md")),
    ("fixer.md", include_str!("../prompts/fixer.md")),
    ("auditor.md", include_str!("../prompts/auditor.md")),
    ("tester.md", include_str!("../prompts/tester.md")),
    ("triager.md", include_str!("../prompts/triager.md")),
    ("researcher.md", include_str!("../prompts/researcher.md")),
    ("planner.md", include_str!("../prompts/planner.md")),
    ("request.md", include_str!("../prompts/request.md")),
    ("background.md", include_str!("../prompts/background.md")),
    ("slice.md", include_str!("../prompts/slice.md")),
    ("rules.md", include_str!("../prompts/rules.md")),
];

/// The loaded templates, with the project's overrides applied.
pub struct Prompts {
    templates: Environment<'static>,
    overrides: String,
}

impl Prompts {
    /// Loads the templates and test-renders any overrides, so that a mistake in one is found before an agent call.
    pub fn load(project: &Project) -> Result<Self> {
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build();
        templates.set_syntax(syntax.map_err(template_error)?);
        templates.add_filter("fenced", |text: &str, language: Option<&str>| fenced(text, language.unwrap_or("text")));
        templates.add_filter("code", |text: &str| code_span(text));
        for (name, source) in TEMPLATES {
            templates.add_template(name, source).map_err(template_error)?;
            // An override can include the original under this name, and so need not copy it.
            templates.add_template_owned(format!("default/{name}"), source).map_err(template_error)?;
        }
        let mut overrides = String::new();
        for file in home::children(&project.rules_top.join(project.dir.as_str()).join(PROMPTS_FOLDER)) {
            let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let shown = format!("{PROMPTS_FOLDER}/{name}");
            let known = TEMPLATES.map(|(name, _)| name);
            if let Some(suggestion) =
                nearest(&name, known).filter(|suggestion| *suggestion != name && !name.starts_with(suggestion))
            {
                return Err(Error::input(Code::Prompt, format!("{shown} replaces no template"))
                    .hint(format!("did you mean {suggestion}?")));
            }
            if known.contains(&name.as_str()) {
                let source = read_text(&file, &shown, 1 << 20, Code::Prompt)?;
                overrides.extend([&name, &source].map(String::as_str));
                templates.add_template_owned(name, source).map_err(template_error)?;
            }
        }
        let prompts = Self { templates, overrides };
        if !prompts.overrides.is_empty() {
            for role in [Role::Builder, Role::Fixer, Role::Auditor, Role::Tester] {
                prompts.render(role, &Context::default())?;
                prompts.render(role, &Context::sample())?;
            }
            prompts.render(
                Role::Triager,
                &serde_json::json!({"role": "triager", "criteria": [], "items": [], "others": []}),
            )?;
            for role in [Role::Researcher, Role::Planner] {
                prompts.render(role, &Brief::default())?;
            }
        }
        Ok(prompts)
    }

    /// Returns the names and sources of the project's own templates, concatenated. It is empty if there are none.
    pub fn overrides(&self) -> &str {
        &self.overrides
    }

    pub fn render(&self, role: Role, context: &impl serde::Serialize) -> Result<String> {
        self.templates
            .get_template(&format!("{role}.md"))
            .and_then(|template| template.render(Serde(context)))
            .map_err(template_error)
    }
}

/// Converts a template error into an error that names the template's file and line.
#[expect(clippy::needless_pass_by_value, reason = "it is given to map_err")]
fn template_error(error: minijinja::Error) -> Error {
    // For an included template, the cause is the innermost error.
    let chain = std::iter::successors(Some(&error), |outer| std::error::Error::source(*outer)?.downcast_ref());
    let error = chain.last().unwrap_or(&error);
    let place = format!("{PROMPTS_FOLDER}/{}:{}", error.name().unwrap_or_default(), error.line().unwrap_or(1));
    let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
    Error::input(Code::Prompt, format!("{place}: {}{detail}", error.kind()))
        .hint("fix the template, or delete it to get the built-in one; docs/reference/prompts.md lists the variables")
}
