//! A pseudo-terminal that stands in for the user's, so that the program keeps its colours and its line buffering.
//!
//! Standard input and `/dev/tty` stay the user's terminal, so typing ahead, job control and password prompts work as
//! they always do. But full-screen programs set their modes on their output, and `less` reads its keys from there.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use nix::sys::termios::{self, LocalFlags, OutputFlags, SetArg, Termios};

use crate::facts::files;
use crate::os::ioctl;

pub struct Terminal {
    users: File,
    master: File,
    name: PathBuf,
    /// As they were when last looked at.
    modes: Termios,
    processes_output: bool,
}

impl Terminal {
    /// Also the end from which its output is read, and the end that the program gets.
    pub fn like(users: &File) -> io::Result<(Self, File, OwnedFd)> {
        let pair = nix::pty::openpty(None, None)?;
        let mut modes = termios::tcgetattr(users)?;
        let processes_output = modes.output_flags.contains(OutputFlags::OPOST);
        // The user's terminal turns newlines into CR LF, and once is enough.
        modes.output_flags.remove(OutputFlags::OPOST);
        termios::tcsetattr(&pair.slave, SetArg::TCSANOW, &modes)?;
        // The copies are closed in the program; the originals would not be.
        let (master, slave) = (File::from(pair.master.try_clone()?), pair.slave.try_clone()?);
        let name = fs::read_link(format!("/proc/self/fd/{}", slave.as_raw_fd()))?;
        let terminal = Self { users: users.try_clone()?, master: master.try_clone()?, name, modes, processes_output };
        terminal.copy_size();
        Ok((terminal, master, slave))
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        let (users, master) = (self.users.try_clone()?, self.master.try_clone()?);
        Ok(Self { users, master, name: self.name.clone(), modes: self.modes.clone(), ..*self })
    }

    pub fn copy_size(&self) {
        let _ = ioctl::copy_window_size(&self.users, &self.master);
    }

    /// Gives the user's terminal the modes that the program has set, and the program the keys that it waits for here.
    pub fn follow_the_program(&mut self) {
        let Ok(mut modes) = termios::tcgetattr(&self.master) else { return };
        let flags = |it: &Termios| (it.input_flags, it.output_flags, it.local_flags);
        if flags(&modes) != flags(&self.modes) {
            self.modes = modes.clone();
            modes.output_flags.set(OutputFlags::OPOST, self.processes_output);
            let _ = termios::tcsetattr(&self.users, SetArg::TCSANOW, &modes);
        }
        let wants_single_keys = !self.modes.local_flags.contains(LocalFlags::ICANON);
        let typed = ioctl::queued_bytes(&self.users).unwrap_or(0);
        if wants_single_keys && typed > 0 && self.is_open_for_reading() {
            let mut keys = vec![0; typed];
            let _ = self.users.read(&mut keys).and_then(|count| self.master.write_all(&keys[..count]));
        }
    }

    /// Whether some process has opened it by its name, only to read. The link's mode in `/proc` is the descriptor's.
    fn is_open_for_reading(&self) -> bool {
        let only_reads = |link: &PathBuf| link.symlink_metadata().is_ok_and(|it| it.mode() & 0o600 == 0o400);
        let descriptors = files::matching("/proc", "[0-9]*/fd/*");
        descriptors.iter().any(|link| fs::read_link(link).is_ok_and(|target| target == self.name) && only_reads(link))
    }
}
