//! The inbox with 10,000 items and 1,000 past runs, against a tenth of them; and a diff of 500 files, against one of 5.

use std::error::Error;
use std::fmt::Write as _;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use planproof_project::history::Entry;
use planproof_project::{History, Project};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 21;
const CONFIG: &str = "checks = []\nroles.default = 'sh'\nroles.auditor = 'none'\nagents.sh.command = ['sh', 'agent.sh']\n\
                      audit.max_fix_rounds = 0\ndisk.min_free = '1 MB'\n";
/// Slice N writes N files of 40 lines. Slice 0 writes none, and is blocked.
const AGENT: &str =
    "for n in $(seq $PLANPROOF_SLICE); do seq 40 | sed \"s/.*/v& = $n/\" > f$PLANPROOF_SLICE-$n.py; done\n";

struct Site {
    folder: tempfile::TempDir,
    server: Option<(Child, String)>,
}

fn main() -> Result<ExitCode> {
    let (small, large) = (Site::with_history(1_000, 100)?, Site::with_history(10_000, 1_000)?);
    let [tenth, whole] = medians([(&small, "/"), (&large, "/")], "(4) Today")?;
    let inbox = whole.as_secs_f64() / tenth.as_secs_f64();
    println!("the inbox: {whole:.0?}, and {tenth:.0?} with a tenth: {inbox:.2}x (at most 2x)");

    let mut site = Site::new()?;
    let few = format!("/runs/{}/slices/5", site.run("few.md", 5)?.run.metadata.id);
    let many = format!("/runs/{}/slices/500", site.run("many.md", 500)?.run.metadata.id);
    site.serve()?;
    let [short, long] = medians([(&site, &few), (&site, &many)], "f5")?;
    let [file] = medians([(&site, &format!("{many}/files/499"))], "v40")?;
    println!("a diff of 500 files: {long:.0?} (at most 1s), of 5 files: {short:.0?}; unfolding a file: {file:.0?}");
    Ok(if inbox <= 2.0 && long <= Duration::from_secs(1) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Requests the pages in turn, and returns the median time of each. Each must contain `words`.
fn medians<const N: usize>(pages: [(&Site, &str); N], words: &str) -> Result<[Duration; N]> {
    let client: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let mut times = [(); N].map(|()| Vec::new());
    for _ in 0..ROUNDS {
        for ((site, path), times) in pages.iter().zip(&mut times) {
            let url = &site.server.as_ref().ok_or("there is no server")?.1;
            let started = Instant::now();
            let mut reply = client.get(format!("{url}{path}")).header("authorization", "Bearer key").call()?;
            let page = reply.body_mut().read_to_string()?;
            times.push(started.elapsed());
            if !page.contains(words) {
                return Err(format!("{path} lacks {words}: {page}").into());
            }
        }
    }
    Ok(times.map(|mut times| {
        times.sort_unstable();
        times[ROUNDS / 2]
    }))
}

fn plan(slice: usize) -> String {
    format!(
        "# Plan: Files\n\n### Slice {slice}: Add files\n**Acceptance:**\n- `sh -c 'test -s f{slice}-1.py'` exits 0\n"
    )
}

impl Site {
    fn new() -> Result<Self> {
        let site = Self { folder: tempfile::tempdir()?, server: None };
        fs::create_dir_all(site.top().join("docs/plans"))?;
        fs::write(site.top().join("planproof.toml"), CONFIG)?;
        fs::write(site.top().join("agent.sh"), AGENT)?;
        site.sh("git init -q && git config user.name A && git config user.email a@example.invalid")?;
        site.sh("git add -A && git commit -qm Start")?;
        Ok(site)
    }

    /// Creates a site whose past runs have landed, each with its plan's file. Four things wait in its inbox.
    fn with_history(items: usize, runs: usize) -> Result<Self> {
        let mut site = Self::new()?;
        let id = site.run("docs/plans/first.md", 1)?.run.metadata.id;
        site.sh("$PLANPROOF land --yes")?;
        let project = Project::open_read_only(&site.top())?;
        let stored = serde_json::to_string(&project.journal.entries(&id)?)?;
        let month_ago = jiff::Timestamp::now().checked_sub(jiff::SignedDuration::from_hours(24 * 30))?;
        for number in 1..runs {
            let (copy, name) = (format!("copy-{number}"), format!("past-{number}.md"));
            let mut entries: Vec<Entry> = serde_json::from_str(&stored.replace(&id, &copy).replace("first.md", &name))?;
            for entry in &mut entries {
                entry.at = month_ago;
            }
            project.journal.replace_entries_after(&copy, 0, &entries)?;
            fs::copy(site.top().join("docs/plans/first.md"), site.top().join("docs/plans").join(name))?;
        }
        let mut backlog = "# Backlog\n\n## Ready to Plan\n\n".to_owned();
        for number in 1..=items {
            write!(
                backlog,
                "### BACKLOG-{number:03}: Idea\n- **Description:** A small one.\n- **Status:** ready-to-plan\n\n"
            )?;
        }
        fs::write(site.top().join("docs/BACKLOG.md"), backlog)?;
        fs::write(site.top().join("docs/plans/PLAN-BACKLOG-001.md"), plan(2))?;
        site.sh("git add -A && git commit -qm Plans")?;
        for (name, slice) in [("blocked.md", 0), ("proven.md", 3), ("held.md", 30)] {
            site.run(name, slice)?;
        }
        site.serve()?;
        Ok(site)
    }

    fn top(&self) -> PathBuf {
        self.folder.path().join("repo")
    }

    fn command(&self, script: &str) -> Command {
        #[expect(clippy::disallowed_methods, reason = "it starts the binary from outside")]
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(self.top()).env("PLANPROOF_HOME", self.folder.path().join("home"));
        command.env("PLANPROOF", std::env::var_os("PLANPROOF").unwrap_or(env!("CARGO_BIN_EXE_planproof").into()));
        command
    }

    fn sh(&self, script: &str) -> Result<()> {
        let output = self.command(script).output()?;
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
    }

    /// Writes a plan of one slice, and runs it as far as it goes.
    fn run(&self, name: &str, slice: usize) -> Result<History> {
        fs::write(self.top().join(name), plan(slice))?;
        let output = self.command(&format!("$PLANPROOF run {name} --yes")).output()?;
        History::of_plan(&Project::open_read_only(&self.top())?, name)?
            .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into())
    }

    fn serve(&mut self) -> Result<()> {
        let mut command = self.command("PIPELINE_API_KEY=key exec $PLANPROOF serve --listen 127.0.0.1:0");
        let mut server = command.stdout(Stdio::piped()).spawn()?;
        let greeting = server.stdout.take().and_then(|said| BufReader::new(said).lines().next()).transpose()?;
        let url = greeting.unwrap_or_default().split([' ', ';']).nth(2).unwrap_or_default().to_owned();
        self.server = Some((server, url));
        Ok(())
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if let Some((server, _)) = &mut self.server {
            let _ = server.kill();
            let _ = server.wait();
        }
    }
}
