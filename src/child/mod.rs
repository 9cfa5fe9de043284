//! Child processes that die at their deadline and with their parent.

mod environment;
#[cfg(unix)]
pub mod errand;
#[cfg(unix)]
pub mod launcher;
#[cfg_attr(unix, path = "linux.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::Path;
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use crate::report::secrets;

pub use environment::Environment;
pub use system::{describe_end, is_bad_access, this_program};

const KILL_PATIENCE: Duration = Duration::from_millis(1500);
const POLL: Duration = Duration::from_millis(1);
const MOST_OUTPUT: usize = 4 << 20;
/// How long a pipe is read after the child has gone, since a daemon that it started may hold it open.
const DRAIN_PATIENCE: Duration = Duration::from_millis(200);
/// More than the queue and the two pipes can hold.
const MOST_CHUNKS_AFTER_THE_END: usize = 24;

/// A command that runs the file `program` in `environment`, in a session of its own with no terminal.
///
/// Linux ties the child to the thread that spawns it, so that thread must see it to its end.
pub fn command(program: impl AsRef<OsStr>, environment: &Environment) -> Command {
    let mut command = system::prepare(program.as_ref(), environment);
    command.env_clear().envs(environment.variables()).stdin(Stdio::null());
    // A folder that has gone, or that this user may not enter, must not keep the child from starting.
    let folder = environment.folder.as_deref().filter(|folder| folder.join(".").is_dir());
    command.current_dir(folder.unwrap_or(Path::new("/")));
    tracing::debug!(program = %program.as_ref().display(), "starting a child");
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

/// The same, and also gives up as soon as the job is cancelled. Of a very long output, the middle is left out.
pub fn output_unless(command: &mut Command, deadline: Instant, is_cancelled: &dyn Fn() -> bool) -> io::Result<Output> {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let status = stream(command, deadline, is_cancelled, |pipe, bytes| {
        let kept = if pipe == Pipe::Stdout { &mut stdout } else { &mut stderr };
        kept.extend_from_slice(bytes);
        if kept.len() > MOST_OUTPUT {
            kept.drain(MOST_OUTPUT / 4..MOST_OUTPUT * 3 / 4);
        }
    })?;
    let output = Output { status, stdout, stderr };
    #[cfg(unix)]
    if let Some(error) = launcher::launch_error(&output) {
        return Err(error);
    }
    Ok(output)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pipe {
    Stdout,
    Stderr,
}

/// Runs a command to its end, and hands over all of its output as it comes.
pub fn stream(
    command: &mut Command,
    deadline: Instant,
    is_cancelled: &dyn Fn() -> bool,
    mut take: impl FnMut(Pipe, &[u8]),
) -> io::Result<ExitStatus> {
    let mut child = Child::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (sender, chunks) = mpsc::sync_channel(16);
    forward(child.process.stdout.take(), Pipe::Stdout, sender.clone());
    forward(child.process.stderr.take(), Pipe::Stderr, sender);
    while !child.has_exited() {
        if Instant::now() >= deadline || is_cancelled() {
            return Err(timed_out());
        }
        match chunks.recv_timeout(POLL) {
            Ok((pipe, bytes)) => take(pipe, &bytes),
            Err(RecvTimeoutError::Disconnected) => thread::sleep(POLL / 4),
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
    let status = child.stop().ok_or_else(timed_out)?;
    // What is queued is taken even when this thread is late, and a daemon's endless output is not.
    for _ in 0..MOST_CHUNKS_AFTER_THE_END {
        let Ok((pipe, bytes)) = chunks.recv_timeout(DRAIN_PATIENCE) else { break };
        take(pipe, &bytes);
    }
    Ok(status)
}

fn timed_out() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, "it did not answer in time")
}

fn forward(source: Option<impl Read + Send + 'static>, pipe: Pipe, sender: SyncSender<(Pipe, Vec<u8>)>) {
    let Some(mut source) = source else { return };
    thread::spawn(move || {
        let mut chunk = vec![0; 64 << 10];
        while let Ok(count @ 1..) = source.read(&mut chunk) {
            if sender.send((pipe, chunk[..count].to_vec())).is_err() {
                return;
            }
        }
    });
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
