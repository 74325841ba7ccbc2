//! With a person at a real terminal.

use std::fs::File;
use std::io::{Read, Write};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::approval::deleting;
use crate::support::{PLAN, PLANPROOF, World, one_slice};

/// Runs planproof on a terminal with these keys typed ahead. Gives the exit code, and all that was drawn.
fn typed(world: &World, args: &[&str], keys: &str) -> (i32, String) {
    let mut screen = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap());
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let name = ptsname(&screen, Vec::new()).unwrap().into_string().unwrap();
    let side = || File::options().read(true).write(true).open(&name).unwrap();
    let mut child = world
        .command(PLANPROOF)
        .args(args)
        .env("TERM", "xterm")
        .stdin(side())
        .stdout(side())
        .stderr(side())
        .spawn()
        .unwrap();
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
