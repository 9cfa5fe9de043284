//! The history, in SQLite. Reports go in and come out as JSON, so fields that this version does not know survive.

mod database;
mod listing;
mod reports;

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use rusqlite::Connection;

pub use listing::{Filter, Page, RunSummary};

use crate::data_dir::DataDir;

pub struct Store {
    folder: DataDir,
    /// Opened at first use, and again at the next if that failed.
    connection: Mutex<Option<Connection>>,
}

impl Store {
    pub fn new(folder: DataDir) -> Self {
        Self { folder, connection: Mutex::default() }
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let name = || format!("cannot use the history in {}", self.folder.path(database::FILE).display());
        let connection = match &mut *slot {
            Some(connection) => connection,
            None => slot.insert(database::open(&self.folder).with_context(name)?),
        };
        work(connection).map_err(|error| if error.is::<rusqlite::Error>() { error.context(name()) } else { error })
    }
}
