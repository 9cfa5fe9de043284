//! The way from the program's output to one of ours.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::terminal::Terminal;

/// The hidden first argument that selects the relay which outlives cudoctor.
pub const KEEP_RELAYING: &str = "__relay";

const CHUNK: usize = 64 << 10;
/// Of a longer file, only the end is read.
const MOST_READ_BACK: u64 = 16 << 20;
const LOOK_AT_MODES_MILLISECONDS: u8 = 20;

pub enum Route {
    /// The program writes there itself, and so meets a full disk itself. A file is read back from `start`.
    Direct {
        file: File,
        start: u64,
    },
    Relayed(Channel),
}

pub struct Channel {
    from_program: File,
    to_user: File,
    terminal: Option<Terminal>,
}

impl Route {
    /// The route to `output`, and the end that the program gets.
    pub fn to(output: BorrowedFd) -> io::Result<(Self, OwnedFd)> {
        let to_user = File::from(output.try_clone_to_owned()?);
        if to_user.is_terminal() {
            let (terminal, from_program, for_program) = Terminal::like(&to_user)?;
            return Ok((Self::Relayed(Channel { from_program, to_user, terminal: Some(terminal) }), for_program));
        }
        let metadata = to_user.metadata()?;
        let is_null = same_file::Handle::from_file(to_user.try_clone()?)? == same_file::Handle::from_path("/dev/null")?;
        if metadata.file_type().is_fifo() || metadata.file_type().is_socket() || is_null {
            let (reader, writer) = io::pipe()?;
            return Ok((
                Self::Relayed(Channel { from_program: OwnedFd::from(reader).into(), to_user, terminal: None }),
                writer.into(),
            ));
        }
        Ok((Self::Direct { file: to_user, start: metadata.len() }, output.try_clone_to_owned()?))
    }

    pub fn terminal(&self) -> Option<Terminal> {
        match self {
            Self::Relayed(channel) => channel.terminal.as_ref()?.try_clone().ok(),
            Self::Direct { .. } => None,
        }
    }

    /// Hands all that the program writes to `feed`. `end` is closed when the program has ended.
    pub fn follow(self, end: BorrowedFd, feed: &(dyn Fn(&[u8]) + Sync)) {
        // When the user's end has closed, so does the program's, as in a pipeline.
        let _ = match self {
            Self::Relayed(channel) => channel.relay(end, feed),
            Self::Direct { file, start } => read_back(&file, start, end, feed),
        };
    }
}

fn read_back(file: &File, start: u64, end: BorrowedFd, feed: &dyn Fn(&[u8])) -> io::Result<()> {
    while !is_ready(end, PollFlags::POLLIN, PollTimeout::NONE) {}
    let metadata = file.metadata()?;
    let start = start.max(metadata.len().saturating_sub(MOST_READ_BACK));
    if !metadata.is_file() || metadata.len() <= start {
        return Ok(());
    }
    let mut reader = File::open(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    reader.seek(SeekFrom::Start(start))?;
    let mut written = reader.take(metadata.len() - start);
    let mut chunk = [0; CHUNK];
    while let count @ 1.. = written.read(&mut chunk)? {
        feed(&chunk[..count]);
    }
    Ok(())
}

impl Channel {
    fn relay(mut self, end: BorrowedFd, feed: &dyn Fn(&[u8])) -> io::Result<()> {
        let patience = self.terminal.as_ref().map(|_| LOOK_AT_MODES_MILLISECONDS);
        while !is_ready(end, PollFlags::POLLIN, PollTimeout::ZERO) {
            let mut waited_for = [self.from_program.as_fd(), end].map(|it| PollFd::new(it, PollFlags::POLLIN));
            let _ = poll(&mut waited_for, patience);
            if self.pass_on(feed)? == Some(0) {
                return Ok(());
            }
        }
        // What the program wrote is all queued by now. Anything later is from a child that it left running.
        let mut queued = crate::os::ioctl::queued_bytes(&self.from_program)? + CHUNK;
        while queued > 0 {
            match self.pass_on(feed)? {
                Some(0) => return Ok(()),
                Some(count) => queued = queued.saturating_sub(count),
                None => break,
            }
        }
        let mut keeper = Command::new(crate::child::this_program());
        keeper.arg(KEEP_RELAYING).stdin(self.from_program).stdout(self.to_user).stderr(Stdio::null());
        keeper.process_group(0).current_dir("/").spawn().map(drop)
    }

    /// How many bytes were passed on: none at the end of the output, and `None` if it is only quiet.
    fn pass_on(&mut self, feed: &dyn Fn(&[u8])) -> io::Result<Option<usize>> {
        if let Some(terminal) = &mut self.terminal {
            terminal.follow_the_program();
        }
        if !is_ready(self.from_program.as_fd(), PollFlags::POLLIN, PollTimeout::ZERO) {
            return Ok(None);
        }
        let mut chunk = [0; CHUNK];
        // A terminal that nobody holds any more fails, where a pipe would end.
        let count = self.from_program.read(&mut chunk).unwrap_or(0);
        if count > 0 {
            write_patiently(&self.to_user, &chunk[..count])?;
            feed(&chunk[..count]);
        }
        Ok(Some(count))
    }
}

/// Copies standard input to standard output, for the children that a program leaves running.
pub fn keep_relaying() -> ExitCode {
    let Ok(output) = io::stdout().as_fd().try_clone_to_owned().map(File::from) else { return ExitCode::FAILURE };
    let mut chunk = [0; CHUNK];
    while let Ok(count @ 1..) = io::stdin().read(&mut chunk)
        && write_patiently(&output, &chunk[..count]).is_ok()
    {}
    ExitCode::SUCCESS
}

/// Whoever shares the output may have made it non-blocking.
fn write_patiently(mut output: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match output.write(bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                is_ready(output.as_fd(), PollFlags::POLLOUT, PollTimeout::NONE);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn is_ready(file: BorrowedFd, for_what: PollFlags, patience: PollTimeout) -> bool {
    poll(&mut [PollFd::new(file, for_what)], patience) == Ok(1)
}
