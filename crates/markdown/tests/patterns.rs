//! Compiles every regex in the workspace. Patterns compile on first use, so other tests may never reach an invalid one.
#![cfg(test)]

use std::path::Path;

use regex::Regex;

fn sources(folder: &Path) -> Vec<String> {
    let read = |path: &Path| match path.extension() {
        _ if path.is_dir() => sources(path),
        Some(ending) if ending == "rs" => vec![std::fs::read_to_string(path).unwrap()],
        _ => Vec::new(),
    };
    folder.read_dir().unwrap().flat_map(|entry| read(&entry.unwrap().path())).collect()
}

#[test]
fn every_pattern_in_the_workspace_compiles() {
    let part = r##"(?s)r#"(.*?)"#|r?"([^"]*)"|([A-Z_]+)"##;
    let (call, part) =
        (Regex::new(&format!(r"pattern!\((?:\s*(?:{part}),?)+\s*\)")).unwrap(), Regex::new(part).unwrap());
    let all = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).concat();
    for found in call.find_iter(&all) {
        let parts = part.captures_iter(found.as_str()).map(|one| one.iter().skip(1).flatten().next().unwrap().as_str());
        planproof_markdown::compile(&parts.collect::<Vec<_>>());
    }
    assert_eq!(call.find_iter(&all).count(), all.matches(concat!("pattern", "!(")).count());
}
