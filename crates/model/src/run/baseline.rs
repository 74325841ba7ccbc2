//! Exceptions for a check that is broken on the base commit: the run continues if the plan will fix the check.

use super::Run;
use crate::approval::mentions;
use crate::files::is_test;
use crate::{CheckRun, FileAction, Slice, TestReport};

impl Run {
    /// Returns whether the check left build output when it first ran. A warm tree already has that output.
    pub fn is_known_to_build(&self, command: &str) -> bool {
        self.slices.iter().any(|state| CheckRun::find(state.before(), command).is_some_and(|run| run.builds))
    }

    /// Returns whether an unfinished slice appears to fix this broken suite.
    ///
    /// It does if it names the suite or a failing test, or if it creates the first tests.
    pub fn will_fix_suite(&self, suite: &CheckRun, project_has_tests: bool) -> bool {
        let failing = suite.tests.iter().flat_map(|report| &report.failing);
        let failing = failing.filter_map(|name| TestReport::bare_name(name).split(' ').next());
        let names: Vec<_> = failing.chain([suite.command.as_str()]).collect();
        self.unfinished_slices().any(|slice| {
            let creates_tests = slice.files.iter().any(|file| file.action == FileAction::Create && is_test(&file.path));
            names.iter().any(|name| !name.is_empty() && slice.text.contains(name))
                || (suite.tests.is_none() && creates_tests && !project_has_tests)
        })
    }

    /// Returns whether the command names a file that an unfinished slice creates.
    pub fn will_create_file_of(&self, command: &str) -> bool {
        let mut files = self.unfinished_slices().flat_map(|slice| &slice.files);
        files.any(|file| file.action == FileAction::Create && mentions(command, &file.path))
    }

    /// Returns whether an unfinished slice builds a service: it names the service or its command, or creates its file.
    pub fn will_build_service(&self, name: &str, command: &str) -> bool {
        let names = |slice: &Slice| slice.text.contains(&format!("services.{name}")) || slice.text.contains(command);
        self.will_create_file_of(command) || self.unfinished_slices().any(names)
    }

    fn unfinished_slices(&self) -> impl Iterator<Item = &Slice> {
        self.slices.iter().filter(|state| !state.is_done()).map(|state| &state.slice)
    }
}
