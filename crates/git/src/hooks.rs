//! Hooks that are defined in git's configuration, as `hook.NAME.event` and `hook.NAME.command`.

use crate::Repo;
use crate::command::Git;

impl Repo {
    /// Returns the shell commands that git would run for this event, in order. An older git runs none.
    pub fn configured_hooks(&self, event: &str) -> Vec<&str> {
        if self.configured_hook_names().next().is_none() {
            return Vec::new();
        }
        let names = Git::new(&self.top, &[], "hook").args(["list", event]).text().unwrap_or_default();
        names.lines().filter_map(|name| self.config(&format!("hook.{name}.command"))).collect()
    }

    /// Returns the `-c` settings that turn off every hook. `core.hooksPath` alone does not affect configured ones.
    pub(crate) fn settings_without_hooks(&self) -> Vec<String> {
        let mut settings = vec!["core.hooksPath=/dev/null".to_owned()];
        settings.extend(self.configured_hook_names().map(|name| format!("hook.{name}.enabled=false")));
        settings
    }

    fn configured_hook_names(&self) -> impl Iterator<Item = &str> {
        self.config.keys().filter_map(|key| key.strip_prefix("hook.")?.strip_suffix(".event"))
    }
}
