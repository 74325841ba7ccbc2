//! Parses a unified diff into numbered lines, and marks the lines that a criterion cites.

use planproof_model::audit::Side;
use planproof_model::text::truncate_with_note;
use planproof_run::views::proof::{Citation, SliceProof};
use serde::Serialize;

const LINE_LIMIT: usize = 10_000;

#[derive(Serialize)]
pub struct View {
    lines: Vec<Line>,
    /// Whether the end of the diff is missing.
    is_cut: bool,
    /// For each criterion and each of its citations, the index in `lines` of the first cited line.
    targets: Vec<Vec<Option<usize>>>,
}

#[derive(Debug, Serialize)]
pub struct Line {
    kind: DiffLineKind,
    old: Option<usize>,
    new: Option<usize>,
    text: String,
    /// The ids of the criteria that cite this line.
    cited_by: Vec<String>,
    /// The old and the new path of this line's file.
    #[serde(skip)]
    paths: [String; 2],
}

/// The role of a line in a diff. The templates use the serialized name as a CSS class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum DiffLineKind {
    /// The heading of a file.
    File,
    /// A hunk header, or another line that is not file content.
    Note,
    /// An unchanged context line.
    Same,
    Added,
    Removed,
}

impl View {
    pub fn of(proof: &SliceProof) -> Option<Self> {
        let diff = proof.diff.as_ref()?;
        let mut lines = parse_lines(&diff.diff);
        let mut targets = Vec::new();
        for criterion in &proof.criteria {
            for line in
                lines.iter_mut().filter(|line| criterion.citations.iter().any(|citation| line.is_cited_by(citation)))
            {
                line.cited_by.push(criterion.id.clone());
            }
            targets.push(
                criterion
                    .citations
                    .iter()
                    .map(|citation| lines.iter().position(|line| line.is_cited_by(citation)))
                    .collect(),
            );
        }
        Some(Self { is_cut: diff.truncated || lines.len() == LINE_LIMIT, lines, targets })
    }
}

impl Line {
    fn is_cited_by(&self, citation: &Citation) -> bool {
        let (path, line_number) =
            if citation.at == Side::Base { (&self.paths[0], self.old) } else { (&self.paths[1], self.new) };
        *path == citation.path
            && line_number.is_some_and(|line_number| (citation.line..=citation.end_line).contains(&line_number))
    }
}

/// Parses a unified diff, stopping after [`LINE_LIMIT`] lines.
pub fn parse_lines(diff: &str) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let mut paths: [String; 2] = Default::default();
    // The next old and new line numbers. `None` in a file's header, before its first hunk.
    let mut next: Option<[usize; 2]> = None;
    for text in diff.lines() {
        let (kind, text) = match (text.split_at_checked(1), next) {
            _ if let Some(names) = text.strip_prefix("diff --git ") => {
                next = None;
                (DiffLineKind::File, names.rsplit_once(" b/").map_or(names, |(_, name)| name))
            }
            _ if text.starts_with("@@ ") => {
                let start = |sign: char| text.split(sign).nth(1)?.split([',', ' ']).next()?.parse().ok();
                next = Some([start('-').unwrap_or(0), start('+').unwrap_or(0)]);
                (DiffLineKind::Note, text)
            }
            (Some((" ", rest)), Some(_)) => (DiffLineKind::Same, rest),
            (Some(("+", rest)), Some(_)) => (DiffLineKind::Added, rest),
            (Some(("-", rest)), Some(_)) => (DiffLineKind::Removed, rest),
            (Some((sign @ ("+" | "-"), _)), None) => {
                let path = path_from_header(text);
                if !text.ends_with(" /dev/null")
                    && let Some(heading) = lines.iter_mut().rfind(|line| line.kind == DiffLineKind::File)
                {
                    heading.text.clone_from(&path);
                }
                paths[usize::from(sign == "+")] = path;
                continue;
            }
            _ if text.starts_with("index ") => continue,
            _ => (DiffLineKind::Note, text),
        };
        let mut line_number = |side: usize, side_kind: DiffLineKind| {
            if kind != DiffLineKind::Same && kind != side_kind {
                return None;
            }
            let count = &mut next.as_mut()?[side];
            Some(std::mem::replace(count, count.saturating_add(1)))
        };
        let (old, new) = (line_number(0, DiffLineKind::Removed), line_number(1, DiffLineKind::Added));
        lines.push(Line {
            kind,
            old,
            new,
            text: truncate_with_note(text, 2000),
            cited_by: Vec::new(),
            paths: paths.clone(),
        });
        if lines.len() == LINE_LIMIT {
            break;
        }
    }
    lines
}

/// Returns the path in a header such as `+++ b/name`. Git quotes unusual names in C style, whose common escapes are
/// also valid JSON.
fn path_from_header(header: &str) -> String {
    let name = header.get(4..).unwrap_or_default().trim_end_matches('\t');
    let name = serde_json::from_str(name).unwrap_or_else(|_| name.to_owned());
    name.split_once('/').map_or("", |(_, path)| path).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_lines_are_not_mistaken_for_file_headers() {
        let diff = "diff --git a/x y b/x y\nindex 1..2\n--- a/x y\t\n+++ b/x y\t\n@@ -4,2 +7,2 @@\n same\n--- a/z\n+++ b/z\n\\ No newline\n";
        let read: Vec<_> = parse_lines(diff)
            .into_iter()
            .map(|line| (line.kind, line.old, line.new, line.paths[1].clone()))
            .skip(2)
            .collect();
        let expected = [
            (DiffLineKind::Same, Some(4), Some(7)),
            (DiffLineKind::Removed, Some(5), None),
            (DiffLineKind::Added, None, Some(8)),
            (DiffLineKind::Note, None, None),
        ];
        assert_eq!(read, expected.map(|(kind, old, new)| (kind, old, new, "x y".to_owned())));
    }
}
