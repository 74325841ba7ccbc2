//! The run machine, driven with made-up outcomes.
#![cfg(test)]

mod properties;
mod resuming;
mod rules;
mod world;
