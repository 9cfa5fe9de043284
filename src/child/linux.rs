//! On Linux a child starts through the launcher, and leads a process group.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{self, Child, Command, ExitStatus};

use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;

use super::{Environment, launcher};

/// Still names this program after an upgrade has replaced its file.
pub fn this_program() -> PathBuf {
    "/proc/self/exe".into()
}

pub fn prepare(program: &OsStr, environment: &Environment) -> Command {
    let mut command = Command::new(this_program());
    let limit = launcher::encode_limit(environment.address_space_limit);
    command.args([launcher::LAUNCH, &process::id().to_string(), &limit]).arg(program);
    command
}

/// A child and everything that it starts.
pub struct Family(Pid);

impl Family {
    pub fn of(child: &Child) -> io::Result<Self> {
        Ok(Self(Pid::from_raw(child.id().cast_signed())))
    }

    /// Leaves the child unreaped, so that its id still names its process group.
    pub fn has_exited(&self, _: &mut Child) -> bool {
        let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
        !matches!(waitid(Id::Pid(self.0), flags), Ok(WaitStatus::StillAlive))
    }

    /// This can miss: the group does not exist until the launcher has made it.
    pub fn kill(&mut self) {
        let _ = killpg(self.0, Signal::SIGKILL);
    }
}

/// "signal 11 (SIGSEGV)" or "exit status 3".
pub fn describe_end(status: ExitStatus) -> String {
    match status.signal() {
        Some(number) => format!("signal {number} ({})", Signal::try_from(number).map_or("unnamed", Signal::as_str)),
        None => format!("exit status {}", status.code().unwrap_or_default()),
    }
}

pub fn is_bad_access(status: ExitStatus) -> bool {
    matches!(status.signal(), Some(libc::SIGSEGV | libc::SIGBUS))
}
