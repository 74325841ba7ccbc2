//! What we and a supervisor say to each other, over the socket that is its stdin.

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

/// The program's stdin, stdout and stderr.
pub(crate) type Streams = [OwnedFd; 3];

/// A program to run. The next order may follow only [`Report::Idle`].
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SpawnRequest {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub folder: Option<OsString>,
    /// All of it: a supervisor has none, so that it holds nothing that a program was to be denied.
    pub env: Vec<(OsString, OsString)>,
    pub writable: Option<Vec<OsString>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Report {
    Exited(i32),
    Signalled(i32),
    NotStarted(i32),
    /// Follows one of the others, once no descendant of the program is left.
    Idle,
}

impl SpawnRequest {
    /// One byte that carries the streams, then a line of JSON.
    pub fn send(&self, mut control_socket: &UnixStream, streams: &Streams) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let (streams, mut attached) = (streams.each_ref().map(AsFd::as_fd), SendAncillaryBuffer::new(&mut space));
        attached.push(SendAncillaryMessage::ScmRights(&streams));
        retry_on_intr(|| sendmsg(control_socket, &[IoSlice::new(b" ")], &mut attached, SendFlags::empty()))?;
        control_socket.write_all((serde_json::to_string(self)? + "\n").as_bytes())
    }

    /// Nothing, once the lifeline has closed or broken.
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

    /// Those that have arrived whole.
    pub fn all_in(bytes: &[u8]) -> impl Iterator<Item = Self> {
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line.strip_suffix(b"\n")?).ok())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;

    #[test]
    fn an_order_arrives_with_its_streams_whatever_its_bytes_and_size() {
        let odd = OsString::from_vec(b"\xff\n\"".repeat(100_000));
        let request = SpawnRequest {
            program: "a b".into(),
            args: vec![odd, "".into()],
            folder: None,
            env: Vec::new(),
            writable: None,
        };
        let ((ours, theirs), (reader, writer)) = (UnixStream::pair().unwrap(), io::pipe().unwrap());
        let receiving = std::thread::spawn(move || [(); 2].map(|()| SpawnRequest::receive(&theirs)));
        request.send(&ours, &[(); 3].map(|()| writer.try_clone().unwrap().into())).unwrap();
        drop((ours, writer));

        let [Some((received, streams)), None] = receiving.join().unwrap() else { panic!("one order was sent") };
        assert_eq!(received, request);
        for stream in streams {
            rustix::io::write(stream, b"x").unwrap();
        }
        assert_eq!(io::read_to_string(reader).unwrap(), "xxx");
    }
}
