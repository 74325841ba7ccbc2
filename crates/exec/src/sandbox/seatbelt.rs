//! The sandbox on macOS. `sandbox-exec` applies a Seatbelt profile, and then runs the program in its own place.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use super::{Confinement, Rules};
use crate::Cmd;

pub const SANDBOX_NAME: &str = "Seatbelt";

/// Not searched on `PATH`, which begins with folders that an agent can write.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Returns whether the system has the sandbox. It may still not work, as inside another sandbox.
pub fn has_sandbox() -> bool {
    Path::new(SANDBOX_EXEC).exists()
}

/// Writes the profile. Of the rules that match a write, the last one counts.
///
/// Paths are parameters, so that no character in one can end a string of the profile.
pub(super) fn rules(Confinement { shared, protected, own }: &Confinement) -> Rules {
    // A rule names a path, so renaming a folder above a protected one would lift its protection.
    let ancestors: BTreeSet<_> =
        protected.iter().flat_map(|path| path.ancestors().skip(1)).map(PathBuf::from).collect();
    let ancestors = Vec::from_iter(ancestors);
    let mut profile = vec!["(version 1)".to_owned(), "(allow default)".to_owned(), "(deny file-write*)".to_owned()];
    let mut parameters = Vec::new();
    for (rule, filter, paths) in [
        ("allow file-write*", "subpath", shared),
        ("deny file-write*", "subpath", protected),
        ("deny file-write-unlink", "literal", &ancestors),
        ("allow file-write*", "subpath", own),
    ] {
        for path in paths {
            let name = format!("PATH_{}", parameters.len());
            profile.push(format!("({rule} ({filter} (param \"{name}\")))"));
            parameters.push([format!("-D{name}=").as_ref(), path.as_os_str()].into_iter().collect::<OsString>());
        }
    }
    Rules(["-p".into(), profile.join("\n").into()].into_iter().chain(parameters).collect())
}

pub(super) fn allows(Confinement { shared, protected, own }: &Confinement, path: &Path) -> bool {
    let is_under = |folders: &[PathBuf]| folders.iter().any(|folder| path.starts_with(folder));
    is_under(own) || is_under(shared) && !is_under(protected)
}

#[expect(clippy::unnecessary_wraps, reason = "entering Landlock can fail")]
pub(super) fn enter(Rules(arguments): &Rules, program: &OsStr) -> io::Result<Cmd> {
    Ok(Cmd::new(SANDBOX_EXEC).args(arguments).arg("--").arg(program))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profile_opens_the_tree_inside_what_is_protected_and_paths_stay_text() {
        let confinement = Confinement {
            shared: vec!["/private/tmp".into()],
            protected: vec!["/private/tmp/a \")) (allow default)".into(), "/private/state".into()],
            own: vec!["/private/state/tree".into()],
        };
        let profile = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath (param "PATH_0")))
(deny file-write* (subpath (param "PATH_1")))
(deny file-write* (subpath (param "PATH_2")))
(deny file-write-unlink (literal (param "PATH_3")))
(deny file-write-unlink (literal (param "PATH_4")))
(deny file-write-unlink (literal (param "PATH_5")))
(allow file-write* (subpath (param "PATH_6")))"#;
        let expected = [
            "-p",
            profile,
            "-DPATH_0=/private/tmp",
            "-DPATH_1=/private/tmp/a \")) (allow default)",
            "-DPATH_2=/private/state",
            "-DPATH_3=/",
            "-DPATH_4=/private",
            "-DPATH_5=/private/tmp",
            "-DPATH_6=/private/state/tree",
            "--",
            "-program",
        ];
        let command = enter(&rules(&confinement), "-program".as_ref()).unwrap().std_command();
        assert_eq!(command.get_program(), "/usr/bin/sandbox-exec");
        assert_eq!(command.get_args().collect::<Vec<_>>(), expected);

        let paths = ["/private/tmp/new", "/private/state/tree/a", "/private/state/journal", "/Users"];
        assert_eq!(paths.map(|path| allows(&confinement, Path::new(path))), [true, true, false, false]);
    }
}
