//! Looks for the file or folder that a reference means.

use planproof_model::dead_end::Audience;
use planproof_model::files::{extension, is_source_code};
use planproof_model::paths::{file_name, folder, join};
use planproof_model::text::is_in_word_list;

use super::extract::{Form, Reference};
use crate::Survey;
use crate::layout::INSTRUCTION_FOLDERS;
use crate::survey::folder_and_ancestors;

/// The result of looking for the target of a [`Reference`].
pub enum Resolution {
    Exists,
    /// The reference proves nothing: it may be a placeholder, a build output, or a path in another project.
    Inconclusive,
    /// The target does not exist. Holds the paths that may be meant, the most likely first.
    Missing(Vec<String>),
}

/// Returns whether the file is a top-level guide for agents, which is certainly about this repository.
fn is_guide(path: &str) -> bool {
    is_in_word_list("AGENTS.md CLAUDE.md GEMINI.md SKILL.md", path) || path == ".github/copilot-instructions.md"
}

/// Returns whether a part of the path stands for a name that the reader chooses.
fn is_placeholder(path: &str) -> bool {
    let stand_ins = words!(
        "foo bar baz xyz my your some example sample name path to file filename feature module component new x n a"
    );
    let is_stand_in = |word: &str| {
        let repeats = |letter: u8| word.len() >= 3 && word.bytes().all(|byte| byte == letter);
        stand_ins.contains(word.trim_end_matches(|c: char| c.is_ascii_digit()))
            || repeats(b'x')
            || repeats(b'n')
            || word.starts_with("yyyy")
    };
    path.split(['/', '.', '_', '-']).any(is_stand_in)
        || byte_pattern!(
            r"\b(my|your|new|some)[A-Z]|\b(My|Your|New|Some|Example|Foo)[A-Z.]|Name\b|[YN]{3}|XX|(^|/)([A-Z]/|[a-zA-Z]\.)"
        )
        .is_match(path)
}

impl Survey<'_> {
    /// Looks for the target of a reference in the file at the path `page`.
    pub(super) fn resolve(&self, page: &str, reference: &Reference<'_>, audience: Audience) -> Resolution {
        let written = reference.path.trim_start_matches("./");
        if reference.form == Form::Package && !self.is_place_of_missing_package(written) {
            return Resolution::Inconclusive;
        }
        if reference.form != Form::Link && self.file(written).is_some() {
            return Resolution::Exists;
        }
        if written.ends_with('/') {
            let inner = format!("/{written}");
            let exists_anywhere = || self.files.iter().any(|file| file.path.contains(&inner));
            // Docs often name folders in their readers' projects.
            if !self.files_under(written.trim_end_matches('/')).is_empty()
                || (reference.form != Form::Link && (!is_guide(page) || exists_anywhere()))
            {
                return Resolution::Inconclusive;
            }
        }
        if reference.form != Form::Link && self.files_ending_in(written).next().is_some() {
            return Resolution::Exists;
        }
        let mut candidates: Vec<_> =
            folder_and_ancestors(folder(page)).filter_map(|base| join(base, written)).collect();
        if candidates.iter().any(|place| self.exists(place)) || self.exists_above(written) {
            return Resolution::Exists;
        }

        let is_build_output = written
            .split('/')
            .any(|part| is_in_word_list("dist build out target coverage node_modules tmp temp output .venv", part));
        if is_build_output || (reference.form != Form::Link && (is_placeholder(written) || written.starts_with("../")))
        {
            return Resolution::Inconclusive;
        }
        if reference.form == Form::Link {
            // A static site generator builds pages from other files, and serves assets from other folders.
            let is_served = extension(written) == "html"
                || candidates.first().is_some_and(|place| self.exists(&format!("{place}x")))
                || (!crate::layout::is_prose(written) && self.files_ending_in(file_name(written)).next().is_some());
            if is_served || written.contains("path/to") {
                return Resolution::Inconclusive;
            }
            return match join(folder(page), written) {
                Some(target) => Resolution::Missing(vec![target]),
                None => Resolution::Inconclusive,
            };
        }
        if reference.form == Form::Mention && self.is_in_foreign_language(written) {
            return Resolution::Inconclusive;
        }
        let top = written.split('/').next().unwrap_or_default();
        let is_usual = is_in_word_list("src scripts docs lib bin test tests tools", top)
            && (audience == Audience::Agents || reference.form == Form::Run);
        // A candidate is plausible if the folder that it starts in, or is in, has files.
        let is_anchored = |place: &String| {
            let home = &place[..place.len() - written.len().min(place.len())];
            let anchor = if audience == Audience::Agents || reference.form == Form::Run {
                format!("{home}{top}")
            } else {
                folder(place).to_owned()
            };
            !self.files_under(&anchor).is_empty()
                && !is_in_word_list(INSTRUCTION_FOLDERS, file_name(home.trim_end_matches('/')))
        };
        match candidates.iter().rposition(is_anchored) {
            Some(likeliest) if written.contains('/') => candidates.swap(0, likeliest),
            _ if is_usual
                || (is_guide(page) && byte_pattern!(r"^[A-Z_]+\.md$").is_match(written) && !is_guide(written))
                || (reference.form == Form::Run && extension(written) == "sh") =>
            {
                candidates.reverse();
            }
            _ => return Resolution::Inconclusive,
        }
        Resolution::Missing(candidates)
    }

    /// Returns whether nothing is at `path`, and the folders beside it are packages.
    fn is_place_of_missing_package(&self, path: &str) -> bool {
        let workspace = folder(path);
        let is_package_manifest = |file: &crate::survey::File| {
            matches!(file_name(&file.path), "package.json" | "Cargo.toml" | "pyproject.toml" | "go.mod" | "pom.xml")
                && folder(folder(&file.path)) == workspace
        };
        let inner = format!("/{path}/");
        self.files_under(path).is_empty()
            && self.files_under(workspace).iter().any(is_package_manifest)
            && !self.files.iter().any(|file| file.path.contains(&inner))
    }

    /// Returns whether the path is a source file in a language that this project has no file in.
    ///
    /// Such a file is in another repository, unless it has been ported and is here with another extension.
    fn is_in_foreign_language(&self, path: &str) -> bool {
        let family = |path: &'_ str| match extension(path) {
            "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => "js".to_owned(),
            "h" | "cc" | "cpp" | "hpp" => "c".to_owned(),
            other => other.to_owned(),
        };
        let stem = &path[..path.len() - extension(path).len()];
        let languages = self.languages.get_or_init(|| self.files.iter().map(|file| family(&file.path)).collect());
        is_source_code(path)
            && !languages.contains(&family(path))
            && !self.files_under(folder(path)).iter().any(|file| file.path.starts_with(stem))
    }
}
