//! One line on standard error that says what is going on, and Ctrl-C to call it off.

use std::fmt;
use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, anyhow};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::gpu::Watcher;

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
        let progress = Self::new()?;
        let outcome = work(&progress);
        progress.clear();
        outcome.map_err(|error| if progress.is_cancelled() { anyhow!(Interrupted) } else { error })
    }

    fn new() -> io::Result<Self> {
        let cancelled = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            // A second signal does not wait for the workers.
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&cancelled))?;
            signal_hook::flag::register(signal, Arc::clone(&cancelled))?;
        }
        Ok(Self { cancelled, shown: Mutex::default() })
    }

    fn clear(&self) {
        if io::stderr().is_terminal() && !self.shown.lock().unwrap_or_else(PoisonError::into_inner).is_empty() {
            anstream::eprint!("{ERASE_LINE}");
        }
    }
}

impl Watcher for Progress {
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

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}
