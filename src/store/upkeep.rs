//! Deleting old runs when asked, and backing up.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::{Connection, TransactionBehavior};

use super::{Store, database, settings};

/// Protected are pinned runs, runs with a note, a fix or a finding that stands, the last working run of each subject and
/// environment, runs that wait for a viewer, and those that speak for a host that has joined.
const UNPROTECTED: &str = "note IS NULL AND fix IS NULL AND seq NOT IN (SELECT pinned FROM hosts WHERE pinned NOT NULL) \
    AND seq NOT IN (SELECT max(seq) FROM streaks JOIN sorts ON id = sort WHERE worked \
    GROUP BY sorts.host_id, subject, environment) AND seq NOT IN (SELECT seq FROM outbox) \
    AND id NOT IN (SELECT value ->> 'run' FROM hosts, json_each(ledger, '$.findings')) \
    AND id NOT IN (SELECT coalesce(ledger ->> '$.present.id', '') FROM members JOIN hosts ON hosts.id = members.host_id) \
    AND seq NOT IN (SELECT latest FROM members JOIN hosts ON id = host_id WHERE latest NOT NULL)";

pub(super) const DROP_UNUSED_PARTS: &str = "DELETE FROM parts WHERE NOT EXISTS (SELECT 1 FROM runs WHERE facts = parts.id) \
    AND NOT EXISTS (SELECT 1 FROM runs WHERE judgement = parts.id)";

const MEND: &str = "
    DELETE FROM streaks WHERE NOT EXISTS (SELECT 1 FROM runs WHERE runs.streak = streaks.streak);
    UPDATE streaks SET (seq, count) = (SELECT max(seq), count(*) FROM runs WHERE runs.streak = streaks.streak);
    UPDATE hosts SET latest = (SELECT max(seq) FROM runs WHERE host_id = hosts.id) WHERE latest IS NULL;
    DELETE FROM sorts WHERE NOT EXISTS (SELECT 1 FROM runs WHERE sort = sorts.id);
    DELETE FROM hosts WHERE NOT EXISTS (SELECT 1 FROM runs WHERE host_id = hosts.id)
        AND id NOT IN (SELECT host_id FROM members);";

#[derive(Clone, Copy)]
pub enum Keep {
    /// Those that arrived within this many days.
    Days(u32),
    /// This many of each host.
    Newest(u32),
}

/// For after runs have been deleted.
pub(super) fn close_the_gaps(connection: &Connection) -> Result<()> {
    connection.execute_batch(MEND)?;
    Ok(connection.execute_batch(DROP_UNUSED_PARTS)?)
}

impl Store {
    /// Returns how many runs were deleted, or would be in a dry run.
    pub fn prune(&self, keep: Keep, is_dry_run: bool) -> Result<usize> {
        let (is_old, limit) = match keep {
            Keep::Days(days) => ("received_at <= unixepoch() - ? * 86400", days),
            Keep::Newest(count) => (
                "seq IN (SELECT seq FROM (SELECT seq, row_number() OVER (PARTITION BY host_id ORDER BY is_late, seq DESC) AS place FROM runs) WHERE place > ?)",
                count,
            ),
        };
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let count = transaction.execute(&format!("DELETE FROM runs WHERE {is_old} AND {UNPROTECTED}"), [limit])?;
            if count > 0 && !is_dry_run {
                close_the_gaps(&transaction)?;
                transaction.commit()?;
            }
            Ok(count)
        })
    }

    /// Never overwrites a file.
    pub fn back_up(&self, to: &Path) -> Result<()> {
        let to = std::path::absolute(to)?;
        crate::os::private_file()
            .write(true)
            .create_new(true)
            .open(&to)
            .with_context(|| format!("cannot create {}", to.display()))?;
        self.copy_to(&to).inspect_err(|_| drop(fs::remove_file(&to)))
    }

    fn copy_to(&self, file: &Path) -> Result<()> {
        self.with(|connection| database::copy(connection, file))?;
        settings::set(&Connection::open(file)?, settings::HOST_ID, &self.host_id()?)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::report::testing::report_json;
    use crate::store::{Filter, Source, temporary};

    #[test]
    fn pruning_spares_what_is_pinned_noted_or_the_last_to_work_and_the_timeline_follows() {
        let (_folder, store) = temporary();
        for (id, verdict) in
            [("a", "ok"), ("b", "ok"), ("c", "ok"), ("d", "broken"), ("e", "broken"), ("f", "broken"), ("g", "broken")]
        {
            store.save(report_json(json!({"id": id, "verdict": verdict})), Source::Local).unwrap();
        }
        store.set_pinned(&store.find("a").unwrap().entry, true).unwrap();
        store.set_note(&store.find("e").unwrap().entry, Some("keep")).unwrap();
        let left = || store.list(&Filter::default()).unwrap().0.into_iter().map(|run| run.id).collect::<String>();

        assert_eq!(
            (store.prune(Keep::Days(1), false).unwrap(), store.prune(Keep::Days(0), true).unwrap(), left().len()),
            (0, 4, 7)
        );
        assert_eq!((store.prune(Keep::Newest(1), false).unwrap(), left().as_str()), (3, "geca"));
        store.prune(Keep::Days(0), false).unwrap();
        let rows: Vec<_> =
            store.timeline(&Filter::default()).unwrap().0.into_iter().map(|it| (it.latest.id, it.count)).collect();
        assert_eq!(rows, [("e".to_owned(), 1), ("c".to_owned(), 2)]);
    }
}
