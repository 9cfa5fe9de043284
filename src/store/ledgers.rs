//! Each host's ledger, which is kept up to date as its runs arrive.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};

use super::stored_run::load_json;
use super::{Store, rows};
use crate::report::standing::Ledger;
use crate::report::{Report, profile};

impl Store {
    pub fn ledger(&self, host: &str) -> Result<Ledger> {
        self.with(|connection| read(connection, host))
    }

    pub fn change_ledger(&self, host: &str, change: impl FnOnce(&mut Ledger)) -> Result<()> {
        self.change(|connection| {
            let mut ledger = read(connection, host)?;
            change(&mut ledger);
            write(connection, host, &ledger)
        })
    }
}

fn read(connection: &Connection, host: &str) -> Result<Ledger> {
    let mut query = connection.prepare_cached("SELECT ledger FROM hosts WHERE id = ?")?;
    let json: Option<String> = query.query_row([host], |row| row.get(0)).optional()?;
    Ok(serde_json::from_str(json.as_deref().unwrap_or("{}"))?)
}

pub(super) fn write(connection: &Connection, host: &str, ledger: &Ledger) -> Result<()> {
    let mut update = connection.prepare_cached("UPDATE hosts SET ledger = ? WHERE id = ?")?;
    Ok(update.execute([&serde_json::to_string(ledger)?, host]).map(drop)?)
}

/// Keeps what the lab's pages need of a host's newest run, so that they read no report.
pub(super) fn take_in(connection: &Connection, report: &Report, seq: i64) -> Result<()> {
    let (host, mut ledger) = (&report.host, read(connection, &report.host.id)?);
    let profile = ledger.take_in(report).then(|| serde_json::to_string(&profile::profile(report))).transpose()?;
    let update = "UPDATE hosts SET name = ?, latest = ?, profile = coalesce(?, profile), ledger = ?, \
                  unmeasured = iif(?, substr(?, 1, 300), unmeasured) WHERE id = ?";
    let (is_benchmark, ledger) = (report.kind == crate::report::Kind::Bench, serde_json::to_string(&ledger)?);
    let values = params![host.name, seq, profile, ledger, is_benchmark, report.why_unmeasured(), host.id];
    Ok(connection.prepare_cached(update)?.execute(values).map(drop)?)
}

/// What the runs that a host still has add up to. Of identical probes, the last says all.
pub(super) fn replay(connection: &Connection, host: &str) -> Result<Ledger> {
    let query = "SELECT seq FROM runs JOIN sorts ON sorts.id = sort WHERE runs.host_id = ?1 AND NOT is_late \
                 AND (kind != 'quick' OR seq IN (SELECT seq FROM streaks WHERE host_id = ?1)) ORDER BY seq";
    let mut ledger = Ledger::default();
    for (seq,) in rows::<(i64,)>(connection, query, [host])? {
        readable_run(connection, seq)?.inspect(|report| _ = ledger.take_in(report));
    }
    Ok(ledger)
}

/// Nothing can show a run that is damaged, and it must not cost the user all the others.
pub(super) fn readable_run(connection: &Connection, seq: i64) -> Result<Option<Report>> {
    match load_json(connection, seq) {
        Err(error) if error.is::<rusqlite::Error>() => Err(error),
        json => Ok(json.ok().and_then(|json| serde_json::from_value(json).ok())),
    }
}
