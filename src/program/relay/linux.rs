//! Runs a program as if cudoctor were not there, and reads its output on the way through.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgrp, tcgetpgrp};
use rustix::termios;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
use signal_hook::iterator::Signals;

use super::Watched;
use crate::logs::{Dictionary, Scanner};

const POLL_MILLISECONDS: u8 = 50;
const LOOK_AT_MAPS: Duration = Duration::from_millis(20);

/// One of our outputs, and the end of a pipe or pseudo-terminal at which the program's arrives.
struct Channel {
    from_program: File,
    to_user: File,
}

pub fn run(words: &[OsString], dictionary: &Dictionary) -> io::Result<Watched> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH])?;
    let (out, for_out) = Channel::like(io::stdout().as_fd())?;
    let identity = |file: &File| file.metadata().map(|it| (it.dev(), it.ino())).ok();
    // Two channels to one file would not keep their order.
    let (channels, for_error) = match Channel::like(io::stderr().as_fd())? {
        (error, _) if identity(&error.to_user) == identity(&out.to_user) => (vec![out], for_out.try_clone()?),
        (error, for_error) => (vec![out, error], for_error),
    };
    let mut program = Command::new(&words[0]).args(&words[1..]).stdout(for_out).stderr(for_error).spawn()?;
    let pid = Pid::from_raw(program.id().cast_signed());

    let terminals: Vec<_> =
        channels.iter().filter(|it| it.to_user.is_terminal()).map(Channel::try_clone).collect::<io::Result<_>>()?;
    let (scanner, has_ended) = (Mutex::new(Scanner::new(dictionary)), AtomicBool::new(false));
    let (mut used_cuda, mut was_interrupted, mut looked_at) = (false, false, Instant::now());
    let status = thread::scope(|scope| {
        for channel in channels {
            scope.spawn(|| channel.relay(&scanner, &has_ended));
        }
        let status = loop {
            for signal in signals.pending().filter_map(|number| Signal::try_from(number).ok()) {
                was_interrupted |= ![Signal::SIGUSR1, Signal::SIGUSR2, Signal::SIGWINCH].contains(&signal);
                terminals.iter().for_each(Channel::copy_size);
                if !came_from_the_keyboard(signal) {
                    let _ = kill(pid, signal);
                }
            }
            if let Some(status) = program.try_wait().transpose() {
                break status;
            } else if !used_cuda && looked_at.elapsed() > LOOK_AT_MAPS {
                used_cuda =
                    fs::read_to_string(format!("/proc/{pid}/maps")).is_ok_and(|maps| maps.contains("/libcuda.so"));
                looked_at = Instant::now();
            }
            thread::sleep(Duration::from_millis(5));
        };
        has_ended.store(true, Ordering::Relaxed);
        status
    })?;
    was_interrupted |= signals.pending().any(|signal| signal == SIGINT);
    let log = scanner.into_inner().unwrap_or_else(PoisonError::into_inner).finish();
    Ok(Watched { status, log, used_cuda, was_interrupted })
}

/// The terminal sends these to the program too, and a second copy would look like a second key press.
fn came_from_the_keyboard(signal: Signal) -> bool {
    let is_foreground = || File::open("/dev/tty").is_ok_and(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()));
    matches!(signal, Signal::SIGINT | Signal::SIGQUIT) && is_foreground()
}

/// Ends this process as the program ended, so that a shell sees the same status.
pub fn end_as(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // A core file of cudoctor would only be mistaken for the program's.
        let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

impl Channel {
    /// A terminal stays a terminal, so that the program keeps its colours and its line buffering.
    fn like(output: BorrowedFd) -> io::Result<(Self, OwnedFd)> {
        let to_user = File::from(output.try_clone_to_owned()?);
        if !to_user.is_terminal() {
            let (reader, writer) = io::pipe()?;
            return Ok((Self { from_program: OwnedFd::from(reader).into(), to_user }, writer.into()));
        }
        let pair = nix::pty::openpty(None, None)?;
        // The real terminal turns newlines into CR LF, and once is enough.
        let mut modes = termios::tcgetattr(&to_user)?;
        modes.output_modes.remove(termios::OutputModes::OPOST);
        termios::tcsetattr(&pair.slave, termios::OptionalActions::Now, &modes)?;
        // The copies are closed in the program; the originals would not be.
        let channel = Self { from_program: pair.master.try_clone()?.into(), to_user };
        channel.copy_size();
        Ok((channel, pair.slave.try_clone()?))
    }

    fn try_clone(&self) -> io::Result<Self> {
        Ok(Self { from_program: self.from_program.try_clone()?, to_user: self.to_user.try_clone()? })
    }

    fn copy_size(&self) {
        let _ = termios::tcgetwinsize(&self.to_user).and_then(|size| termios::tcsetwinsize(&self.from_program, size));
    }

    /// Ends with the output, or once the program has gone and left only a silent daemon holding it.
    /// When the user's end closes, so does the program's, as in a pipeline.
    fn relay(mut self, scanner: &Mutex<Scanner>, has_ended: &AtomicBool) {
        let mut buffer = vec![0; 64 << 10];
        loop {
            let had_ended = has_ended.load(Ordering::Relaxed);
            match poll(&mut [PollFd::new(self.from_program.as_fd(), PollFlags::POLLIN)], POLL_MILLISECONDS) {
                Ok(0) if had_ended => return,
                Ok(0) | Err(_) => continue,
                Ok(_) => {}
            }
            let Ok(count @ 1..) = self.from_program.read(&mut buffer) else { return };
            if self.to_user.write_all(&buffer[..count]).is_err() {
                return;
            }
            scanner.lock().unwrap_or_else(PoisonError::into_inner).feed(&buffer[..count]);
        }
    }
}
