//! A lab: a viewer's hosts and tokens, and the agent that reports to it.

pub mod agent;
mod hosts;
mod members;
mod requests;
mod tokens;

pub use members::{Applicant, Banned, Contact, Standing, Visit};
pub use requests::{HostRequest, Outcome};
pub use tokens::{ENROLMENT_SECONDS, Role, Token};

use anyhow::Result;

use crate::history::History;
use crate::store::Store;

/// A history, as a viewer of several hosts uses it.
#[derive(Clone, Copy)]
pub struct Lab<'a> {
    history: &'a History,
}

impl History {
    pub fn lab(&self) -> Lab<'_> {
        Lab { history: self }
    }
}

impl<'a> Lab<'a> {
    fn store(self) -> Result<&'a Store> {
        self.history.store()
    }
}

#[cfg(test)]
fn temporary() -> (tempfile::TempDir, History) {
    let folder = tempfile::tempdir().unwrap();
    let history = History::open(Some(folder.path()), None);
    (folder, history)
}
