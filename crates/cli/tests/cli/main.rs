//! End-to-end tests of the real binary on real repositories. Only the agent, or the model behind it, is scripted.
#![cfg(test)]

mod afterwards;
mod approval;
mod backlog;
mod bad_input;
mod cheating;
mod committing;
mod conformance;
mod credentials;
mod cycles;
mod dashboard;
mod dialects;
mod docs;
#[cfg(feature = "fleet")]
mod fleet;
mod formats;
mod gates;
mod identity;
mod inside;
mod jobs;
mod landing;
mod limits;
mod mcp;
mod notifying;
mod people;
mod plan_check;
mod planning;
mod prompts;
mod pull_requests;
mod real_agents;
mod red;
mod retrying;
mod sandbox;
mod scanning;
mod scheduling;
mod serving;
mod setting_up;
mod support;
mod surviving;
mod terminal;
mod ticket_api;
mod tickets;
mod transactions;
mod verifying;
