//! One line on standard error that says what is going on, and Ctrl-C to call it off.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::fix::apply::Console;
use crate::job_control::JobControl;

pub struct Progress {
    cancelled: Arc<AtomicBool>,
    /// It is hidden where standard error is no terminal.
    line: ProgressBar,
    logs_waits: bool,
}

/// The user pressed Ctrl-C.
#[derive(Debug, thiserror::Error)]
#[error("cancelled; nothing was stored")]
pub struct Interrupted;

impl Progress {
    pub fn during<T>(work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        Self::showing(true, work)
    }

    /// For after a watched program, whose output must gain no line but a remark.
    pub fn leaving_no_trace<T>(work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        Self::showing(false, work)
    }

    fn showing<T>(logs_waits: bool, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let line = ProgressBar::no_length().with_style(ProgressStyle::with_template("{msg}")?);
        let progress = Self { cancelled: cancellation()?, line, logs_waits };
        progress.cancelled.store(false, Ordering::Relaxed);
        let outcome = work(&progress);
        progress.line.finish_and_clear();
        let was_cancelled = progress.cancelled.swap(true, Ordering::Relaxed);
        outcome.map_err(|error| if was_cancelled { anyhow!(Interrupted) } else { error })
    }
}

impl JobControl for Progress {
    fn progress(&self, message: &str) {
        self.line.set_message(message.to_owned());
    }

    /// In a script's log, only a wait needs explaining.
    fn waiting(&self, message: &str) {
        if self.logs_waits && self.line.is_hidden() && self.line.message() != message {
            eprintln!("{message}");
        }
        self.progress(message);
    }

    fn result(&self, message: &str) {
        self.line.println(message);
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}

impl Console for Progress {
    fn say(&self, line: &str) {
        // A package manager may print next, so nothing is drawn again until there is more progress.
        self.line.set_message("");
        self.line.suspend(|| eprintln!("{}", super::render::printable(line)));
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
