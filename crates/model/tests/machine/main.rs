//! The run machine, driven with made-up outcomes.
#![cfg(test)]

mod fixtures;
mod properties;
mod resuming;
mod rules;
