//! The real binary, on real repositories. Only what an agent does, or the model behind it, is scripted.
#![cfg(test)]

mod afterwards;
mod approval;
mod backlog;
mod bad_input;
mod cheating;
mod committing;
mod dialects;
mod docs;
mod gates;
mod landing;
mod people;
mod plan_check;
mod prompts;
mod real_agents;
mod red;
mod retrying;
mod sandbox;
mod scanning;
mod setting_up;
mod support;
mod surviving;
mod terminal;
mod verifying;
