//! The MCP tools and their arguments. None can approve, confirm, waive or land: only a person may do those.

use std::path::Path;

use planproof_backlog::{backlog, scan};
use planproof_model::backlog::Status;
use planproof_model::dead_end::DeadEndKind;
use planproof_plan::plan_check::PlanCheck;
use planproof_plan::{PlanFile, find_run};
use planproof_project::{Code, Error, Invocation, Result};
use planproof_run::drivers::interactive::{self, Options};
use planproof_run::views::report::RunReport;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, to_value};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Scan {
    /// Only findings of these kinds, such as missing-script or todo.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    kinds: Vec<DeadEndKind>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Backlog {
    /// The id of one item to show, with its history.
    id: Option<String>,
    /// Only items with this status, such as ready-to-plan.
    status: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Plan {
    /// The path of a markdown plan, or a backlog item's id.
    plan: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Next {
    /// The path of a markdown plan, or a backlog item's id.
    plan: String,
    /// The user's advice; a blocked slice is retried with it.
    hint: Option<String>,
    /// The seconds after which to return `working` instead of the result. Default: 45.
    #[expect(dead_code, reason = "the server reads it")]
    wait: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Submit {
    /// The same plan that was passed to `next`.
    plan: String,
    /// The `action` that `next` returned.
    action: Option<u32>,
    /// The agent's whole reply. An auditor's reply must contain its JSON report.
    #[serde(default)]
    reply: String,
    /// The seconds after which to return `working` instead of the result. Default: 45.
    #[expect(dead_code, reason = "the server reads it")]
    wait: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Target {
    /// A plan or a run's id. By default, the latest run.
    plan: Option<String>,
}

pub fn all() -> Vec<Tool> {
    vec![
        tool::<Scan>("scan", true, "Find the repository's dead ends, each with file:line evidence."),
        tool::<Backlog>("backlog", true, "List the backlog's items, highest priority first, or show one."),
        tool::<Plan>("plan_check", true, "Find what would go wrong in a run of a plan, line by line."),
        tool::<Next>(
            "next",
            false,
            "Get a plan's next step: follow its `prompt` in the folder `tree`, then call submit. Give an auditor's step to a fresh subagent. A result with a `status` means that the run has ended, or waits for the user. After a result with `working`, call next again.",
        ),
        tool::<Submit>(
            "submit",
            false,
            "Submit the step that next returned. planproof runs the checks, which may take long. Then call next again.",
        ),
        tool::<Target>("status", true, "Show a run's status."),
    ]
}

/// Returns whether the tool runs checks, which can take longer than a client waits for a call.
pub fn drives_a_run(name: &str) -> bool {
    ["next", "submit"].contains(&name)
}

fn tool<Input: JsonSchema + 'static>(name: &'static str, is_read_only: bool, description: &'static str) -> Tool {
    Tool::new(name, description, JsonObject::new())
        .with_input_schema::<Input>()
        .with_annotations(ToolAnnotations::new().read_only(is_read_only))
}

/// Calls the named tool. Returns the JSON that the command of the same name prints with `--json`.
pub fn call(invocation: &Invocation<'_>, name: &str, arguments: JsonObject) -> Result<Value> {
    let project = invocation.project;
    Ok(match name {
        "scan" => to_value(scan::scan(project, &parse_arguments::<Scan>(arguments)?.kinds, None)?),
        "backlog" => match parse_arguments(arguments)? {
            Backlog { id: Some(id), .. } => to_value(backlog::show(project, &id)?),
            Backlog { status, .. } => {
                let parse_status = |name: String| {
                    Status::of(&name).ok_or_else(|| usage_error(&format!("the statuses are {}", Status::names())))
                };
                to_value(backlog::list(project, status.map(parse_status).transpose()?.as_slice())?)
            }
        },
        "plan_check" => to_value(PlanCheck::new(
            project,
            &PlanFile::read(project, Path::new(&parse_arguments::<Plan>(arguments)?.plan))?,
        )?),
        "next" => {
            let Next { plan, hint, .. } = parse_arguments(arguments)?;
            to_value(interactive::next(
                invocation,
                Path::new(&plan),
                Options { hint: hint.as_deref(), ..Options::default() },
            )?)
        }
        "submit" => {
            let Submit { plan, action, reply, .. } = parse_arguments(arguments)?;
            to_value(interactive::submit(invocation, &plan, action, &reply)?)
        }
        "status" => to_value(RunReport::new(
            project,
            &find_run(project, parse_arguments::<Target>(arguments)?.plan.as_deref())?.run,
        )),
        _ => return Err(usage_error(&format!("there is no tool named {name}"))),
    }?)
}

fn parse_arguments<Input: DeserializeOwned>(arguments: JsonObject) -> Result<Input> {
    serde_json::from_value(arguments.into()).map_err(|error| usage_error(&error.to_string()))
}

fn usage_error(message: &str) -> Error {
    Error::input(Code::Usage, message).hint("see the list of tools, and their schemas")
}
