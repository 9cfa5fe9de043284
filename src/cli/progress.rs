//! One line on standard error that says what is going on, and Ctrl-C to call it off.

use std::fmt;
use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Result, anyhow};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::fix::apply::Console;
use crate::job_control::JobControl;

const ERASE_LINE: &str = "\r\x1b[K";

pub struct Progress {
    cancelled: Arc<AtomicBool>,
    shown: Mutex<String>,
}

/// The user pressed Ctrl-C.
#[derive(Debug)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cancelled; nothing was stored")
    }
}

impl Progress {
    pub fn during<T>(work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let progress = Self { cancelled: cancellation()?, shown: Mutex::default() };
        progress.cancelled.store(false, Ordering::Relaxed);
        let outcome = work(&progress);
        progress.clear();
        let was_cancelled = progress.cancelled.swap(true, Ordering::Relaxed);
        outcome.map_err(|error| if was_cancelled { anyhow!(Interrupted) } else { error })
    }

    fn clear(&self) {
        if io::stderr().is_terminal() && !self.shown.lock().unwrap_or_else(PoisonError::into_inner).is_empty() {
            anstream::eprint!("{ERASE_LINE}");
        }
    }
}

impl JobControl for Progress {
    fn progress(&self, message: &str) {
        let mut shown = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        if *shown == message {
            return;
        } else if io::stderr().is_terminal() {
            anstream::eprint!("{ERASE_LINE}{message:<78}\r");
        } else if message.starts_with("Waiting") {
            // In a script's log, only a wait needs explaining.
            eprintln!("{message}");
        }
        message.clone_into(&mut shown);
    }

    fn result(&self, message: &str) {
        let mut shown = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        if io::stderr().is_terminal() {
            anstream::eprintln!("{ERASE_LINE}{message:<78}");
            shown.clear();
        }
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}

impl Console for Progress {
    fn say(&self, line: &str) {
        self.clear();
        eprintln!("{}", super::render::printable(line));
    }
}

/// A signal sets this flag, and one that finds it set ends cudoctor at once. So it is also set while no job runs.
fn cancellation() -> io::Result<Arc<AtomicBool>> {
    static FLAG: OnceLock<Arc<AtomicBool>> = OnceLock::new();
    if let Some(flag) = FLAG.get() {
        return Ok(Arc::clone(flag));
    }
    let flag = FLAG.get_or_init(Arc::default);
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(flag))?;
        signal_hook::flag::register(signal, Arc::clone(flag))?;
    }
    Ok(Arc::clone(flag))
}
