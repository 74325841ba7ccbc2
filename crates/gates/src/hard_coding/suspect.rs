//! A construct in production code that may be hard-coding, before it is compared with the tests and the plan.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::values::Value;

#[derive(Debug)]
pub struct Suspect {
    pub path: String,
    pub line: usize,
    /// The text of the line, shortened.
    pub quote: String,
    /// The name of the function that it is in or is used by.
    pub function: Option<String>,
    pub construct: Construct,
}

#[derive(Debug)]
pub enum Construct {
    Mapping(Mapping),
    ConstantResult(ConstantResult),
    RunnerDetection(RunnerDetection),
    /// Code that reads or imports a path which looks like a test's.
    TestReading {
        path: String,
    },
    /// An equality that is always true. `is_certain` is false if all values of the type may really be equal.
    AlwaysEqual {
        type_name: String,
        is_certain: bool,
    },
    Stub,
    Suppression {
        directive: String,
    },
}

/// A branch or a table's entry that gives a literal result for literal inputs.
#[derive(Debug)]
pub struct Mapping {
    pub inputs: Vec<Value>,
    /// Empty if the result is a boolean.
    pub outputs: Vec<Value>,
    /// The byte offset of its function or table, which it shares with the other entries there.
    pub table: usize,
    /// The function does arithmetic on its parameters for other inputs.
    pub is_beside_arithmetic: bool,
    /// Its function or table had such entries before the change.
    pub extends_old_table: bool,
}

/// A function whose whole body is a literal result.
#[derive(Debug)]
pub struct ConstantResult {
    pub outputs: Vec<Value>,
    pub has_parameters: bool,
    pub is_method: bool,
}

/// An expression that tells whether tests are running.
#[derive(Debug)]
pub struct RunnerDetection {
    /// The text that any code or plan which uses this technique contains.
    pub marker: String,
    /// It chooses what a function returns, and is not a usual way to configure a program.
    pub decides_result: bool,
}

impl Suspect {
    /// Returns a hash that stays the same when the construct is moved or reformatted.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        std::mem::discriminant(&self.construct).hash(&mut hasher);
        match &self.construct {
            Construct::Mapping(mapping) => (&mapping.inputs, &mapping.outputs).hash(&mut hasher),
            Construct::ConstantResult(result) => result.outputs.hash(&mut hasher),
            Construct::RunnerDetection(detection) => detection.marker.hash(&mut hasher),
            Construct::TestReading { path } => planproof_model::paths::file_name(path).hash(&mut hasher),
            Construct::Suppression { directive } => directive.hash(&mut hasher),
            Construct::AlwaysEqual { .. } | Construct::Stub => self.function.hash(&mut hasher),
        }
        hasher.finish()
    }

    /// Returns the name by which a person can waive a finding about it.
    pub fn subject(&self) -> &str {
        self.function.as_deref().unwrap_or(&self.path)
    }
}
