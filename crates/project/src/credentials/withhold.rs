//! A worker pushes its attempts to `origin`, so it takes caught credentials out of them first.

use std::collections::BTreeMap;

use planproof_gates::secrets::{Credential, FILE_LIMIT, WITHHELD};
use planproof_model::{CommitId, TreeId, encoding};

use crate::{Project, Result};

/// The tree with a marker in place of each of these credentials. The gate refuses the marker, on whichever worker it runs.
pub fn withhold(project: &Project, parent: &CommitId, tree: &TreeId, caught: &[Credential]) -> Result<TreeId> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for one in caught {
        by_file.entry(one.path.as_str()).or_default().push(one.value.as_str());
    }
    let (repo, mut clean) = (&project.repo, tree.clone());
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
        // The file's name may be where the credential is.
        clean = repo.with_paths_from(
            &clean,
            parent,
            &Vec::from_iter((without_values(&path) != path).then(|| path.clone())),
        )?;
        clean = repo.with_file(&clean, &without_values(&path), &content)?;
    }
    Ok(clean)
}
