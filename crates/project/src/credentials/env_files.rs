//! The values in the `.env` files that `copy` brings into the trees. They count as credentials, whatever they look like.

use std::path::{Path, PathBuf};

use planproof_gates::secrets::Variable;
use planproof_secrets::{Fingerprint, forget, remember};

use crate::files::{read_lossy, write_whole};
use crate::{Project, Result, digest, home};

/// With a variable's name, an entry of `secrets.allow`.
pub const ALLOW_PREFIX: &str = "env:";
/// Shorter values occur by chance.
const SHORTEST: usize = 8;
/// How far into a copied folder such files are looked for.
const DEPTH: usize = 3;

/// The variables whose values are in no tracked file. From the first call on, they are redacted.
pub fn variables(project: &Project) -> Result<&[Variable]> {
    if let Some(known) = project.variables.get() {
        return Ok(known);
    }
    let all = read_all(project);
    if all.is_empty() {
        return Ok(project.variables.get_or_init(Vec::new));
    }
    let values: Vec<_> = all.iter().map(|variable| variable.value.as_str()).collect();
    let tracked =
        project.repo.resolve("HEAD")?.map_or(Ok(Vec::new()), |head| project.repo.texts_in(&head.commit, &values))?;
    let (public, secret): (Vec<_>, Vec<_>) =
        all.iter().cloned().partition(|variable| tracked.contains(&variable.value.as_str()));
    forget(fingerprints(&public));
    remember(fingerprints(&secret));

    let lines: Vec<_> = [digest_of(&all)].into_iter().chain(fingerprints(&secret).map(|one| one.to_string())).collect();
    // It only spares later commands the search.
    let _ = write_whole(&cache(project), lines.join("\n").as_bytes());
    Ok(project.variables.get_or_init(|| secret))
}

/// Has the values redacted, without a search of the repository unless they have changed.
pub fn recall(project: &Project) {
    let all = read_all(project);
    if all.is_empty() {
        return;
    }
    let cached = std::fs::read_to_string(cache(project)).unwrap_or_default();
    if cached.lines().next() == Some(&digest_of(&all)) {
        remember(cached.lines().filter_map(Fingerprint::parse));
    } else if variables(project).is_err() {
        remember(fingerprints(&all));
    }
}

fn cache(project: &Project) -> PathBuf {
    project.home.path().join(format!("variables-{}", &digest([project.root.as_os_str().as_encoded_bytes()])[..8]))
}

fn digest_of(variables: &[Variable]) -> String {
    digest(variables.iter().map(|variable| variable.value.as_bytes()))
}

fn fingerprints(variables: &[Variable]) -> impl Iterator<Item = Fingerprint> {
    variables.iter().flat_map(|variable| Fingerprint::of(&variable.value))
}

fn read_all(project: &Project) -> Vec<Variable> {
    let files = project.config.copy.iter().flat_map(|path| env_files(&project.root.join(path), DEPTH));
    let mut all: Vec<_> = files.filter_map(|file| read_lossy(&file, 8 << 20)).flat_map(|text| parse(&text)).collect();
    let is_allowed =
        |name: &str| project.config.secrets.allow.iter().any(|entry| entry.strip_prefix(ALLOW_PREFIX) == Some(name));
    // To hide a part of these would garble the paths that planproof gives to agents.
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

/// Each line of a value counts by itself, and so does the password in a URL.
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
        // The dashes frame every private key, and code that reads one has them too.
        let parts = unescaped.lines().map(str::trim).filter(|line| !line.starts_with("-----")).chain(password);
        // To Node's dotenv, any `#` outside quotes starts a comment.
        let parts = parts.chain(bare.and_then(|value| Some(value.split_once('#')?.0)));
        let long = parts.filter(|part| part.chars().count() >= SHORTEST);
        variables.extend(long.map(|part| Variable { name: found[1].to_owned(), value: part.to_owned() }));
    }
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_dotenv_libraries_read_them() {
        let text = "# A=commented-out\r\nA=plain value # why\r\nexport B = \"in \\\"quotes\\\" # kept\"\nC='single#quote'\nD=short\n\
                    E=db://me:the-password@host\nF=\"-----BEGIN-----\\nfirst-line\nsecond-line\"\nG=may-have#comment\nH= # only a comment\n";
        let read: Vec<_> = parse(text).into_iter().map(|one| format!("{}={}", one.name, one.value)).collect();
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
