//! `plan show`, `plan check` and `run --dry-run`, which are read-only.

use crate::support::{PLAN, World, two_slices};

const FAULTY: &str = "\
# Plan: Faults

### Slice 1: One
**Files:**
- Modify: `calk.sh`
- Create: `README.md`
- Create: `lib/sub.sh`
- Create: `notes.local`

**Acceptance:**
- `no-such-linter .` exits 0
- `git push` exits 0

### Slice 2: Two
**Depends on:** 1, 9

**Files:**
- Modify: `lib/sub.sh`
- Delete: `tests/test.sh`
";

#[test]
fn check_points_at_each_faulty_line() {
    let world = World::new(FAULTY);
    world.snapshot("plan-check", &world.cli("plan check PLAN").exits(1).out);
    let first = &world.cli("plan check PLAN --json").exits(1).json()["errors"][0];
    assert_eq!((&first["code"], &first["line"]), (&"missing".into(), &5.into()));
    world.cli("plan show PLAN").exits(0).says("not a slice of this plan");
    world.run().exits(2).says("calc.md:15");
}

#[test]
fn a_valid_plan_passes_and_a_vague_or_large_one_gets_warnings() {
    let world = World::new(&two_slices());
    world.cli("plan check PLAN --strict").exits(0).says("strong: 2 slices by a command");
    world.write(PLAN, &format!("## Step 1: Sub\n## Step 2: Mul\n{}", "- [ ] more\n".repeat(31)));
    world.cli("plan check PLAN").exits(0).says("slice 1 has nothing of its own").says("slice 2 is too large");
    world.cli("plan check PLAN --strict").exits(1);
    world.configure("roles.auditor = 'none'");
    world.cli("plan check PLAN").exits(1).says("nothing can prove slice 1");
}

const RICH: &str = "\
# Sums

## Validation Commands
- `sh test.sh`

### Task 1: Add
- [x] add

### Task 2: Sub
**Depends on:** 3

- Modify: `calc.sh`
- Delete: `README.md`

- [ ] Add sub, then run `sh tests/sub.sh`
- [ ] Try it on a phone

### Task 3: Mul
- [ ] Add mul to calc.sh

### Task 4: Div (optional)

## Acceptance criteria
- Each function takes two numbers
";

#[test]
fn show_and_dry_run_print_the_parsed_plan_and_write_nothing() {
    let world = World::new(RICH);
    let everything = || world.sh("ls -AR .. | grep -v '^$'; cat .git/HEAD");
    let before = everything();
    world.snapshot("plan-show", &world.cli("plan show PLAN").exits(0).out);
    world.snapshot("dry-run", &world.cli("run PLAN --dry-run --yes").exits(0).out);
    let dry = world.cli("run PLAN --dry-run --slice 3 --json").exits(0).json();
    assert_eq!((&dry["approval"], dry["slices"].as_array().unwrap().len()), (&"needed".into(), 2));
    world.cli("plan check PLAN").exits(0);
    assert_eq!(everything(), before);
}

#[test]
fn show_needs_no_repository_and_prints_no_escape() {
    let world = World::new("## Task 1: \u{1b}[2JClear\n- [ ] \u{1b}]0;title\u{7}\n");
    world.sh("rm -rf .git; echo 'broken' > planproof.toml");
    assert!(!world.cli("plan show PLAN").exits(0).says("Clear").out.contains('\u{1b}'));
}
