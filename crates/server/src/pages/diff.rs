//! A unified diff as numbered lines, with those marked that a criterion cites.

use planproof_model::audit::Side;
use planproof_model::text::marked_head;
use planproof_run::views::proof::{Citation, SliceProof};
use serde::Serialize;

const LINE_LIMIT: usize = 10_000;

#[derive(Serialize)]
pub struct View {
    lines: Vec<Line>,
    is_cut: bool,
    /// For each criterion, the first line here of each of its citations.
    targets: Vec<Vec<Option<usize>>>,
}

#[derive(Debug, Serialize)]
pub struct Line {
    kind: Kind,
    old: Option<usize>,
    new: Option<usize>,
    text: String,
    /// The ids of the criteria.
    cited_by: Vec<String>,
    /// Its file's path before and after.
    #[serde(skip)]
    paths: [String; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    File,
    Note,
    Same,
    Added,
    Removed,
}

impl View {
    pub fn of(proof: &SliceProof) -> Option<Self> {
        let diff = proof.diff.as_ref()?;
        let (mut lines, mut targets) = (lines(&diff.diff), Vec::new());
        for criterion in &proof.criteria {
            for line in lines.iter_mut().filter(|line| criterion.citations.iter().any(|citation| line.is_in(citation)))
            {
                line.cited_by.push(criterion.id.clone());
            }
            targets.push(
                criterion.citations.iter().map(|citation| lines.iter().position(|line| line.is_in(citation))).collect(),
            );
        }
        Some(Self { is_cut: diff.truncated || lines.len() == LINE_LIMIT, lines, targets })
    }
}

impl Line {
    fn is_in(&self, citation: &Citation) -> bool {
        let (path, number) =
            if citation.at == Side::Base { (&self.paths[0], self.old) } else { (&self.paths[1], self.new) };
        *path == citation.path && number.is_some_and(|number| (citation.line..=citation.end_line).contains(&number))
    }
}

pub fn lines(diff: &str) -> Vec<Line> {
    let (mut lines, mut paths, mut next): (Vec<Line>, [String; 2], Option<[usize; 2]>) = Default::default();
    for text in diff.lines() {
        let (kind, text) = match (text.split_at_checked(1), next) {
            _ if let Some(names) = text.strip_prefix("diff --git ") => {
                next = None;
                (Kind::File, names.rsplit_once(" b/").map_or(names, |(_, name)| name))
            }
            _ if text.starts_with("@@ ") => {
                let start = |sign: char| text.split(sign).nth(1)?.split([',', ' ']).next()?.parse().ok();
                next = Some([start('-').unwrap_or(0), start('+').unwrap_or(0)]);
                (Kind::Note, text)
            }
            (Some((" ", rest)), Some(_)) => (Kind::Same, rest),
            (Some(("+", rest)), Some(_)) => (Kind::Added, rest),
            (Some(("-", rest)), Some(_)) => (Kind::Removed, rest),
            (Some((sign @ ("+" | "-"), _)), None) => {
                let path = path_in(text);
                if let Some(heading) =
                    lines.iter_mut().rfind(|line| line.kind == Kind::File).filter(|_| !text.ends_with(" /dev/null"))
                {
                    heading.text.clone_from(&path);
                }
                paths[usize::from(sign == "+")] = path;
                continue;
            }
            _ if text.starts_with("index ") => continue,
            _ => (Kind::Note, text),
        };
        let mut number = |side: usize, own: Kind| {
            let count = &mut next.as_mut().filter(|_| kind == Kind::Same || kind == own)?[side];
            Some(std::mem::replace(count, count.saturating_add(1)))
        };
        let (old, new) = (number(0, Kind::Removed), number(1, Kind::Added));
        lines.push(Line { kind, old, new, text: marked_head(text, 2000), cited_by: Vec::new(), paths: paths.clone() });
        if lines.len() == LINE_LIMIT {
            break;
        }
    }
    lines
}

/// Of a line such as `+++ b/name`. Git quotes an unusual name as C does, which is as JSON does for all that is usual.
fn path_in(header: &str) -> String {
    let name = header.get(4..).unwrap_or_default().trim_end_matches('\t');
    let name = serde_json::from_str(name).unwrap_or_else(|_| name.to_owned());
    name.split_once('/').map_or("", |(_, path)| path).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_own_lines_are_never_taken_for_headers() {
        let diff = "diff --git a/x y b/x y\nindex 1..2\n--- a/x y\t\n+++ b/x y\t\n@@ -4,2 +7,2 @@\n same\n--- a/z\n+++ b/z\n\\ No newline\n";
        let read: Vec<_> = lines(diff)
            .into_iter()
            .map(|line| (line.kind, line.old, line.new, line.paths[1].clone()))
            .skip(2)
            .collect();
        let expected = [
            (Kind::Same, Some(4), Some(7)),
            (Kind::Removed, Some(5), None),
            (Kind::Added, None, Some(8)),
            (Kind::Note, None, None),
        ];
        assert_eq!(read, expected.map(|(kind, old, new)| (kind, old, new, "x y".to_owned())));
    }
}
