//! Child processes that die at their deadline and with their parent.

mod environment;
#[cfg(unix)]
pub mod launcher;
#[cfg_attr(unix, path = "linux.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::os;
use crate::report::secrets;

pub use environment::Environment;
pub use system::{describe_end, is_bad_access, this_program};

const KILL_PATIENCE: Duration = Duration::from_millis(1500);
const POLL: Duration = Duration::from_millis(1);
const MOST_OUTPUT: usize = 4 << 20;

/// A command that runs the file `program` in `environment`, in a session of its own with no terminal.
///
/// Linux ties the child to the thread that spawns it, so that thread must see it to its end.
pub fn command(program: impl AsRef<OsStr>, environment: &Environment) -> Command {
    let mut command = system::prepare(program.as_ref(), environment);
    command.env_clear().envs(environment.variables()).stdin(Stdio::null());
    command
}

/// A running child. Dropping it kills the child and everything that the child started.
pub struct Child {
    process: process::Child,
    family: system::Family,
    stopped: bool,
}

impl Child {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut process = command.spawn()?;
        let family = system::Family::of(&process).inspect_err(|_| drop(process.kill()))?;
        Ok(Self { process, family, stopped: false })
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn take_stdin(&mut self) -> Option<process::ChildStdin> {
        self.process.stdin.take()
    }

    pub fn has_exited(&mut self) -> bool {
        self.family.has_exited(&mut self.process)
    }

    pub fn exits_by(&mut self, deadline: Instant) -> bool {
        while !self.has_exited() {
            if Instant::now() >= deadline {
                return false;
            }
            thread::sleep(POLL);
        }
        true
    }

    /// Kills whatever is left and says how the child ended: `None` if the kernel will not let it die.
    pub fn stop(&mut self) -> Option<ExitStatus> {
        if !std::mem::replace(&mut self.stopped, true) {
            self.family.kill();
            let _ = self.process.kill();
            self.exits_by(Instant::now() + KILL_PATIENCE);
        }
        self.process.try_wait().ok().flatten()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stop();
    }
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Output {
    /// Standard output, then standard error.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&[self.stdout.as_slice(), &self.stderr].concat()).into_owned()
    }
}

/// Runs a command made by [`command`] to its end, or fails with `TimedOut` at the deadline.
pub fn output(command: &mut Command, deadline: Instant) -> io::Result<Output> {
    output_unless(command, deadline, &|| false)
}

/// The same, and also gives up as soon as the job is cancelled.
pub fn output_unless(command: &mut Command, deadline: Instant, is_cancelled: &dyn Fn() -> bool) -> io::Result<Output> {
    let mut child = Child::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let stdout = Capture::start(child.process.stdout.take());
    let stderr = Capture::start(child.process.stderr.take());
    while !child.has_exited() && Instant::now() < deadline && !is_cancelled() {
        thread::sleep(POLL);
    }
    let in_time = child.has_exited();
    let Some(status) = child.stop().filter(|_| in_time) else {
        return Err(io::Error::new(io::ErrorKind::TimedOut, "it did not answer in time"));
    };
    let output = Output { status, stdout: stdout.finish(), stderr: stderr.finish() };
    #[cfg(unix)]
    if let Some(error) = launcher::launch_error(&output) {
        return Err(error);
    }
    Ok(output)
}

/// The standard output of a tool that must succeed, in the C locale.
pub fn text_of(program: &Path, arguments: &[&str], environment: &Environment, deadline: Instant) -> io::Result<String> {
    let output = output(command(program, environment).args(arguments).env("LC_ALL", "C"), deadline)?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let complaint = secrets::quote(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default());
    Err(io::Error::other(format!("{} ended with {}: {complaint}", program.display(), describe_end(output.status))))
}

/// Reads a pipe without waiting for its end, which a daemon started by the child may hold open.
struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: thread::JoinHandle<()>,
}

impl Capture {
    fn start(pipe: Option<impl Read + Send + 'static>) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::clone(&bytes);
        let reader = thread::spawn(move || {
            let Some(mut pipe) = pipe else { return };
            let mut chunk = [0; 16 << 10];
            while let Ok(count @ 1..) = pipe.read(&mut chunk) {
                let mut bytes = shared.lock().unwrap_or_else(PoisonError::into_inner);
                let room = MOST_OUTPUT - bytes.len();
                bytes.extend_from_slice(&chunk[..count.min(room)]);
            }
        });
        Self { bytes, reader }
    }

    fn finish(self) -> Vec<u8> {
        let deadline = Instant::now() + Duration::from_millis(200);
        while !self.reader.is_finished() && Instant::now() < deadline {
            thread::sleep(POLL);
        }
        std::mem::take(&mut self.bytes.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// The file that a shell would run for `name`, if it is in this folder.
pub fn program_in(folder: &Path, name: &str) -> Option<PathBuf> {
    Some(folder.join(format!("{}{EXE_SUFFIX}", name.trim_end_matches(EXE_SUFFIX))))
        .filter(|file| os::is_executable(file))
}
