//! Reads and writes a child's pipes on one thread, using `poll`.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// The timeout of one poll, which bounds how late a deadline or a cancellation is noticed.
const POLL_TIMEOUT: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// Polls several readers, each identified by a `Tag`, and at most one writer.
pub(crate) struct Pump<'a, Tag> {
    readers: Vec<(Tag, File)>,
    /// The pipe to write to, and the bytes that remain to be written.
    writer: Option<(File, &'a [u8])>,
    buffer: Vec<u8>,
}

impl<'a, Tag: Copy + PartialEq> Pump<'a, Tag> {
    pub fn new() -> Self {
        Self { readers: Vec::new(), writer: None, buffer: vec![0; 64 * 1024] }
    }

    pub fn read_from(&mut self, tag: Tag, source: Option<impl Into<OwnedFd>>) {
        self.readers.extend(source.map(|source| (tag, File::from(source.into()))));
    }

    pub(crate) fn write_to(&mut self, sink: impl Into<OwnedFd>, bytes: &'a [u8]) -> io::Result<()> {
        let sink = File::from(sink.into());
        rustix::io::ioctl_fionbio(&sink, true)?;
        self.writer = Some((sink, bytes));
        Ok(())
    }

    pub fn is_open(&self, tag: Tag) -> bool {
        self.readers.iter().any(|(open, _)| *open == tag)
    }

    /// Returns whether every reader has been closed.
    pub(crate) fn is_drained(&self) -> bool {
        self.readers.is_empty()
    }

    /// Waits up to [`POLL_TIMEOUT`], writes pending input and passes output to `sink`.
    ///
    /// Returns whether any pipe was ready.
    pub(crate) fn poll_once(&mut self, sink: &mut dyn FnMut(Tag, &[u8])) -> io::Result<bool> {
        let readers = self.readers.iter().map(|(_, file)| PollFd::new(file, PollFlags::IN));
        let mut fds: Vec<_> =
            readers.chain(self.writer.iter().map(|(file, _)| PollFd::new(file, PollFlags::OUT))).collect();
        match poll(&mut fds, Some(&POLL_TIMEOUT)) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let ready: Vec<bool> = fds.iter().map(|fd| !fd.revents().is_empty()).collect();
        if let Some((file, rest)) = &mut self.writer
            && ready[self.readers.len()]
        {
            match file.write(rest) {
                Ok(written) if written < rest.len() => *rest = &rest[written..],
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                // All is written, or the child has stopped reading, which its exit status will show.
                _ => self.writer = None,
            }
        }
        let mut is_ready = ready.iter();
        self.readers.retain_mut(|(tag, file)| {
            if is_ready.next() != Some(&true) {
                return true;
            }
            match file.read(&mut self.buffer) {
                Ok(length) => {
                    sink(*tag, &self.buffer[..length]);
                    length > 0
                }
                Err(error) => error.kind() == ErrorKind::Interrupted,
            }
        });
        Ok(ready.contains(&true))
    }
}
