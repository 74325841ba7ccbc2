//! Runs shell scripts with an isolated home folder, and measures their CPU time.

use std::path::Path;
use std::{fs, io};

use planproof_exec::Cmd;

/// Runs `script` and returns its stdout.
pub fn sh(top: &Path, script: &str) -> io::Result<String> {
    let shell = Cmd::shell(script)
        .cwd(top)
        .env("PLANPROOF", std::env::var_os("PLANPROOF").unwrap_or(env!("CARGO_BIN_EXE_planproof").into()));
    let home = top.with_file_name("home");
    let shell = shell.env("PLANPROOF_HOME", home.join("state")).env("HOME", home).env("EMAIL", "bench@example.invalid");
    let output = shell.env("GIT_AUTHOR_NAME", "Bench").env("GIT_COMMITTER_NAME", "Bench").output(&[], 1 << 20)?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(io::Error::other(format!("{script}: {}", output.stderr)))
}

/// Returns the mean CPU milliseconds of `script` and its children. `$n` holds the iteration number.
pub fn cpu(top: &Path, turns: u32, script: &str) -> io::Result<f64> {
    let spent = || -> io::Result<f64> {
        // The children's user and system time, in hundredths of a second.
        let stat = fs::read_to_string("/proc/self/stat")?;
        let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(13).take(2);
        Ok(fields.filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() * 10.0)
    };
    let before = spent()?;
    sh(top, &format!("for n in $(seq {turns}); do {{ {script}; }} >/dev/null || exit; done"))?;
    Ok((spent()? - before) / f64::from(turns))
}

/// Returns the peak resident memory of a command's main process, in MiB.
pub fn peak_mib(top: &Path, command: &str) -> io::Result<f64> {
    let watch = format!("{command} >/dev/null & while grep VmHWM /proc/$!/status; do sleep 0.02; done; wait $!");
    Ok(sh(top, &watch)?.split_whitespace().filter_map(|word| word.parse().ok()).fold(0.0, f64::max) / 1024.0)
}

/// Commits source files until there are `files` of them. One in fifty gets a TODO and a documentation page.
pub fn grow_to(top: &Path, files: usize) -> io::Result<()> {
    let code = "pub fn price(cents: u32) -> u32 { cents.saturating_add(1) } // rounds up\n".repeat(150);
    fs::create_dir_all(top.join("docs"))?;
    for number in 0..files {
        let (path, mut text) = (format!("src/part{}/file{number}.rs", number / 100), code.clone());
        fs::create_dir_all(top.join(format!("src/part{}", number / 100)))?;
        if number % 50 == 0 {
            let page = format!("## Prices\n\nThey are in `{path}`.\n\n").repeat(20);
            fs::write(top.join(format!("docs/{number}.md")), page)?;
            text = format!("{text}// TODO: test {number}\n");
        }
        fs::write(top.join(path), text)?;
    }
    // Sleep first, because git rereads each file that is as new as its index.
    sh(top, "sleep 1 && git add -A && git -c gc.auto=0 commit -qm Grow").map(drop)
}
