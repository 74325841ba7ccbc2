//! The gates that read a commit, on a real repository.
#![cfg(test)]

use std::fmt::Write as _;
use std::path::Path;

use planproof_exec::Cmd;
use planproof_gates::citations::GitSources;
use planproof_gates::{Candidate, Text, changed, scope};
use planproof_git::Repo;
use planproof_model::FileAction::{self, Create, Delete, Modify};
use planproof_model::audit::{Side, Sources};
use planproof_model::paths::ProjectDir;
use planproof_model::{Criterion, Finding, Oid, PlannedFile, Slice};

/// Commits what `script` does to a small repository, and hands on that commit.
fn with_commit(script: &str, test: impl FnOnce(&Candidate<'_>)) {
    let folder = tempfile::tempdir().unwrap();
    let script = format!(
        "set -e; git init -q; git config user.name A; git config user.email a@example.invalid
         commit() {{ git add -A; git commit -q --allow-empty -m a; }}
         printf '1\\n2\\n3\\n4\\n5\\n' > a.txt; echo b > b.txt; echo ignored > .gitignore; echo plan > plan.md; commit
         {script}
         commit"
    );
    let shell = Cmd::shell(&script).cwd(folder.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
    assert!(shell.output(&[], 1 << 16).unwrap().status.success());
    let repo = Repo::discover(folder.path()).unwrap();
    let [parent, commit] = ["HEAD^", "HEAD"].map(|name| repo.resolve(name).unwrap().unwrap().commit);
    test(&Candidate { repo: &repo, project: &ProjectDir::new(""), parent: &parent, commit: &commit, plan: "plan.md" });
}

fn listing(files: &[(FileAction, &str)]) -> Slice {
    Slice {
        files: files.iter().map(|(action, path)| PlannedFile::new(*action, *path, 1)).collect(),
        ..Slice::default()
    }
}

fn summaries(findings: &[Finding]) -> String {
    findings.iter().map(|finding| &*finding.summary).collect::<Vec<_>>().join("; ")
}

#[test]
fn each_changed_file_but_the_plan_is_read_if_it_is_text_of_up_to_four_mebibytes() {
    let script =
        "rm b.txt; echo x > plan.md; printf 'a\\0' > binary; yes | head -c 4194304 > full; (cat full; echo) > huge";
    with_commit(script, |candidate| {
        let files = candidate.load(&candidate.changes().unwrap()).unwrap();
        let [gone, binary, full, huge] = &files[..] else { panic!("{} files", files.len()) };
        assert_eq!((gone.old.whole(), &gone.new, &binary.old), (Some("b\n"), &Text::Absent, &Text::Absent));
        assert_eq!((binary.new.fault(), huge.new.fault()), ("binary", "larger than 4 MiB"));
        assert_eq!(binary.new, Text::Binary);
        assert_eq!(full.new.whole().map(str::len), Some(4 << 20));
    });
}

#[test]
fn the_listed_files_are_changed_made_and_deleted() {
    with_commit("echo 6 >> a.txt; echo new > new.txt; rm b.txt; echo x > ignored", |candidate| {
        let check = |slice: &Slice| changed::check(candidate, slice, &candidate.changes().unwrap(), true).unwrap();
        let found = |files| summaries(&check(&listing(files)));
        assert_eq!(found(&[(Modify, "a.txt"), (Create, "new.txt"), (Delete, "b.txt"), (Modify, "absent")]), "");
        assert_eq!(found(&[(Create, "*.txt"), (Delete, "absent")]), "");
        assert_eq!(found(&[(Modify, "other.txt")]), "none of the slice's files was changed: other.txt");
        assert_eq!(found(&[(Delete, "a.txt"), (Create, "b.txt")]), "a.txt was not deleted; b.txt was not created");
        let ignored = check(&listing(&[(Modify, "a.txt"), (Create, "ignored"), (Create, "absent")]));
        assert!(ignored[0].detail.contains("Git ignores") && ignored[1].detail.is_empty());

        let shared = vec![PlannedFile { shared: true, ..PlannedFile::new(Create, "absent", 1) }];
        let with_shared = |closes| summaries(&check(&Slice { files: shared.clone(), closes, ..Slice::default() }));
        assert_eq!((&*with_shared(false), &*with_shared(true)), ("", "absent was not created"));
    });
}

#[test]
fn no_change_is_right_only_for_a_slice_that_verifies_or_whose_auditor_can_say_so() {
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
fn conflict_markers_of_either_end_are_found() {
    with_commit("echo '<<<<<<< a' > c; echo '>>>>>>> b' > d; echo '=======' > e", |candidate| {
        let files = candidate.load(&candidate.changes().unwrap()).unwrap();
        let found: Vec<_> = files.iter().filter_map(changed::unresolved).collect();
        assert_eq!(summaries(&found), "c still has conflict markers; d still has conflict markers");
    });
}

#[test]
fn what_is_outside_the_slice_is_named_unless_it_was_granted() {
    let script = "echo 6 >> a.txt; rm b.txt; ln -s a.txt in; ln -s ../x out; mkdir many; for n in $(seq 10 31); do echo > many/$n; done";
    with_commit(script, |candidate| {
        let found =
            |files, granted| scope::check(candidate, &listing(files), granted, &candidate.entries().unwrap()).unwrap();
        let link = "out is a link that leads out of the repository";
        assert_eq!(summaries(&found(&[], &[])), link);
        let most = [(Modify, "a.txt"), (Create, "in"), (Create, "out"), (Create, "many/")];
        assert_eq!(summaries(&found(&most, &["b.txt"])), link);
        assert_eq!(summaries(&found(&most, &[])), format!("b.txt was deleted, outside the slice's files; {link}"));
        assert_eq!(
            found(&[(Modify, "*.txt"), (Create, "in"), (Create, "out")], &[])[20].summary,
            "so were many/30, many/31"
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

        let broken = Candidate { parent: &Oid::new("1".repeat(40)), ..*candidate };
        let mut sources = GitSources::new(&broken, Path::new("/"));
        assert!(!sources.changed("a.txt", Side::Base, 1..=5) && sources.finish().is_err());
    });
}
