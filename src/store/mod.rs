//! The history, in SQLite. Reports go in and come out as JSON, so fields that this version does not know survive.

mod database;
mod figures;
mod handle;
mod hosts;
mod jobs;
mod ledgers;
mod listing;
mod marks;
mod masking;
mod outbox;
mod reports;
mod roster;
mod settings;
mod stored_run;
mod timeline;
mod upkeep;
mod what_stands;

use std::sync::{Mutex, PoisonError};

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, Params, Row, ToSql, TransactionBehavior};

pub use figures::Measured;
pub use hosts::{HostState, MeasuredGpu, delete_host};
pub use jobs::JobRecord;
pub use listing::{Cursors, Filter, Page, RunSummary};
pub use outbox::{Membership, hash, new_secret};
pub use reports::{Saved, Source};
#[cfg(test)]
pub use roster::likeness;
pub use stored_run::StoredRun;
pub use timeline::Streak;
pub use upkeep::Keep;

use crate::data_dir::DataDir;
use handle::Handle;

pub struct Store {
    pub folder: DataDir,
    /// Opened at first use, and again at the next if that failed.
    handle: Mutex<Option<Handle>>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotFound(pub String);

/// A stated limit has been reached.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TooMany(pub String);

impl Store {
    pub fn new(folder: DataDir) -> Self {
        Self { folder, handle: Mutex::default() }
    }

    pub fn exists(&self) -> bool {
        self.folder.path(database::FILE).exists()
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        self.with_handle(|handle| work(&mut handle.connection))
    }

    fn with_handle<T>(&self, work: impl FnOnce(&mut Handle) -> Result<T>) -> Result<T> {
        let mut slot = self.handle.lock().unwrap_or_else(PoisonError::into_inner);
        let explained = |error: anyhow::Error| {
            let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
            let is_damaged = matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase));
            let error = if is_damaged { anyhow!(database::DAMAGED) } else { error };
            error.context(format!("cannot use the history in {}", self.folder.path(database::FILE).display()))
        };
        if let Some(handle) = &*slot
            && !handle.is_current(&self.folder).map_err(explained)?
        {
            *slot = None;
        }
        let handle = match &mut *slot {
            Some(handle) => handle,
            None => slot.insert(Handle::open(&self.folder).map_err(explained)?),
        };
        work(handle).map_err(|error| if error.is::<rusqlite::Error>() { explained(error) } else { error })
    }

    /// All of it is on disk when this returns, or else none.
    pub fn change<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.with(|connection| transact(connection, work))
    }

    /// A power cut may take this change back, until a later one has been synced. Others wait for the store during a
    /// sync, and a large lab checks in hundreds of times a second.
    pub fn change_unsynced<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.with(|connection| {
            // Only a write-ahead log keeps the file whole without the sync.
            if connection.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0))? == "wal" {
                connection.pragma_update(None, "synchronous", "NORMAL")?;
            }
            let outcome = transact(connection, work);
            connection.pragma_update(None, "synchronous", "FULL")?;
            outcome
        })
    }

    pub fn execute(&self, statement: &str, values: &[&dyn ToSql]) -> Result<()> {
        self.with(|connection| Ok(connection.prepare_cached(statement)?.execute(values).map(drop)?))
    }
}

fn transact<T>(connection: &mut Connection, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let outcome = work(&transaction)?;
    transaction.commit()?;
    Ok(outcome)
}

pub fn rows<T>(connection: &Connection, query: &str, values: impl Params) -> Result<Vec<T>>
where
    T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
{
    Ok(connection.prepare_cached(query)?.query_map(values, |row| row.try_into())?.collect::<Result<_, _>>()?)
}

/// A time that SQLite's `unixepoch` gave.
pub fn moment(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap_or_default()
}

#[cfg(test)]
fn temporary() -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(DataDir::open(Some(folder.path())).unwrap());
    (folder, store)
}
