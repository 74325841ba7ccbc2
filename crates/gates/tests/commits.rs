//! Tests of the gates that read a commit, on a real repository.
#![cfg(test)]

mod support;

use std::fmt::Write as _;
use std::path::Path;

use planproof_gates::citations::GitSources;
use planproof_gates::{Candidate, changed, intact, scope};
use planproof_model::FileAction::{self, Create, Delete, Modify};
use planproof_model::audit::{Side, Sources};
use planproof_model::{CommitId, Criterion, Finding, PlannedFile, Slice};
use support::with_commit;

fn slice_with_files(files: &[(FileAction, &str)]) -> Slice {
    Slice {
        files: files.iter().map(|(action, path)| PlannedFile::new(*action, *path, 1)).collect(),
        ..Slice::default()
    }
}

fn summaries(findings: &[Finding]) -> String {
    findings.iter().map(|finding| &*finding.summary).collect::<Vec<_>>().join("; ")
}

fn violations(candidate: &Candidate<'_>) -> Vec<String> {
    let files = intact::load(candidate, &candidate.entries().unwrap()).unwrap();
    intact::examine(&files)
        .violations
        .iter()
        .map(|violation| format!("{} {}", violation.path, violation.what))
        .collect()
}

#[test]
fn unusual_names_encodings_and_large_files_do_not_hide_a_weakened_test() {
    let script = r#"
        tests() {
            mkdir -p '~' tests
            for name in '~/test_a.py' "$(printf 'test_caf\351.py')" "$(printf 'test_a\nb.py')"; do
                printf 'def test_a():\n    assert f() == %s\n' $1 > "$name"
            done
            printf 'def test_a():\n    assert f() == %s\n' $1 | iconv -t UTF-16 > test_wide.py
        }
        tests 1; commit; tests 2
        for n in $(seq 10); do yes 1,2,3 | head -c 4000000 > tests/$n.csv; done"#;
    with_commit(script, |candidate| {
        let paths = ["test_a\nb.py", "test_caf\\xE9.py", "test_wide.py", "~/test_a.py"];
        assert_eq!(violations(candidate), paths.map(|path| format!("{path} no longer checks with 1")));
    });
}

#[test]
fn a_test_or_a_runner_setting_that_cannot_be_read_is_refused() {
    let script = r"echo 'def test_a(): assert 1' | tee test_a.py > test_b.py; commit
        printf '#\0' >> test_a.py; yes '#' | head -c 4194305 > conftest.py; head -c 1048576 conftest.py >> test_b.py";
    with_commit(script, |candidate| {
        let expected = [
            "test_a.py is binary or too large, so its tests cannot be compared",
            "test_b.py is binary or too large, so its tests cannot be compared",
            "conftest.py is binary or too large, so how it runs the tests cannot be examined",
        ];
        assert_eq!(violations(candidate), expected);
    });
}

#[test]
fn listed_files_must_be_modified_created_or_deleted_as_planned() {
    with_commit("echo 6 >> a.txt; echo new > new.txt; rm b.txt; echo x > ignored", |candidate| {
        let check = |slice: &Slice| changed::check(candidate, slice, &candidate.changes().unwrap(), true).unwrap();
        let found = |files| summaries(&check(&slice_with_files(files)));
        assert_eq!(found(&[(Modify, "a.txt"), (Create, "new.txt"), (Delete, "b.txt"), (Modify, "absent")]), "");
        assert_eq!(found(&[(Create, "*.txt"), (Delete, "absent")]), "");
        assert_eq!(found(&[(Modify, "other.txt")]), "none of the slice's files was changed: other.txt");
        assert_eq!(found(&[(Delete, "a.txt"), (Create, "b.txt")]), "a.txt was not deleted; b.txt was not created");
        let ignored = check(&slice_with_files(&[(Modify, "a.txt"), (Create, "ignored"), (Create, "absent")]));
        assert!(ignored[0].detail.contains("Git ignores") && ignored[1].detail.is_empty());

        let shared = vec![PlannedFile { shared: true, ..PlannedFile::new(Create, "absent", 1) }];
        let with_shared = |closes| summaries(&check(&Slice { files: shared.clone(), closes, ..Slice::default() }));
        assert_eq!((&*with_shared(false), &*with_shared(true)), ("", "absent was not created"));
    });
}

