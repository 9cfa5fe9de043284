//! Which agent is connected for each host, and the bell that wakes its check-in.
//!
//! A copy of a running host sends the very check-in that the host has sent, or will next. Only the process differs.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::watch;

/// An agent that has been answered is back within this time, unless a slow probe holds it up.
pub const TIME_TO_RETURN: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Presence(Mutex<HashMap<String, Agent>>);

#[derive(Default)]
struct Agent {
    process: String,
    bell: watch::Sender<()>,
    back_by: Option<Instant>,
}

impl Presence {
    pub fn listen(&self, host: &str) -> watch::Receiver<()> {
        self.all().entry(host.to_owned()).or_default().bell.subscribe()
    }

    pub fn ring(&self, host: &str) {
        self.all().get(host).inspect(|agent| agent.bell.send_replace(()));
    }

    /// Dropping a bell wakes its listeners too.
    pub fn send_away(&self, host: &str) {
        self.all().remove(host);
    }

    pub fn send_all_away(&self) {
        self.all().clear();
    }

    /// One that is not expected back counts as connected only while it listens.
    pub fn note(&self, host: &str, process: &str, is_expected_back: bool) {
        if let Some(agent) = self.all().get_mut(host) {
            process.clone_into(&mut agent.process);
            agent.back_by = is_expected_back.then(|| Instant::now() + TIME_TO_RETURN);
        }
    }

    pub fn is_held_by_another(&self, host: &str, process: &str) -> bool {
        let is_connected = |it: &Agent| it.bell.receiver_count() > 0 || it.back_by > Some(Instant::now());
        self.all().get(host).is_some_and(|agent| agent.process != process && is_connected(agent))
    }

    fn all(&self) -> MutexGuard<'_, HashMap<String, Agent>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
