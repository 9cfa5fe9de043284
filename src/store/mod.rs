//! The history, in SQLite. Reports go in and come out as JSON, so fields that this version does not know survive.

mod database;
mod figures;
mod listing;
mod marks;
mod reports;
mod timeline;
mod upkeep;

use std::fmt;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use rusqlite::Connection;

pub use figures::Measured;
pub use listing::{Filter, HostSummary, Page, RunSummary};
pub use reports::{Source, StoredRun};
pub use timeline::Streak;
pub use upkeep::Keep;

use crate::data_dir::DataDir;

pub struct Store {
    folder: DataDir,
    /// Opened at first use, and again at the next if that failed.
    connection: Mutex<Option<Connection>>,
}

#[derive(Debug)]
pub struct NotFound(pub String);

impl fmt::Display for NotFound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NotFound {}

impl Store {
    pub fn new(folder: DataDir) -> Self {
        Self { folder, connection: Mutex::default() }
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let name = || format!("cannot use the history in {}", self.folder.path(database::FILE).display());
        let connection = match &mut *slot {
            Some(connection) => connection,
            None => slot.insert(database::open(&self.folder, database::MIGRATIONS).with_context(name)?),
        };
        work(connection).map_err(|error| if error.is::<rusqlite::Error>() { error.context(name()) } else { error })
    }
}

#[cfg(test)]
fn temporary() -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(DataDir::open(Some(folder.path())).unwrap());
    (folder, store)
}
