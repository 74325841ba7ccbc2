//! Formats a scan's findings as SARIF 2.1.0, which code hosts show as inline annotations.

use planproof_model::dead_end::{Audience, DeadEndKind, Place};
use planproof_project::Project;
use serde_json::{Value, json};

use super::{Report, ReportedFinding};

/// GitHub's limit on the locations of one result.
const PLACE_LIMIT: usize = 100;

pub fn sarif(project: &Project, report: &Report) -> Value {
    let location = |place: &Place| {
        let path = project.dir.to_repo(&place.path).unwrap_or_else(|| place.path.clone());
        let escaped = |byte: u8| {
            if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
                char::from(byte).to_string()
            } else {
                format!("%{byte:02X}")
            }
        };
        json!({"artifactLocation": {"uri": path.bytes().map(escaped).collect::<String>(), "uriBaseId": "%SRCROOT%"}, "region": {"startLine": place.line}})
    };
    let result = |ReportedFinding { found, new }: &ReportedFinding| {
        let related = found.evidence.iter().enumerate().skip(1).take(PLACE_LIMIT);
        let is_broken = found.kind <= DeadEndKind::RosterMismatch && found.audience > Audience::Readers;
        let mut result = json!({
            "ruleId": found.kind,
            "level": if is_broken { "error" } else if found.kind <= DeadEndKind::Incident { "warning" } else { "note" },
            // SARIF reads unescaped brackets as a link, and braces as a placeholder.
            "message": {"text": found.title.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")},
            "locations": found.evidence.iter().take(1).map(|place| json!({"physicalLocation": location(place)})).collect::<Vec<_>>(),
            "relatedLocations": related.map(|(id, place)| json!({"id": id, "physicalLocation": location(place)})).collect::<Vec<_>>(),
                        // GitHub matches alerts by `primaryLocationLineHash` alone. The id outlives edits to the line.
            "partialFingerprints": {"primaryLocationLineHash": found.id, "planproof/v1": found.id},
        });
        if let Some(new) = new {
            result["baselineState"] = if *new { "new" } else { "unchanged" }.into();
        }
        result
    };
    let rules = DeadEndKind::ALL.map(|kind| json!({"id": kind, "shortDescription": {"text": kind.description()}}));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "planproof", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "results": report.findings.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}
