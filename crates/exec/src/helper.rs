//! A program that we trust and keep running, since asking it costs far less than starting it.

use std::io;
use std::os::fd::AsFd;
use std::process::{Child, Stdio};

use crate::pump::{Pump, Stream};
use crate::{Capture, Cmd};

/// It is killed when it is dropped, so it must leave nothing half done between two answers.
#[derive(Debug)]
pub struct Helper(Child);

impl Cmd {
    pub fn keep_running(&self) -> io::Result<Helper> {
        self.log_start();
        self.std_command().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map(Helper)
    }
}

impl Helper {
    /// Reads until the answer `is_enough`. If the program ends first, the inner error has its last words.
    pub fn ask(&mut self, question: &[u8], is_enough: impl Fn(&[u8]) -> bool) -> io::Result<Result<Vec<u8>, String>> {
        let Child { stdin: Some(stdin), stdout: Some(stdout), stderr: Some(stderr), .. } = &self.0 else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let mut pump = Pump::new();
        pump.write_to(stdin.as_fd().try_clone_to_owned()?, question)?;
        pump.read_from(Stream::Stdout, Some(stdout.as_fd().try_clone_to_owned()?));
        pump.read_from(Stream::Stderr, Some(stderr.as_fd().try_clone_to_owned()?));
        let (mut answer, mut complaint) = (Vec::new(), Capture::new(16 * 1024));
        while !is_enough(&answer) {
            let moved = pump.turn(&mut |stream, bytes| match stream {
                Stream::Stdout => answer.extend_from_slice(bytes),
                Stream::Stderr => complaint.push(bytes),
            })?;
            if pump.is_drained() || !(moved || pump.is_open(Stream::Stdout)) {
                return Ok(Err(complaint.into_text()));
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
    fn it_answers_again_and_again_and_tells_why_it_ended() {
        let mut helper = Cmd::shell("read a; echo $a; read b; echo $b; read c; echo no $c >&2").keep_running().unwrap();
        let mut ask = |word: &str| helper.ask(word.as_bytes(), |answer| answer.ends_with(b"\n")).unwrap();
        assert_eq!([ask("a\n"), ask("b\n"), ask("c\n")], [Ok(b"a\n".into()), Ok(b"b\n".into()), Err("no c\n".into())]);
    }
}
