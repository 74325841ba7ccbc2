//! Removes this machine's paths from text that is published.

use planproof_project::Project;

/// Makes paths in the checkout or a work tree relative to the repository's top, and shortens the home folder to `~`.
pub fn remove(project: &Project, text: &str) -> String {
    let text = replace_folder(text, &project.home.trees().to_string_lossy(), r"/[^/\s]+/[^/\s]+", "");
    let text = replace_folder(&text, &project.repo.top.to_string_lossy(), "", "");
    match std::env::home_dir().filter(|home| home.parent().is_some()) {
        Some(home) => replace_folder(&text, &home.to_string_lossy(), "", "~"),
        None => text,
    }
}

/// Replaces `folder`, followed by the pattern `below`, where that is a whole path or the start of one.
fn replace_folder(text: &str, folder: &str, below: &str, short: &str) -> String {
    // This runs for each line of a commit's message, and compiling the pattern is slow.
    if !text.contains(folder) {
        return text.to_owned();
    }
    let folder = regex::escape(folder) + below;
    let Ok(pattern) = regex::Regex::new(&format!(r"(^|[^\w./-]){folder}(/|\.?$|\.?[^\w.-])")) else {
        return text.to_owned();
    };
    let replace = |found: &regex::Captures<'_>| match (short, &found[2]) {
        ("", "/") => found[1].to_owned(),
        ("", after) => format!("{}.{after}", &found[1]),
        (short, after) => format!("{}{short}{after}", &found[1]),
    };
    pattern.replace_all(text, replace).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_folders_are_replaced() {
        assert_eq!(replace_folder("`cd /app && cat /app/a.py`", "/app", "", ""), "`cd . && cat a.py`");
        assert_eq!(replace_folder("src/app/a /apple /app.js", "/app", "", ""), "src/app/a /apple /app.js");
        assert_eq!(replace_folder("/home/me/.cache, /home/me", "/home/me", "", "~"), "~/.cache, ~");
    }
}
