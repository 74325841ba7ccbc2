//! Reads the `.env` files that the `copy` setting brings into work trees.
//!
//! Their values are treated as credentials, whatever they look like.

use std::path::{Path, PathBuf};

use planproof_gates::secrets::Variable;
use planproof_secrets::{Fingerprint, forget, remember};

use crate::files::{read_lossy, write_atomically};
use crate::{Project, Result, digest, home};

/// The prefix of a `secrets.allow` entry that names a variable.
pub const ALLOW_PREFIX: &str = "env:";
/// Shorter values are ignored, because they would match unrelated text.
const MIN_VALUE_CHARS: usize = 8;
/// How many levels of a copied folder are searched for `.env` files.
const MAX_DEPTH: usize = 3;

/// Returns the variables whose values appear in no tracked file. The first call registers them for redaction.
pub fn secret_variables(project: &Project) -> Result<&[Variable]> {
    if let Some(known) = project.secret_variables.get() {
        return Ok(known);
    }
    let all = read_all(project);
    if all.is_empty() {
        return Ok(project.secret_variables.get_or_init(Vec::new));
    }
    let values: Vec<_> = all.iter().map(|variable| variable.value.as_str()).collect();
    let tracked =
        project.repo.resolve("HEAD")?.map_or(Ok(Vec::new()), |head| project.repo.texts_in(&head.commit, &values))?;
    let (public, secret): (Vec<_>, Vec<_>) =
        all.iter().cloned().partition(|variable| tracked.contains(&variable.value.as_str()));
    forget(fingerprints(&public));
    remember(fingerprints(&secret));

    let secret_lines = fingerprints(&secret).map(|fingerprint| fingerprint.to_string());
    let lines: Vec<_> = [digest_of(&all)].into_iter().chain(secret_lines).collect();
    // A failed write is harmless: later commands search the repository again.
    let _ = write_atomically(&cache_file(project), lines.join("\n").as_bytes());
    Ok(project.secret_variables.get_or_init(|| secret))
}

/// Registers the secret values for redaction. Searches the repository only if the values have changed.
pub fn register_values(project: &Project) {
    let all = read_all(project);
    if all.is_empty() {
        return;
    }
    let cached = std::fs::read_to_string(cache_file(project)).unwrap_or_default();
    if cached.lines().next() == Some(&digest_of(&all)) {
        remember(cached.lines().filter_map(Fingerprint::parse));
    } else if secret_variables(project).is_err() {
        remember(fingerprints(&all));
    }
}

/// Returns the path of the cache, which holds a digest of all values and then the secret values' fingerprints.
fn cache_file(project: &Project) -> PathBuf {
    project.home.path().join(format!("variables-{}", &digest([project.root.as_os_str().as_encoded_bytes()])[..8]))
}

fn digest_of(variables: &[Variable]) -> String {
    digest(variables.iter().map(|variable| variable.value.as_bytes()))
}

fn fingerprints(variables: &[Variable]) -> impl Iterator<Item = Fingerprint> {
    variables.iter().flat_map(|variable| Fingerprint::of(&variable.value))
}

fn read_all(project: &Project) -> Vec<Variable> {
    let files = project.config.copy.iter().flat_map(|path| env_files(&project.root.join(path), MAX_DEPTH));
    let mut all: Vec<_> = files.filter_map(|file| read_lossy(&file, 8 << 20)).flat_map(|text| parse(&text)).collect();
    let is_allowed =
        |name: &str| project.config.secrets.allow.iter().any(|entry| entry.strip_prefix(ALLOW_PREFIX) == Some(name));
    // Redacting part of these paths would corrupt the paths that planproof gives to agents.
    let own_paths = [project.root.to_string_lossy(), project.home.path().to_string_lossy()];
    all.retain(|Variable { name, value }| !is_allowed(name) && !own_paths.iter().any(|path| path.contains(value)));
    all
}

fn env_files(path: &Path, depth: usize) -> Vec<PathBuf> {
    if path.is_dir() {
        let children = if depth > 0 { home::children(path) } else { Vec::new() };
        return children.iter().flat_map(|child| env_files(child, depth - 1)).collect();
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if name.starts_with(".env") || name.ends_with(".env") { vec![path.to_owned()] } else { Vec::new() }
}

/// Parses a `.env` file. Each line of a value, and the password in a URL, is returned as a separate variable.
fn parse(text: &str) -> Vec<Variable> {
    let assignment = pattern!(
        r#"(?m)^[ \t]*(?:export[ \t]+)?([A-Za-z0-9_.-]+)[ \t]*[=:][ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|`([^`]*)`|([^\n]*))"#
    );
    let mut variables = Vec::new();
    for found in assignment.captures_iter(&text.replace('\r', "\n")) {
        let bare = found.get(5).and_then(|value| pattern!(r"(?:^|[ \t])#").split(value.as_str()).next());
        let value = bare.or((2..5).find_map(|group| Some(found.get(group)?.as_str()))).unwrap_or_default();
        let unescaped =
            if found.get(2).is_some() { value.replace("\\n", "\n").replace("\\\"", "\"") } else { value.to_owned() };
        let password = pattern!(r"://[^\s:/@]*:([^\s/]+)@").captures(value).and_then(|url| Some(url.get(1)?.as_str()));
        // Skip the PEM header and footer: every private key has them, and so does code that parses keys.
        let parts = unescaped.lines().map(str::trim).filter(|line| !line.starts_with("-----")).chain(password);
        // Node's dotenv treats any unquoted `#` as the start of a comment.
        let parts = parts.chain(bare.and_then(|value| Some(value.split_once('#')?.0)));
        let long = parts.filter(|part| part.chars().count() >= MIN_VALUE_CHARS);
        variables.extend(long.map(|part| Variable { name: found[1].to_owned(), value: part.to_owned() }));
    }
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_values_like_dotenv_libraries() {
        let text = "# A=commented-out\r\nA=plain value # why\r\nexport B = \"in \\\"quotes\\\" # kept\"\nC='single#quote'\nD=short\n\
                    E=db://me:the-password@host\nF=\"-----BEGIN-----\\nfirst-line\nsecond-line\"\nG=may-have#comment\nH= # only a comment\n";
        let read: Vec<_> = parse(text).into_iter().map(|Variable { name, value }| format!("{name}={value}")).collect();
        let expected = [
            "A=plain value",
            "B=in \"quotes\" # kept",
            "C=single#quote",
            "E=db://me:the-password@host",
            "E=the-password",
            "F=first-line",
            "F=second-line",
            "G=may-have#comment",
            "G=may-have",
        ];
        assert_eq!(read, expected);
    }
}
