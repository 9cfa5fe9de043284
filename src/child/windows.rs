//! On Windows a child is in a job, which the system kills when its last handle closes: at the latest with cudoctor.

use std::ffi::OsStr;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};

use win32job::{ExtendedLimitInfo, Job};

use super::Environment;

/// With no console, a child gets no Ctrl-C either.
const CREATE_NO_WINDOW: u32 = 0x0800_0000;
const ACCESS_VIOLATION: u32 = 0xC000_0005;

pub fn this_program() -> PathBuf {
    std::env::current_exe().unwrap_or_default()
}

pub fn prepare(program: &OsStr, _: &Environment) -> Command {
    let mut command = Command::new(program);
    command.creation_flags(CREATE_NO_WINDOW);
    command
}

/// A child and everything that it starts.
pub struct Family(Option<Job>);

impl Family {
    pub fn of(child: &Child) -> io::Result<Self> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        // This fails for a child that has ended already.
        let _ = job.assign_process(child.as_raw_handle() as isize);
        Ok(Self(Some(job)))
    }

    pub fn has_exited(&self, child: &mut Child) -> bool {
        !matches!(child.try_wait(), Ok(None))
    }

    pub fn kill(&mut self) {
        self.0 = None;
    }
}

/// "an access violation (0xC0000005)" or "exit status 3".
pub fn describe_end(status: ExitStatus) -> String {
    match status.code().unwrap_or_default().cast_unsigned() {
        ACCESS_VIOLATION => format!("an access violation (0x{ACCESS_VIOLATION:X})"),
        code @ 0x8000_0000.. => format!("exception 0x{code:X}"),
        code => format!("exit status {code}"),
    }
}

pub fn is_bad_access(status: ExitStatus) -> bool {
    status.code() == Some(ACCESS_VIOLATION.cast_signed())
}
