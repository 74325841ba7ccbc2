//! Removes credentials from an attempt before a fleet worker pushes it to `origin`.

use std::collections::BTreeMap;

use planproof_gates::secrets::{Credential, FILE_LIMIT, WITHHELD};
use planproof_model::{CommitId, TreeId, encoding};

use crate::{Project, Result};

/// Returns `tree` with each of the `caught` credentials replaced by a marker.
///
/// The secrets gate rejects the marker, so the attempt still fails on any worker that inspects it.
pub fn withhold(project: &Project, parent: &CommitId, tree: &TreeId, caught: &[Credential]) -> Result<TreeId> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for credential in caught {
        by_file.entry(credential.path.as_str()).or_default().push(credential.value.as_str());
    }
    let repo = &project.repo;
    let mut clean = tree.clone();
    for entry in repo.changes(parent, tree)? {
        let path = entry.change.path;
        let (Some(values), Some(blob)) = (by_file.get(project.dir.from_repo(&path).as_str()), entry.new) else {
            continue;
        };
        let without_values =
            |text: &str| values.iter().fold(text.to_owned(), |text, value| text.replace(value, WITHHELD));
        let bytes = repo.blob(&blob.id, FILE_LIMIT)?;
        let file = encoding::decode(&bytes);
        let is_text = !file.has_errors && !file.is_binary() && values.iter().all(|value| file.text.contains(value));
        let mark = if file.has_byte_order_mark { "\u{feff}" } else { "" };
        let content = if is_text {
            encoding::encode(&format!("{mark}{}", without_values(&file.text)), file.encoding)
        } else {
            WITHHELD.into()
        };
        // If the credential is in the file's name, the original path must be reverted too.
        let clean_path = without_values(&path);
        let paths_to_revert = if clean_path == path { Vec::new() } else { vec![path] };
        clean = repo.with_paths_from(&clean, parent, &paths_to_revert)?;
        clean = repo.with_file(&clean, &clean_path, &content)?;
    }
    Ok(clean)
}
