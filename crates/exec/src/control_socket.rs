//! The messages between planproof and a supervisor, sent over the socket that is the supervisor's stdin.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

use crate::sandbox::Rules;

/// The program's stdin, stdout and stderr.
pub(crate) type Streams = [OwnedFd; 3];

/// A program for a supervisor to run. The next request may be sent only after [`Report::Idle`].
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SpawnRequest {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub folder: Option<OsString>,
    /// The complete environment. A supervisor starts without one, so it holds no variable that a program must not see.
    pub env: Vec<(OsString, OsString)>,
    pub sandbox: Option<Rules>,
    /// Whether stopping the program begins with SIGINT.
    pub interrupts_first: bool,
}

/// A message from a supervisor about its current program.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Report {
    Exited(i32),
    Signalled(i32),
    /// The program could not be started. Holds the `errno`.
    NotStarted(i32),
    /// Follows one of the other reports, once all of the program's descendants have exited.
    Idle,
}

impl SpawnRequest {
    /// Sends one byte with the streams' file descriptors attached, then the request as a line of JSON.
    pub fn send(&self, mut control_socket: &UnixStream, streams: &Streams) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let streams = streams.each_ref().map(AsFd::as_fd);
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(&streams));
        retry_on_intr(|| sendmsg(control_socket, &[IoSlice::new(b" ")], &mut attached, SendFlags::empty()))?;
        control_socket.write_all((serde_json::to_string(self)? + "\n").as_bytes())
    }

    /// Waits for the next request. Returns `None` once the control socket is closed or broken.
    pub fn receive(control_socket: &UnixStream) -> Option<(Self, Streams)> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut attached = RecvAncillaryBuffer::new(&mut space);
        retry_on_intr(|| recvmsg(control_socket, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::empty()))
            .ok()?;
        let RecvAncillaryMessage::ScmRights(streams) = attached.drain().next()? else { return None };
        let streams: Streams = streams.collect::<Vec<_>>().try_into().ok()?;
        streams.iter().try_for_each(|stream| fcntl_setfd(stream, FdFlags::CLOEXEC)).ok()?;
        let line = BufReader::new(control_socket).lines().next()?.ok()?;
        Some((serde_json::from_str(&line).ok()?, streams))
    }
}

impl Report {
    pub fn send(self, mut control_socket: &UnixStream) -> io::Result<()> {
        control_socket.write_all((serde_json::to_string(&self)? + "\n").as_bytes())
    }

    /// Parses the reports in `bytes`, ignoring an incomplete last line.
    pub(crate) fn parse_all(bytes: &[u8]) -> impl Iterator<Item = Self> {
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line.strip_suffix(b"\n")?).ok())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;

    #[test]
    fn a_large_request_with_invalid_utf8_arrives_with_its_streams() {
        let odd = OsString::from_vec(b"\xff\n\"".repeat(100_000));
        let request = SpawnRequest {
            program: "a b".into(),
            args: vec![odd, "".into()],
            folder: None,
            env: Vec::new(),
            sandbox: None,
            interrupts_first: false,
        };
        let (ours, theirs) = UnixStream::pair().unwrap();
        let (reader, writer) = io::pipe().unwrap();
        let receiving = std::thread::spawn(move || [(); 2].map(|()| SpawnRequest::receive(&theirs)));
        request.send(&ours, &[(); 3].map(|()| writer.try_clone().unwrap().into())).unwrap();
        drop((ours, writer));

        let [Some((received, streams)), None] = receiving.join().unwrap() else { panic!("one request was sent") };
        assert_eq!(received, request);
        for stream in streams {
            rustix::io::write(stream, b"x").unwrap();
        }
        assert_eq!(io::read_to_string(reader).unwrap(), "xxx");
    }
}
