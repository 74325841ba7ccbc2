//! Starts the project's services for one command, and stops them afterwards.
//!
//! Each command gets new ones. So a service always runs the tree's current files, including a mutant.

use std::net::{Ipv4Addr, TcpListener};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use planproof_exec::{Cancel, Cmd, End, Supervision};
use planproof_gates::output::Transcript;
use planproof_model::CheckRun;
use planproof_project::config::Service;
use planproof_project::{Error, Result};
use planproof_secrets::redact;

use super::{Access, Shell};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A service that did not get ready.
#[derive(Debug)]
pub struct ServiceFailure {
    pub name: String,
    /// What happened, followed by the service's output.
    pub message: String,
    /// It was still running at its time limit.
    pub timed_out: bool,
}

/// A service with the port that it is to listen on.
struct Bound<'a> {
    name: &'a str,
    service: &'a Service,
    port: u16,
}

/// Stops the services when it is dropped, so that their threads end whatever happens.
struct StopOnDrop(Cancel);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.request();
    }
}

impl Shell<'_> {
    /// Runs a command of the plan or the project while its services run.
    ///
    /// If one does not get ready, the command still runs, since it may not need it. A failure then names the service.
    pub(super) fn execute_with_services(&self, command: &str, timeout: Duration) -> Result<CheckRun> {
        let started = Instant::now();
        let services = self.lease.project.config.services.iter().filter(|(_, service)| service.is_for(command));
        let services = with_free_ports(services)?;
        let cmd = with_ports(self.lease.user_command(command), &services);
        if services.is_empty() {
            return self.execute_within(command, &cmd, timeout);
        }
        let (mut run, failures) = self.while_running(&services, || self.execute_within(command, &cmd, timeout))?;
        run.millis = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        if !run.passed() && !failures.is_empty() {
            run.lacked_service = true;
            run.output.extend(failures.iter().flat_map(|failure| ["\n\n", &failure.message]));
        }
        Ok(run)
    }

    /// Starts and stops all services. Returns those that did not get ready.
    pub fn try_services(&self) -> Result<Vec<ServiceFailure>> {
        let services = with_free_ports(self.lease.project.config.services.iter())?;
        if services.is_empty() {
            return Ok(Vec::new());
        }
        let _lock = self.lock_checks()?;
        let ((), failures) = self.while_running(&services, || Ok(()))?;
        if self.is_trusted {
            self.lease.learn_by_products()?;
        }
        self.lease.tree.undo(&self.lease.tree.dirty_files()?)?;
        Ok(failures)
    }

    fn while_running<T>(
        &self,
        services: &[Bound<'_>],
        work: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Vec<ServiceFailure>)> {
        let confined = |bound: &Bound<'_>, command: &str| {
            let cmd = with_ports(self.lease.user_command(command), services).env("PORT", bound.port.to_string());
            self.lease.confine(cmd.env("CI", "true"), Access::WriteTree, &[])
        };
        thread::scope(|scope| {
            let stop = StopOnDrop(Cancel::default());
            let mut threads = Vec::new();
            for bound in services {
                let cmd = confined(bound, &bound.service.command)?;
                let cancel = stop.0.clone();
                let run_service = move || supervise(&cmd, Duration::MAX, &cancel);
                threads.push(thread::Builder::new().spawn_scoped(scope, run_service)?);
            }
            let mut is_ready = Vec::new();
            for (bound, thread) in services.iter().zip(&threads) {
                is_ready.push(self.wait_until_ready(bound, &confined(bound, &bound.service.ready)?, thread)?);
            }
            let result = work()?;
            drop(stop);
            let mut failures = Vec::new();
            for ((bound, thread), is_ready) in services.iter().zip(threads).zip(is_ready) {
                let (end, output) = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                if !is_ready {
                    failures.push(ServiceFailure::new(bound, end, &output));
                }
            }
            Ok((result, failures))
        })
    }

    /// Repeats the `ready` command until it passes, the service ends, or its time is up.
    fn wait_until_ready<T>(&self, bound: &Bound<'_>, ready: &Cmd, service: &ScopedJoinHandle<'_, T>) -> Result<bool> {
        self.observer.activity(&format!("waiting for the service {}", bound.name));
        let started = Instant::now();
        while let Some(left) = bound.service.timeout().checked_sub(started.elapsed()) {
            match supervise(ready, left, self.cancel)?.0 {
                End::Cancelled => return Err(Error::interrupted()),
                _ if self.cancel.is_requested() => return Err(Error::interrupted()),
                _ if service.is_finished() => break,
                End::Exited(0) => return Ok(true),
                _ => thread::sleep(POLL_INTERVAL),
            }
        }
        Ok(false)
    }
}

impl ServiceFailure {
    fn new(Bound { name, service, .. }: &Bound<'_>, end: End, output: &str) -> Self {
        let timed_out = end == End::Cancelled;
        let what = if timed_out {
            format!("was not ready within {}s: `{}` never passed", service.timeout().as_secs(), service.ready)
        } else {
            format!("{end} before it was ready")
        };
        let message = redact(&format!("the service {name} {what}\n{output}")).trim_end().to_owned();
        Self { name: (*name).to_owned(), message, timed_out }
    }
}

/// Runs the command to its end. Returns how it ended, and the end of its output.
fn supervise(cmd: &Cmd, timeout: Duration, cancel: &Cancel) -> std::io::Result<(End, String)> {
    let mut transcript = Transcript::default();
    let finished =
        cmd.supervise(Supervision { timeout, cancel, input: None, merge_output: true }, &mut |_, bytes| {
            transcript.push(bytes);
            true
        })?;
    Ok((finished.end, transcript.finish(false).1))
}

fn with_free_ports<'a>(services: impl Iterator<Item = (&'a String, &'a Service)>) -> Result<Vec<Bound<'a>>> {
    let mut bound = Vec::new();
    // Each port stays taken until all are chosen, so that no two are the same.
    let mut listeners = Vec::new();
    for (name, service) in services {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        bound.push(Bound { name, service, port: listener.local_addr()?.port() });
        listeners.push(listener);
    }
    Ok(bound)
}

fn with_ports(cmd: Cmd, services: &[Bound<'_>]) -> Cmd {
    let cmd = if let [only] = services { cmd.env("PORT", only.port.to_string()) } else { cmd };
    services.iter().fold(cmd, |cmd, bound| cmd.env(&Service::port_variable(bound.name), bound.port.to_string()))
}
