//! The figures of stored benchmark runs, and the levels that users have accepted.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::params;
use serde::Deserialize;

use super::stored_run::unpack;
use super::{Cursors, Filter, RunSummary, Store};
use crate::report::Benchmark;

pub struct Measured {
    pub run: RunSummary,
    pub benchmarks: Vec<Benchmark>,
    pub driver: Option<String>,
    pub toolkit: Option<String>,
}

pub struct AcceptedLevel {
    /// Runs up to this one no longer count for these measures.
    pub after_run: i64,
    pub figures: Vec<Benchmark>,
}

#[derive(Deserialize)]
struct Body {
    #[serde(default)]
    benchmarks: Vec<Benchmark>,
}

impl Store {
    /// One page of the benchmark runs that match, newest first.
    pub fn measured(&self, filter: &Filter) -> Result<(Vec<Measured>, Cursors)> {
        let filter = Filter { kind: Some("bench".to_owned()), ..filter.clone() };
        let body = "SELECT json_zlib, facts FROM runs JOIN bodies USING (seq) WHERE seq = ?";
        let stack = "SELECT CAST(json ->> '$.facts.driver.version.value' AS TEXT), \
                     CAST(json ->> '$.facts.toolkits.in_use.version.value' AS TEXT) FROM parts WHERE id = ?";
        self.with(|connection| {
            let snapshot = connection.transaction()?;
            let (found, cursors) = filter.select(&snapshot, "runs")?;
            let (mut runs, mut stacks) = (Vec::new(), HashMap::<i64, (Option<String>, Option<String>)>::new());
            for seq in found {
                let (packed, facts): (Vec<u8>, i64) =
                    snapshot.prepare_cached(body)?.query_row([seq], |row| row.try_into())?;
                let (driver, toolkit) = match stacks.get(&facts) {
                    Some(known) => known.clone(),
                    None => snapshot.prepare_cached(stack)?.query_row([facts], |row| row.try_into())?,
                };
                stacks.insert(facts, (driver.clone(), toolkit.clone()));
                runs.push(Measured {
                    run: RunSummary::at(&snapshot, seq)?,
                    benchmarks: unpack::<Body>(&packed)?.benchmarks,
                    driver,
                    toolkit,
                });
            }
            if runs.iter().any(|it: &Measured| it.run.is_late) {
                runs.sort_by_key(|it| std::cmp::Reverse(it.run.time()));
            }
            Ok((runs, cursors))
        })
    }

    pub fn accept_level(&self, host: &str, figures: &[Benchmark]) -> Result<()> {
        let insert = "INSERT INTO accepted_levels SELECT ?, max(seq), ? FROM runs";
        self.execute(insert, params![host, serde_json::to_string(figures)?])
    }

    /// Returns whether there was one.
    pub fn take_back_the_last_level(&self, host: &str) -> Result<bool> {
        let delete =
            "DELETE FROM accepted_levels WHERE rowid = (SELECT max(rowid) FROM accepted_levels WHERE host_id = ?)";
        self.with(|connection| Ok(connection.execute(delete, [host])? > 0))
    }

    pub fn forget_accepted_levels(&self, host: &str) -> Result<()> {
        self.execute("DELETE FROM accepted_levels WHERE host_id = ?", params![host])
    }

    /// Newest first.
    pub fn accepted_levels(&self, host: &str) -> Result<Vec<AcceptedLevel>> {
        let query = "SELECT after_run, figures FROM accepted_levels WHERE host_id = ? ORDER BY rowid DESC";
        let read = |row: &rusqlite::Row| {
            Ok(AcceptedLevel { after_run: row.get(0)?, figures: serde_json::from_str(row.get_ref(1)?.as_str()?)? })
        };
        self.with(|connection| connection.prepare_cached(query)?.query_and_then([host], read)?.collect())
    }
}
