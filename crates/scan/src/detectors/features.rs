//! Detects single-file features that nothing uses.

use planproof_model::dead_end::{DeadEnd, DeadEndKind, Place};
use planproof_model::paths::{file_name, folder};
use planproof_model::text::code_span;

use crate::layout::Role;
use crate::{Scan, Survey};

pub fn detect(survey: &Survey<'_>, scan: &mut Scan) {
    for feature in survey.with_role(Role::Feature) {
        let folder_name = file_name(folder(&feature.path));
        let name = file_name(&feature.path);
        let stem = name.split('.').next().unwrap_or(name);
        let refers_to_feature = |mention: &String| {
            let parts: Vec<_> = mention.split(['/', '.', ':']).filter(|part| !part.is_empty()).collect();
            mention.ends_with(name)
                || parts.windows(2).any(|pair| pair == [folder_name, stem])
                || mention.strip_prefix("./") == Some(stem)
        };
        // In code the bare name may be an import, as in `from features import export`.
        let is_used = survey.files.iter().filter(|file| file.path != feature.path).any(|file| {
            file.mentions.iter().any(|mention| {
                refers_to_feature(mention) || (mention == stem && name.ends_with("py") && file.path.ends_with("py"))
            })
        });
        if !is_used {
            let place = Place::new(&feature.path, 1, feature.text.lines().next().unwrap_or_default());
            scan.found.push(DeadEnd::new(
                DeadEndKind::UnadoptedFeature,
                &feature.path,
                format!("No code, script or doc uses {}", code_span(&feature.path)),
                place,
            ));
        }
    }
}
