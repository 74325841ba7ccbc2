//! The sandbox: a program and its descendants can read as usual, but write only where a [`Confinement`] allows.
//!
//! Linux enforces that with Landlock, and macOS with Seatbelt. Both modules have the same functions.

#[cfg(target_os = "linux")]
mod landlock;
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", expect(dead_code, reason = "only its profile is tested on Linux"))]
mod seatbelt;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
use self::landlock as system;
#[cfg(not(target_os = "linux"))]
use self::seatbelt as system;
pub use self::system::{SANDBOX_NAME, has_sandbox};
use crate::Cmd;

/// Where a program may write. Each path covers everything beneath it, and must have no symlink in it.
#[derive(Clone, Debug, Default)]
pub struct Confinement {
    /// Folders that other programs use too, such as caches. They are writable, except for the `protected` paths.
    pub shared: Vec<PathBuf>,
    /// These cannot be written or moved.
    pub protected: Vec<PathBuf>,
    /// The program's own folders. They are writable even inside a `protected` path.
    pub own: Vec<PathBuf>,
}

/// A [`Confinement`] in the system's terms: Landlock's writable paths, or the arguments of `sandbox-exec`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rules(Vec<OsString>);

impl Confinement {
    /// Returns whether a confined program may write to `path`, which exists.
    pub fn allows(&self, path: &Path) -> bool {
        system::allows(self, path)
    }

    /// Returns whether a confined shell can create a folder in `tree`, and cannot create one in `checkout`.
    pub fn passes_self_test(&self, tree: &Path, checkout: &Path) -> bool {
        let name = format!(".planproof-self-test-{}", std::process::id());
        let (allowed, refused) = (tree.join(&name), checkout.join(&name));
        let rules = system::rules(self);
        let script = r#"/bin/mkdir "$0"; /bin/mkdir "$1""#;
        // Landlock confines the thread for good, so use a new one.
        std::thread::scope(|scope| {
            scope.spawn(|| {
                rules.enter("/bin/sh".as_ref())?.args(["-c", script]).args([&allowed, &refused]).output(b"", 0)
            });
        });
        let [was_allowed, has_escaped] = [allowed, refused].map(|folder| std::fs::remove_dir(folder).is_ok());
        was_allowed && !has_escaped
    }
}

impl Rules {
    /// Returns the command that runs `program` in the sandbox. Start it from this thread, which may now be confined too.
    pub(crate) fn enter(&self, program: &OsStr) -> io::Result<Cmd> {
        system::enter(self, program)
    }
}

impl Cmd {
    /// Makes a supervised command run in the sandbox.
    pub fn confined(mut self, confinement: &Confinement) -> Self {
        self.sandbox = Some(system::rules(confinement));
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_self_test_passes_only_if_the_tree_is_open_and_the_checkout_is_closed() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let [checkout, home, tree] = ["checkout", "home", "home/tree"].map(|name| top.join(name));
        for path in [&checkout, &tree] {
            std::fs::create_dir_all(path).unwrap();
        }
        let sound =
            Confinement { shared: vec![top], protected: vec![checkout.clone(), home.clone()], own: vec![tree.clone()] };
        assert!(sound.passes_self_test(&tree, &checkout));
        assert_eq!([&tree, &checkout, &home].map(|path| sound.allows(path)), [true, false, false]);
        assert!(!Confinement { own: Vec::new(), ..sound.clone() }.passes_self_test(&tree, &checkout));
        assert!(!Confinement { protected: vec![home], ..sound }.passes_self_test(&tree, &checkout));
        assert_eq!([checkout, tree].map(|path| path.read_dir().unwrap().count()), [0, 0]);
    }
}
