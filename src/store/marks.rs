//! What users add to runs: notes, fixes, the pinned baseline, and accepted warnings.

use anyhow::Result;
use rusqlite::{OptionalExtension, params};

use super::stored_run::load;
use super::{RunSummary, Store, StoredRun};
use crate::report::FixEvent;

impl Store {
    pub fn set_note(&self, run: &RunSummary, note: Option<&str>) -> Result<()> {
        self.execute("UPDATE runs SET note = ? WHERE seq = ?", params![note, run.seq])
    }

    pub fn set_fix(&self, run: &str, event: &FixEvent) -> Result<()> {
        self.execute("UPDATE runs SET fix = ? WHERE id = ?", params![serde_json::to_string(event)?, run])
    }

    /// For a fix that can no longer be taken back.
    pub fn withdraw_undo(&self, fix: u32) -> Result<()> {
        let update = "UPDATE runs SET fix = json_remove(fix, '$.undo') WHERE fix NOT NULL AND fix ->> 'id' = ?";
        self.execute(update, params![fix])
    }

    /// A host has one baseline, so pinning a run unpins the one before.
    pub fn set_pinned(&self, run: &RunSummary, pinned: bool) -> Result<()> {
        match pinned {
            true => self.execute("UPDATE hosts SET pinned = ? WHERE id = ?", params![run.seq, run.host.id]),
            false => self.execute("UPDATE hosts SET pinned = NULL WHERE pinned = ?", params![run.seq]),
        }
    }

    pub fn pinned(&self, host: &str) -> Result<Option<StoredRun>> {
        self.with(|connection| {
            let query = "SELECT pinned FROM hosts WHERE id = ? AND pinned NOT NULL";
            connection
                .prepare_cached(query)?
                .query_row([host], |row| row.get(0))
                .optional()?
                .map(|seq| load(connection, seq))
                .transpose()
        })
    }

    pub fn accept(&self, host: &str, cause: &str, subjects: &[String]) -> Result<()> {
        self.execute(
            "INSERT OR IGNORE INTO accepted_warnings VALUES (?, ?, ?)",
            params![host, cause, subjects.join("\n")],
        )
    }

    pub fn stop_accepting(&self, host: &str, cause: &str) -> Result<()> {
        self.execute("DELETE FROM accepted_warnings WHERE host_id = ? AND cause = ?", params![host, cause])
    }

    /// The subjects of a cause that have been accepted on a host.
    pub fn accepted(&self, host: &str, cause: &str) -> Result<Vec<String>> {
        self.with(|connection| {
            let mut query =
                connection.prepare_cached("SELECT evidence FROM accepted_warnings WHERE (host_id, cause) = (?, ?)")?;
            let rows: Vec<String> = query.query_map([host, cause], |row| row.get(0))?.collect::<Result<_, _>>()?;
            Ok(rows.iter().flat_map(|row| row.lines()).map(str::to_owned).collect())
        })
    }
}
