//! Judges tests by running them on mutants, which are deliberately broken versions of the code.
//!
//! - [`generate`] makes the mutants of a file.
//! - [`suites`] chooses the commands that judge them, and [`narrow`] limits a command to the [`related`] tests.
//! - [`trials`] runs one mutant at a time within the budget, on a [`trials::Host`].
//! - [`changed_code`] finds out whether the slice's commands notice its code.
//! - [`edited_tests`] finds out whether edited tests have lost anything, on the functions that [`subjects`] finds.
//!
//! Internal to planproof: this crate has no stable API.

pub mod changed_code;
pub mod edited_tests;
pub mod generate;
pub mod narrow;
pub mod related;
pub mod subjects;
pub mod suites;
pub mod trials;
