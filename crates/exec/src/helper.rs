//! Trusted programs that stay running between requests, since a request costs far less than a new process.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use crate::pump::{Pump, Stream};
use crate::{Capture, Cmd};

/// A long-running helper process. It is killed on drop, so it must leave no work unfinished between requests.
#[derive(Debug)]
pub struct Helper(Child);

impl Cmd {
    /// Starts the command as a [`Helper`], with all three streams piped.
    pub fn spawn_helper(&self) -> io::Result<Helper> {
        self.log_start();
        self.std_command().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map(Helper)
    }

    /// Like [`Self::spawn_helper`], but a signal to planproof's process group does not reach the helper.
    pub fn spawn_detached_helper(&self) -> io::Result<Helper> {
        self.log_start();
        self.std_command()
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(Helper)
    }
}

impl Helper {
    /// Writes `question` to the helper, and reads its stdout until `is_complete` accepts the answer.
    ///
    /// If the helper exits first, the inner error holds its stderr.
    pub fn ask(&mut self, question: &[u8], is_complete: impl Fn(&[u8]) -> bool) -> io::Result<Result<Vec<u8>, String>> {
        let Child { stdin: Some(stdin), stdout: Some(stdout), stderr: Some(stderr), .. } = &self.0 else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let mut pump = Pump::new();
        pump.write_to(stdin.as_fd().try_clone_to_owned()?, question)?;
        pump.read_from(Stream::Stdout, Some(stdout.as_fd().try_clone_to_owned()?));
        pump.read_from(Stream::Stderr, Some(stderr.as_fd().try_clone_to_owned()?));
        let mut answer = Vec::new();
        let mut error_output = Capture::new(16 * 1024);
        while !is_complete(&answer) {
            let was_ready = pump.poll_once(&mut |stream, bytes| match stream {
                Stream::Stdout => answer.extend_from_slice(bytes),
                Stream::Stderr => error_output.push(bytes),
            })?;
            if pump.is_drained() || !(was_ready || pump.is_open(Stream::Stdout)) {
                return Ok(Err(error_output.into_text()));
            }
        }
        Ok(Ok(answer))
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_helper_answers_repeatedly_and_returns_stderr_when_it_exits() {
        let mut helper = Cmd::shell("read a; echo $a; read b; echo $b; read c; echo no $c >&2").spawn_helper().unwrap();
        let mut ask = |word: &str| helper.ask(word.as_bytes(), |answer| answer.ends_with(b"\n")).unwrap();
        assert_eq!([ask("a\n"), ask("b\n"), ask("c\n")], [Ok(b"a\n".into()), Ok(b"b\n".into()), Err("no c\n".into())]);
    }
}
