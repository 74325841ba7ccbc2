//! Tells a service that the machine cannot start from one that an attempt has broken.

use planproof_project::{Code, Error, Result};
use planproof_workspace::trees::{ServiceFailure, Shell};

use super::ActionContext;

impl ActionContext<'_> {
    /// Tries the services on the proven code in `shell`. Returns one that fails, unless the plan is still to build it.
    pub(super) fn broken_service(&self, shell: &Shell<'_>) -> Result<Option<ServiceFailure>> {
        if self.performer.accepts_broken_checks {
            return Ok(None);
        }
        let is_planned = |name: &String| {
            self.project
                .config
                .services
                .get(name)
                .is_some_and(|service| self.run.will_build_service(name, &service.command))
        };
        if self.project.config.services.keys().all(is_planned) {
            return Ok(None);
        }
        Ok(shell.try_services()?.into_iter().find(|failure| !is_planned(&failure.name)))
    }
}

pub(super) fn service_error(ServiceFailure { name, message, .. }: &ServiceFailure) -> Error {
    Error::environment(Code::Service, format!("before any change, {message}")).hint(format!(
        "fix `command`, `ready` or `timeout` under [services.{name}]; if the plan is to build the service, \
         name services.{name} in a slice, or run with --accept-broken-checks"
    ))
}
