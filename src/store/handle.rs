//! The open database, which follows its file: that may be deleted or replaced at any time, or be read-only.

use std::fs;

use anyhow::{Result, ensure};
use rusqlite::Connection;
use tempfile::TempDir;

use super::database::{self, FILE, migrations};
use super::roster::Roster;
use crate::data_dir::DataDir;
use crate::os;

pub struct Handle {
    pub connection: Connection,
    pub roster: Roster,
    file: Option<u64>,
    /// SQLite cannot share, recover or migrate a database without writing beside it, so a copy is read instead.
    _copy: Option<TempDir>,
}

impl Handle {
    pub fn open(folder: &DataDir) -> Result<Self> {
        let path = folder.path(FILE);
        if !folder.is_read_only() || !path.exists() {
            let connection = database::open(folder, &migrations())?;
            return Ok(Self { connection, roster: Roster::default(), file: os::file_number(&path), _copy: None });
        }
        let copy = TempDir::new()?;
        let copied = DataDir::open(Some(copy.path()))?;
        for name in ["", "-wal", "-journal"].map(|suffix| format!("{FILE}{suffix}")) {
            if folder.path(&name).exists() {
                std::io::copy(&mut fs::File::open(folder.path(&name))?, &mut copied.file(&name)?)?;
            }
        }
        let connection = database::open(&copied, &migrations())?;
        connection.pragma_update(None, "query_only", true)?;
        Ok(Self { connection, roster: Roster::default(), file: os::file_number(&path), _copy: Some(copy) })
    }

    /// False once what is written here would no longer reach the folder. A viewer then waits for its file, since
    /// with an empty one it would turn all its hosts away for good.
    pub fn is_current(&self, folder: &DataDir) -> Result<bool> {
        let file = os::file_number(&folder.path(FILE));
        if file.is_none() {
            ensure!(
                !self.connection.prepare("SELECT 1 FROM tokens")?.exists([])?,
                "it has been deleted. Put a backup in its place, or restart cudoctor to start anew"
            );
        }
        Ok(file == self.file)
    }
}
