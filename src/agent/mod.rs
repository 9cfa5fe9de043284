//! Reports this host to a viewer and takes its requests. It only dials out.

mod link;
pub mod protocol;
pub mod systemd;
mod viewer;

use std::fs::TryLockError;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use sha2::{Digest, Sha256};
use signal_hook::consts::{SIGINT, SIGTERM};

pub use link::Credentials;
pub use viewer::{Viewer, address};

use crate::doctor::{Doctor, Request};
use crate::gpu::Watcher;
use crate::report::{Report, secrets};
use crate::store::Outcome;
use link::Link;
use protocol::{LONGEST_WAIT_SECONDS, Offer, RemoteJob};

/// Covers a wait at the viewer, a wait for the GPU's lock, and a probe of a driver that hangs.
const SILENT_AFTER_SECONDS: u32 = 150;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

pub struct Schedule {
    pub every: Duration,
    /// Something else does the scheduling.
    pub once: bool,
}

/// Trying again would not help.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Fatal(String);

pub struct Agent<'a> {
    doctor: &'a Doctor,
    link: Link<'a>,
    usual: Request,
    schedule: Schedule,
    signals: Signals,
    /// Two agents with one token would be taken for a host and its clone.
    _locks: Vec<std::fs::File>,
}

/// A signal ends the agent at once, unless a job first has to clear up after itself.
struct Signals {
    is_idle: Arc<AtomicBool>,
    has_come: Arc<AtomicBool>,
}

impl<'a> Agent<'a> {
    pub fn new(
        doctor: &'a Doctor,
        viewer: Viewer,
        credentials: Credentials,
        usual: Request,
        schedule: Schedule,
    ) -> Result<Self> {
        let addresses = [Some(&viewer.url), credentials.moved_from.as_ref().filter(|former| **former != viewer.url)];
        let locks = addresses.into_iter().flatten().map(|address| lock(doctor, address)).collect::<Result<_>>()?;
        let two_periods = if schedule.once { u32::try_from(2 * schedule.every.as_secs())? } else { 0 };
        let link = Link::new(doctor, viewer, credentials, two_periods + SILENT_AFTER_SECONDS)?;
        Ok(Self { doctor, link, usual, schedule, signals: Signals::catch()?, _locks: locks })
    }

    pub fn join(mut self) -> Result<()> {
        self.link.identify()
    }

    /// Returns whether the viewer could be told. A clone must first become one, or it would revoke its original.
    pub fn leave(mut self) -> Result<bool> {
        let _ = self.link.identify();
        self.link.leave()
    }

    pub fn run(mut self) -> Result<()> {
        // A wrong token shows at once. A viewer that is away shows below, after the probe.
        self.link.identify().or_else(|error| if error.is::<Fatal>() { Err(error) } else { Ok(()) })?;
        if self.schedule.once {
            self.probe_on_schedule();
            while self.round(0).context("this host's runs wait here for the next time")? {}
            return Ok(());
        }
        let (mut next_probe, mut pause, mut last_trouble) = (Instant::now(), FIRST_PAUSE, None);
        loop {
            if Instant::now() >= next_probe {
                self.probe_on_schedule();
                next_probe = Instant::now() + self.schedule.every;
            }
            let until_probe = next_probe.saturating_duration_since(Instant::now()).as_secs() + 1;
            match self.round(until_probe.min(LONGEST_WAIT_SECONDS.into()) as u32) {
                Err(error) if error.is::<Fatal>() => return Err(error),
                Err(error) => {
                    let trouble = format!("Runs wait on this host: {error:#}");
                    if last_trouble.replace(trouble.clone()).as_ref() != Some(&trouble) {
                        say(&trouble);
                    }
                    thread::sleep(pause);
                    pause = (2 * pause).min(LONGEST_PAUSE);
                }
                Ok(_) => {
                    last_trouble.take().inspect(|_| say("The viewer is up to date again"));
                    pause = FIRST_PAUSE;
                }
            }
        }
    }

    /// Sends what is waiting, then does one request. False if there was none.
    fn round(&mut self, wait_seconds: u32) -> Result<bool> {
        self.link.identify()?;
        self.link.upload()?;
        let Some(offer) = self.link.check_in(wait_seconds)? else { return Ok(false) };
        if self.link.start(&offer)? {
            let (run, error) = match self.answer(&offer) {
                Ok(report) => {
                    let missing = report.benchmarks.iter().find(|figure| figure.value.is_none());
                    (Some(report.id.clone()), missing.map(|it| format!("{} has no figure: {}", it.name, it.detail)))
                }
                Err(error) => (None, Some(format!("{error:#}"))),
            };
            error.as_ref().inspect(|error| say(&format!("The request fell short: {error}")));
            self.link.outcome = Some(Outcome { request: offer.id, run, error });
        }
        Ok(true)
    }

    fn answer(&self, offer: &Offer) -> Result<Report> {
        let unknown = concat!("this host's cudoctor ", env!("CARGO_PKG_VERSION"), " does not know that job");
        let job: RemoteJob = serde_json::from_value(offer.job.clone()).context(unknown)?;
        let report = self.examine(&Request { work: job.work()?, ..self.usual.clone() }, "The viewer's")?;
        match self.doctor.store()?.summary(&report.id) {
            Ok(_) => Ok(report),
            Err(_) => bail!("{} {}", report.summary, report.warnings.join(" ")),
        }
    }

    fn probe_on_schedule(&self) {
        if let Err(error) = self.examine(&Request { is_scheduled: true, ..self.usual.clone() }, "A scheduled") {
            say(&format!("A scheduled probe was left out: {error:#}"));
        }
    }

    fn examine(&self, request: &Request, whose: &str) -> Result<Report> {
        let report = self.signals.held_during(|| self.doctor.run(request, &self.signals))?;
        say(&format!("{whose} {}: {} {}", request.work.noun(), report.summary, report.warnings.join(" ")));
        Ok(report)
    }
}

pub fn lock(doctor: &Doctor, viewer: &str) -> Result<std::fs::File> {
    let file = doctor.folder()?.file(&format!("agent-{:.12x}.lock", Sha256::digest(viewer)))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => bail!("an agent for {viewer} is running here already; stop that one first"),
        locked => Ok(locked.map(|()| file)?),
    }
}

impl Signals {
    fn catch() -> Result<Self> {
        let signals = Self { is_idle: Arc::new(AtomicBool::new(true)), has_come: Arc::default() };
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_shutdown(signal, 0, Arc::clone(&signals.is_idle))?;
            signal_hook::flag::register(signal, Arc::clone(&signals.has_come))?;
        }
        Ok(signals)
    }

    fn held_during<T>(&self, work: impl FnOnce() -> T) -> T {
        self.is_idle.store(false, Ordering::SeqCst);
        let outcome = work();
        self.is_idle.store(true, Ordering::SeqCst);
        if self.is_cancelled() {
            std::process::exit(0);
        }
        outcome
    }
}

impl Watcher for Signals {
    fn progress(&self, _: &str) {}

    fn is_cancelled(&self) -> bool {
        self.has_come.load(Ordering::SeqCst)
    }
}

/// A log that cannot be written, as on a full disk, does not stop the agent.
fn say(line: &str) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "{}", secrets::quote(line));
}
