//! The ticket API with 10,000 tickets and 64 clients on loopback.

use std::fmt::Write as _;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use planproof_exec::Cmd;

const TICKETS: usize = 10_000;
const CLIENTS: usize = 64;
const LENGTH: Duration = Duration::from_secs(5);

fn main() -> io::Result<ExitCode> {
    let folder = tempfile::tempdir()?;
    let top = folder.path().join("repo");
    Cmd::new("git").args(["init", "-q"]).arg(&top).output(&[], 0)?;
    let backlog = (1..=TICKETS).fold("# Backlog\n\n## Ready to Plan\n\n".to_owned(), |mut text, number| {
        let _ = write!(
            text,
            "### BACKLOG-{number:03}: Idea\n- **Description:** A small one.\n- **Status:** ready-to-plan\n\n"
        );
        text
    });
    fs::create_dir(top.join("docs"))?;
    fs::write(top.join("docs/BACKLOG.md"), backlog)?;
    #[expect(clippy::disallowed_methods, reason = "it starts the binary from outside")]
    let mut command =
        std::process::Command::new(std::env::var_os("PLANPROOF").unwrap_or(env!("CARGO_BIN_EXE_planproof").into()));
    command.args(["serve", "--listen", "127.0.0.1:0"]).current_dir(top).stdout(Stdio::piped());
    let mut server =
        command.env("PIPELINE_API_KEY", "key").env("PLANPROOF_HOME", folder.path().join("home")).spawn()?;
    let greeting =
        server.stdout.take().and_then(|said| BufReader::new(said).lines().next()).transpose()?.unwrap_or_default();
    let ratio = measure_all(greeting.split(['/', ';']).nth(2).unwrap_or_default());
    server.kill()?;
    server.wait()?;
    let ratio = ratio?;
    println!("reading against health: {ratio:.2}x (at least 0.5x)");
    Ok(if ratio >= 0.5 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn measure_all(address: &str) -> io::Result<f64> {
    let rest = "HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer key\r\n";
    let health = measure("health", address, &|| format!("GET /health {rest}\r\n"))?;
    let read = measure("read a ticket", address, &|| {
        format!("GET /public/tickets/BACKLOG-{:03} {rest}\r\n", fastrand::usize(1..=TICKETS))
    })?;
    measure("add a ticket", address, &|| {
        format!("POST /v1/tickets {rest}Content-Length: 15\r\n\r\n{{\"title\":\"New\"}}")
    })?;
    Ok(read / health)
}

/// Prints the request rate and the 99th percentile of latency, and returns the rate.
fn measure(name: &str, address: &str, request: &(dyn Fn() -> String + Sync)) -> io::Result<f64> {
    let started = Instant::now();
    let client = || {
        let (mut stream, mut times) = (BufReader::new(TcpStream::connect(address)?), Vec::new());
        while started.elapsed() < LENGTH {
            let sent = Instant::now();
            stream.get_mut().write_all(request().as_bytes())?;
            read_answer(&mut stream)?;
            times.push(sent.elapsed());
        }
        io::Result::Ok(times)
    };
    let each = thread::scope(|scope| {
        [(); CLIENTS].map(|()| scope.spawn(client)).map(|one| one.join().expect("a client has panicked"))
    });
    let mut times = each.into_iter().collect::<io::Result<Vec<_>>>()?.concat();
    times.sort_unstable();
    let rate = f64::from(u32::try_from(times.len()).unwrap_or(u32::MAX)) / started.elapsed().as_secs_f64();
    println!("{name:<16}{rate:>8.0} a second, 99% within {:.1?}", times[times.len() * 99 / 100]);
    Ok(rate)
}

fn read_answer(stream: &mut BufReader<TcpStream>) -> io::Result<()> {
    let mut head = String::new();
    while stream.read_line(&mut head)? > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let length = length.filter(|_| head.starts_with("HTTP/1.1 20")).ok_or_else(|| io::Error::other(head.clone()))?;
    stream.read_exact(&mut vec![0; length])
}
