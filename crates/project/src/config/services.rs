//! The `[services]` tables.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{InvalidValue, Time};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Service {
    /// The command that runs the service in the foreground, on the port `$PORT`. Checks and the plan's commands get that
    /// port as `$PLANPROOF_PORT_NAME`, and as `$PORT` too if there is only one service.
    pub command: String,
    /// A command that is repeated until it exits with 0, such as `curl -fs localhost:$PORT`.
    pub ready: String,
    /// How long the service may take to get ready. Default: "60s".
    timeout: Option<Time>,
    /// Start the service only for commands that contain one of these texts. Default: for all commands.
    only_for: Option<Vec<String>>,
}

impl Service {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Time::minutes(1)).0
    }

    pub fn is_for(&self, command: &str) -> bool {
        self.only_for.as_ref().is_none_or(|texts| texts.iter().any(|text| command.contains(text)))
    }

    /// Returns the name of the variable that holds the port of the service `name`.
    pub fn port_variable(name: &str) -> String {
        format!("PLANPROOF_PORT_{}", name.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
    }
}

pub(super) fn first_invalid_value(services: &BTreeMap<String, Service>) -> Option<InvalidValue> {
    let mut variables = BTreeMap::new();
    services.iter().find_map(|(name, service)| {
        let message = if service.command.trim().is_empty() || service.ready.trim().is_empty() {
            format!("the service {name} has an empty `command` or `ready`")
        } else {
            let other = variables.insert(Service::port_variable(name), name)?;
            format!("the services {other} and {name} would share the variable {}", Service::port_variable(name))
        };
        Some(InvalidValue { key: "[services", message })
    })
}
