//! The first moment of every child: cudoctor itself, which prepares the process and then becomes
//! the program. Doing this after `exec` rather than after `fork` needs no unsafe code.

use std::convert::Infallible;
use std::ffi::{CString, OsString};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::parent_id;
use std::process::ExitCode;

use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal;
use nix::unistd::{execv, setsid};
use rlimit::{INFINITY, Resource, getrlimit, setrlimit};

use super::Output;

/// The hidden first argument that selects the launcher.
pub const LAUNCH: &str = "__launch";

const CANNOT_LAUNCH: u8 = 127;
const ERRNO_PREFIX: &str = "cudoctor could not start the program: errno ";

pub(super) fn encode_limit(limit: Option<u64>) -> String {
    limit.unwrap_or(INFINITY).to_string()
}

/// Takes the parent's id, the address-space limit, the program's path and its arguments.
pub fn launch(arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let Err(error) = become_program(arguments);
    eprint!("{ERRNO_PREFIX}{}", error.raw_os_error().unwrap_or(libc::EINVAL));
    ExitCode::from(CANNOT_LAUNCH)
}

fn become_program(mut arguments: impl Iterator<Item = OsString>) -> io::Result<Infallible> {
    let mut number = || arguments.next()?.to_str()?.parse::<u64>().ok();
    let (parent, limit) = number().zip(number()).ok_or(io::ErrorKind::InvalidInput)?;
    let program = arguments.next().ok_or(io::ErrorKind::InvalidInput)?;

    setsid()?;
    set_pdeathsig(Signal::SIGKILL)?;
    // The parent may have died before the line above took effect.
    if u64::from(parent_id()) != parent {
        return Err(io::Error::from_raw_os_error(libc::ESRCH));
    }
    let (soft, hard) = getrlimit(Resource::AS)?;
    if soft != limit {
        setrlimit(Resource::AS, limit, hard.max(limit))?;
    }
    // Some children are meant to crash, and none may leave a core file behind. The kernel ignores
    // a limit of 0 when cores are piped to a handler, as on WSL, and honours a limit of 1.
    let (_, most_core) = getrlimit(Resource::CORE)?;
    setrlimit(Resource::CORE, most_core.min(1), most_core)?;
    // Unlike `execvp`, this never hands a Windows program to /bin/sh when interop is off.
    let arguments = [program].into_iter().chain(arguments).map(|argument| CString::new(argument.into_vec()));
    let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
    Ok(execv(&arguments[0], &arguments)?)
}

/// Why the program never started, if it did not.
pub(super) fn launch_error(output: &Output) -> Option<io::Error> {
    if output.status.code() != Some(CANNOT_LAUNCH.into()) {
        return None;
    }
    let errno = String::from_utf8_lossy(&output.stderr).rsplit_once(ERRNO_PREFIX)?.1.parse().ok()?;
    Some(io::Error::from_raw_os_error(errno))
}
