//! Removes this machine's paths from text that is published.

use planproof_project::Project;

/// Makes paths in the checkout or a work tree relative to the repository's top, and shortens the home folder to `~`.
pub fn remove(project: &Project, text: &str) -> String {
    let trees = project.home.trees();
    let mut places = vec![
        (format!(r"{}/[^/\s]+/[^/\s]+", regex::escape(&trees.to_string_lossy())), ""),
        (regex::escape(&project.repo.top.to_string_lossy()), ""),
    ];
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    places.extend(home.map(|home| (regex::escape(&home.to_string_lossy()), "~")));
    places.iter().fold(text.to_owned(), |text, (folder, short)| replace_folder(&text, folder, short))
}

/// Replaces the pattern `folder` where it is a whole path or the start of one.
fn replace_folder(text: &str, folder: &str, short: &str) -> String {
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
        assert_eq!(replace_folder("`cd /app && cat /app/a.py`", "/app", ""), "`cd . && cat a.py`");
        assert_eq!(replace_folder("src/app/a /apple /app.js", "/app", ""), "src/app/a /apple /app.js");
        assert_eq!(replace_folder("/home/me/.cache, /home/me", "/home/me", "~"), "~/.cache, ~");
    }
}