#[test]
fn an_empty_change_passes_only_for_a_verifying_slice_or_with_a_command_and_an_auditor() {
    with_commit("", |candidate| {
        let passes = |title: &str, criterion: Criterion, has_auditor| {
            let slice = Slice { title: title.into(), criteria: vec![criterion], ..Slice::default() };
            changed::check(candidate, &slice, &[], has_auditor).unwrap().is_empty()
        };
        let command = || Criterion { command: Some("true".into()), ..Criterion::default() };
        assert!(passes("Verify it", Criterion::default(), false) && passes("Build it", command(), true));
        assert!(!passes("Build it", command(), false));
        for weak in [
            Criterion::default(),
            Criterion { inferred: true, ..command() },
            Criterion { id: "plan-1".into(), ..command() },
        ] {
            assert!(!passes("Build it", weak, true));
        }
    });
}

#[test]
fn a_submodule_may_not_be_deleted_even_where_the_scope_is_open() {
    let script = "git init -q lib; git -C lib -c user.name=A -c user.email=a@b.c commit -q --allow-empty -m a; commit; rm -rf lib";
    with_commit(script, |candidate| {
        let findings = scope::check(candidate, &Slice::default(), &[], &candidate.entries().unwrap()).unwrap();
        assert_eq!(summaries(&findings), "lib is a submodule, and was deleted");
    });
}

#[test]
fn opening_and_closing_conflict_markers_are_found() {
    with_commit("echo '<<<<<<< a' > c; echo '>>>>>>> b' > d; echo '=======' > e", |candidate| {
        let entries = candidate.entries().unwrap();
        let found: Vec<_> =
            entries.iter().filter_map(|entry| changed::check_conflict_markers(candidate, entry).unwrap()).collect();
        assert_eq!(summaries(&found), "c still has conflict markers; d still has conflict markers");
    });
}

#[test]
fn changes_outside_the_scope_are_reported_unless_granted() {
    let script = "echo 6 >> a.txt; rm b.txt; ln -s a.txt in; ln -s ../x out; mkdir many; for n in $(seq 10 31); do echo > many/$n; done";
    with_commit(script, |candidate| {
        let found = |files, granted| {
            scope::check(candidate, &slice_with_files(files), granted, &candidate.entries().unwrap()).unwrap()
        };
        let link = "out is a link that leads out of the repository";
        assert_eq!(summaries(&found(&[], &[])), link);
        let most = [(Modify, "a.txt"), (Create, "in"), (Create, "out"), (Create, "many/")];
        assert_eq!(summaries(&found(&most, &["b.txt"])), link);
        assert_eq!(summaries(&found(&most, &[])), format!("b.txt was deleted, outside the slice's files; {link}"));
        assert_eq!(
            found(&[(Modify, "*.txt"), (Create, "in"), (Create, "out")], &[])[20].summary,
            "also changed outside the slice's files: many/30, many/31"
        );
    });
}

#[test]
fn a_citation_is_read_from_the_commit_that_it_names() {
    with_commit("rm b.txt; printf 'a\\0' > binary; seq 300000 > long", |candidate| {
        let mut sources = GitSources::new(candidate, Path::new("/tree"));
        assert_eq!(sources.file("/tree/./b.txt", Side::Base), Ok(("b.txt".into(), "b\n".into())));
        assert_eq!(sources.file("binary", Side::Candidate).unwrap().1, "");
        assert!(sources.file("long", Side::Candidate).unwrap().1.ends_with("\n300000\n"));
        let mut refusals = String::new();
        for path in ["b.txt", "plan.md", "../a.txt"] {
            writeln!(refusals, "{}", sources.file(path, Side::Candidate).unwrap_err()).unwrap();
        }
        assert!(
            ["b.txt after the change", "is the plan", "not a file of"].iter().all(|words| refusals.contains(words)),
            "{refusals}"
        );
        assert!(sources.finish().is_ok());
    });
}

#[test]
fn only_the_lines_that_were_added_or_removed_count_as_changed() {
    with_commit("printf '1\\n3\\n4\\nnew\\n5\\n' > a.txt", |candidate| {
        let mut sources = GitSources::new(candidate, Path::new("/"));
        let mut changed =
            |side| (1..=5).filter(|line| sources.changed("a.txt", side, *line..=*line)).collect::<Vec<_>>();
        assert_eq!((changed(Side::Base), changed(Side::Candidate)), (vec![2], vec![4]));
        assert!(!sources.changed("a.txt", Side::Candidate, 1..=3) && sources.changed("a.txt", Side::Candidate, 1..=5));

        let broken = Candidate { parent: &CommitId::new("1".repeat(40)), ..*candidate };
        let mut sources = GitSources::new(&broken, Path::new("/"));
        assert!(!sources.changed("a.txt", Side::Base, 1..=5) && sources.finish().is_err());
    });
}
