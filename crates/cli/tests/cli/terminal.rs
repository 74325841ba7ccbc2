//! Interactive prompts and progress on a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::approval::deleting;
use crate::support::planner::{ITEM_PLAN, draft};
use crate::support::{PLAN, PLANPROOF, World, one_slice};

/// Runs planproof on a terminal with `keys` typed ahead. Returns the exit code and all terminal output.
fn typed(world: &World, args: &[&str], keys: &str) -> (i32, String) {
    let (child, screen) = start(world, args);
    finish(child, screen, keys)
}

fn start(world: &World, args: &[&str]) -> (Child, File) {
    let screen = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
    // macOS has no flag of `openpt` for this.
    rustix::io::fcntl_setfd(&screen, rustix::io::FdFlags::CLOEXEC).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let name = ptsname(&screen, Vec::new()).unwrap().into_string().unwrap();
    let side = || File::options().read(true).write(true).open(&name).unwrap();
    let child = world
        .command(PLANPROOF)
        .args(args)
        .env("TERM", "xterm")
        .stdin(side())
        .stdout(side())
        .stderr(side())
        .spawn()
        .unwrap();
    (child, screen)
}

/// Waits for `question`, and types `keys`. Returns the output up to the question.
fn answer(screen: &mut File, question: &str, keys: &str) -> String {
    let (mut drawn, mut byte) = (Vec::new(), [0]);
    while !drawn.ends_with(question.as_bytes()) {
        screen.read_exact(&mut byte).unwrap();
        drawn.extend(byte);
    }
    screen.write_all(keys.as_bytes()).unwrap();
    String::from_utf8_lossy(&drawn).into_owned()
}

fn finish(mut child: Child, mut screen: File, keys: &str) -> (i32, String) {
    screen.write_all(keys.as_bytes()).unwrap();
    let mut drawn = Vec::new();
    // A terminal whose other side has closed gives an error, not the end of a file.
    let _ = screen.read_to_end(&mut drawn);
    (child.wait().unwrap().code().unwrap(), String::from_utf8_lossy(&drawn).into_owned())
}

#[test]
fn cancel_starts_nothing() {
    let world = deleting(&one_slice());
    assert_eq!((typed(&world, &["run", PLAN], "what?\nc\n").0, world.calls().as_str()), (3, ""));
}

#[test]
fn modify_opens_the_editor_and_proceed_approves_the_new_text() {
    let mut world = deleting(&one_slice());
    world.set_env("EDITOR", "sed -i s/Arithmetic/Sums/");
    let (code, drawn) = typed(&world, &["run", PLAN], "m\nproceed\n");
    assert_eq!((code, drawn.matches("Run this plan?").count()), (0, 2), "{drawn}");
    assert!(world.proven(PLAN).contains("Sums"));
    assert_eq!(typed(&world, &["land"], "n\n").0, 3);
    assert_eq!(typed(&world, &["land"], "y\n").0, 0);
}

#[test]
fn a_live_line_shows_the_slice_and_its_stage() {
    let (code, drawn) = typed(&World::new(&one_slice()), &["run", PLAN], "");
    assert!(code == 0 && drawn.contains("slice 1 (1/1) · building") && drawn.contains("00:00:0"), "{drawn}");
}

#[test]
fn a_new_plan_is_reviewed_with_feedback_and_research_and_then_approved() {
    let world = World::planning(&[&draft(), &draft().replace("Let callers", "Let all")]);
    let (child, mut screen) = start(&world, &["plan", "new", "Subtraction"]);
    let drawn =
        ["f\nUse option\nA\n", "r\nOverflow\n", "a\n"].map(|keys| answer(&mut screen, "this plan?", keys)).concat();
    let code = finish(child, screen, "").0;
    assert!(world.prompt("planner..2").contains("Use option\nA"), "pasted feedback is taken whole");
    assert!(code == 0 && drawn.contains("Pivot Trigger") && drawn.contains("+Let all subtract."), "{drawn}");
    assert_eq!(world.calls(), "researcher. planner. planner. researcher. planner.");
    assert!(world.read(ITEM_PLAN).contains("_Revision: 3_"));
    assert_eq!(world.ticket(1), "planned TASKING");
}

#[test]
fn a_plan_that_is_edited_during_its_review_is_shown_again_and_not_approved() {
    let world = World::planned();
    world.cli("plan review BACKLOG-001").exits(3);
    let (child, mut screen) = start(&world, &["plan", "review", "BACKLOG-001"]);
    answer(&mut screen, "this plan?", "");
    world.write(ITEM_PLAN, &world.read(ITEM_PLAN).replace("Let callers", "Let nobody"));
    screen.write_all(b"approve\napprove\n").unwrap();
    let drawn = answer(&mut screen, "this plan?", "cancel\n");
    let code = finish(child, screen, "").0;
    assert!(code == 0 && drawn.contains("edited during the review") && drawn.contains("Let nobody"), "{drawn}");
    assert_eq!(world.ticket(1), "planned PLANNING");
}

#[test]
fn review_shows_each_question_with_its_diff_and_takes_one_key() {
    for (keys, readmes) in [(["a", ""], 0), (["r", "Keep it\n"], 1)] {
        let world = crate::questions::with_a_question();
        world.run().exits(3);
        let (child, mut screen) = start(&world, &["review"]);
        let shown = answer(&mut screen, "Slice 1?", keys[0]);
        assert!(shown.contains("-# calc") && shown.contains("README.md") && !shown.contains("mul()"), "{shown}");
        if readmes == 1 {
            answer(&mut screen, "What is wrong with it?", keys[1]);
        }
        let (code, drawn) = finish(child, screen, "");
        assert!(code == 0 && drawn.contains("No question is open"), "{drawn}");
        world.run().exits(0);
        assert_eq!(world.git("ls-tree planproof/calc README.md").lines().count(), readmes);
    }
}
