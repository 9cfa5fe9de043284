//! Passes on the signals that are sent to cudoctor alone.
//!
//! The program shares our process group, so a key press or a signal to the group reaches it by itself. Nothing in a
//! signal says whether it went to a group. A third process in the group, the witness, does: it gets only those.

use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use signal_hook::consts::*;
use signal_hook::iterator::Signals;

/// The hidden first argument that selects the witness.
pub const WITNESS: &str = "__witness";

/// Each of these would end cudoctor, and leave the program behind.
const PASSED_ON: [i32; 10] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGVTALRM, SIGPROF];
const INTERRUPTIONS: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGXCPU];
/// The kernel signals a group's members one after another.
const TIME_TO_REACH_A_GROUP: Duration = Duration::from_millis(5);
const QUESTION: u8 = b'?';

pub struct Forwarder {
    signals: Signals,
    was_interrupted: bool,
}

impl Forwarder {
    pub fn new() -> io::Result<Self> {
        Ok(Self { signals: Signals::new(caught().chain([SIGCHLD, SIGWINCH]))?, was_interrupted: false })
    }

    pub fn wait_for(&mut self, program: &mut Child, on_resize: impl Fn()) -> io::Result<ExitStatus> {
        let pid = Pid::from_raw(program.id().cast_signed());
        let mut command = Command::new(crate::child::this_program());
        command.args([WITNESS, &pid.to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut witness = command.spawn().ok();
        let status = loop {
            if let Some(status) = program.try_wait()? {
                break status;
            }
            let received: Vec<_> = self.signals.wait().filter(|&signal| signal != SIGCHLD).collect();
            let sent_to_the_group = if received.is_empty() { 0 } else { ask(&mut witness) };
            for signal in received {
                self.was_interrupted |= INTERRUPTIONS.contains(&signal);
                if signal == SIGWINCH {
                    // The program may have asked for the size before its terminal had the new one, so it is told again.
                    on_resize();
                } else if sent_to_the_group & bit(signal) != 0 {
                    continue;
                }
                let _ = kill(pid, Signal::try_from(signal).ok());
            }
        };
        if let Some(mut witness) = witness {
            let _ = witness.kill();
            let _ = witness.wait();
        }
        Ok(status)
    }

    pub fn was_interrupted(&mut self) -> bool {
        self.was_interrupted || self.signals.pending().any(|signal| INTERRUPTIONS.contains(&signal))
    }
}

/// The signals that the witness got since it was last asked.
fn ask(witness: &mut Option<Child>) -> u64 {
    let Some(Child { stdin: Some(questions), stdout: Some(answers), .. }) = witness else { return 0 };
    std::thread::sleep(TIME_TO_REACH_A_GROUP);
    let mut answer = [0; 8];
    if questions.write_all(&[QUESTION]).and_then(|()| answers.read_exact(&mut answer)).is_ok() {
        return u64::from_le_bytes(answer);
    }
    // The signal reached it before it was ready, and ended it.
    *witness = None;
    u64::MAX
}

/// Takes the program's id. If cudoctor is killed outright, so is the program, as it would have been in its place.
pub fn witness(mut arguments: impl Iterator<Item = std::ffi::OsString>) -> ExitCode {
    let pid = arguments.next().and_then(|word| word.to_str()?.parse().ok()).filter(|pid| *pid > 1);
    let (Some(pid), Ok(mut signals)) = (pid, Signals::new(caught())) else { return ExitCode::FAILURE };
    while io::stdin().read_exact(&mut [0]).is_ok() {
        let seen = signals.pending().fold(0, |seen, signal| seen | bit(signal));
        let _ = io::stdout().write_all(&seen.to_le_bytes()).and_then(|()| io::stdout().flush());
    }
    let _ = kill(Pid::from_raw(pid), Signal::SIGKILL);
    ExitCode::SUCCESS
}

/// Under `ulimit -f`, a write of cudoctor's own then fails, where it would have ended cudoctor.
pub fn outlive_a_limit_on_files() {
    for signal in not_ignored([SIGXFSZ]) {
        let _ = signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)));
    }
}

fn caught() -> impl Iterator<Item = i32> {
    not_ignored(PASSED_ON)
}

/// A signal that is ignored, as under nohup, gets no handler. That way the program inherits the ignoring.
fn not_ignored(signals: impl IntoIterator<Item = i32>) -> impl Iterator<Item = i32> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:")).unwrap_or_default();
    let ignored = u64::from_str_radix(mask.trim(), 16).unwrap_or_default();
    signals.into_iter().filter(move |&signal| ignored & bit(signal) == 0)
}

fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}
