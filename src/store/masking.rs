//! The upgrade to format 3, which takes arguments and secrets out of what earlier releases stored.
//!
//! It names only what formats 1 and 2 both have, since it also runs on the copies that upgrades have left.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use rusqlite::{Connection, params};

use super::database::FILE;
use super::reports::{Pieces, part_id};
use super::stored_run::load_json;
use super::upkeep::DROP_UNUSED_PARTS;
use super::{rows, transact};
use crate::data_dir::DataDir;
use crate::report::profile::Profile;
use crate::report::{secrets, variables};

/// A repeat changes nothing.
pub fn mask_history(connection: &Connection) -> Result<()> {
    let had_secret_facts = mask_runs(connection)?;
    mask_timeline(connection, &had_secret_facts)?;
    mask_profiles(connection)?;
    mask_accepted_warnings(connection)
}

/// Rewrites the files in which the old text lingers. One that cannot be swept now, as on a full disk or while another
/// process reads it, is tried again at the next opening.
pub fn sweep(connection: &Connection, folder: &DataDir) -> Result<()> {
    for (file,) in rows::<(String,)>(connection, "SELECT file FROM unswept", [])? {
        match if file == FILE { sweep_history(connection) } else { sweep_copy(folder, &file) } {
            Ok(()) => drop(connection.execute("DELETE FROM unswept WHERE file = ?", [&file])?),
            Err(error) => tracing::warn!("{file} may still hold secrets of old runs: {error:#}"),
        }
    }
    Ok(())
}

fn sweep_history(connection: &Connection) -> Result<()> {
    connection.execute_batch("VACUUM")?;
    let is_busy: bool = connection.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
    ensure!(!is_busy, "another process is reading it");
    Ok(())
}

/// It keeps its format, so the release that it is from can still open it.
fn sweep_copy(folder: &DataDir, name: &str) -> Result<()> {
    // A copy that was cut short before its first page is empty. Opening it this way first refuses a link.
    if !folder.path(name).exists() || folder.file(name)?.metadata()?.len() == 0 {
        return Ok(());
    }
    let mut copy = Connection::open(folder.path(name))?;
    transact(&mut copy, mask_history)?;
    sweep_history(&copy)
}

/// Returns the runs whose facts have changed.
fn mask_runs(connection: &Connection) -> Result<HashSet<i64>> {
    let mut had_secret_facts = HashSet::new();
    for (seq,) in rows::<(i64,)>(connection, "SELECT seq FROM runs", [])? {
        let original = match load_json(connection, seq) {
            Ok(json) => json,
            Err(error) if error.is::<rusqlite::Error>() => return Err(error),
            // Nothing can show a run that is damaged, and it must not cost the user all the others.
            Err(_) => continue,
        };
        let mut json = original.clone();
        secrets::scrub(&mut json);
        if json == original {
            continue;
        }
        if json["facts"] != original["facts"] {
            had_secret_facts.insert(seq);
        }
        let Pieces { facts, judgement, body } = Pieces::take(&mut json)?;
        let update = "UPDATE runs SET facts = ?, judgement = ?, summary = coalesce(?, summary) WHERE seq = ?";
        let values =
            params![part_id(connection, &facts)?, part_id(connection, &judgement)?, json["summary"].as_str(), seq];
        connection.prepare_cached(update)?.execute(values)?;
        connection.prepare_cached("UPDATE bodies SET json_zlib = ? WHERE seq = ?")?.execute(params![body, seq])?;
    }
    connection.execute_batch(DROP_UNUSED_PARTS)?;
    Ok(had_secret_facts)
}

/// A row's first change quotes the facts of two runs. It goes if those held a secret, or if the earlier run has been
/// pruned and the change may be about a variable.
fn mask_timeline(connection: &Connection, had_secret_facts: &HashSet<i64>) -> Result<()> {
    let query = "SELECT seq, first_change, (SELECT seq FROM runs WHERE id = run_before) FROM streaks \
                 WHERE first_change NOT NULL";
    for (seq, change, before) in rows::<(i64, String, Option<i64>)>(connection, query, [])? {
        let may_quote_before = before.map_or(change.contains(['=', '_']), |it| had_secret_facts.contains(&it));
        let is_safe = !may_quote_before && !had_secret_facts.contains(&seq);
        let kept = is_safe.then(|| secrets::mask_patterns(&change));
        connection.prepare_cached("UPDATE streaks SET first_change = ? WHERE seq = ?")?.execute(params![kept, seq])?;
    }
    Ok(())
}

fn mask_profiles(connection: &Connection) -> Result<()> {
    for (id, profile) in rows::<(String, String)>(connection, "SELECT id, profile FROM hosts", [])? {
        let mut profile: Profile = serde_json::from_str(&profile)?;
        for (name, value) in profile.iter_mut().filter(|(label, _)| variables::bears_on_cuda(label)) {
            *value = secrets::mask_value(name, value);
        }
        let update = "UPDATE hosts SET profile = ?1 WHERE id = ?2 AND profile != ?1";
        connection.prepare_cached(update)?.execute([serde_json::to_string(&profile)?, id])?;
    }
    Ok(())
}

fn mask_accepted_warnings(connection: &Connection) -> Result<()> {
    for (evidence,) in rows::<(String,)>(connection, "SELECT evidence FROM accepted_warnings", [])? {
        let masked = evidence.lines().map(secrets::scrub_evidence).collect::<Vec<_>>().join("\n");
        let update = "UPDATE OR REPLACE accepted_warnings SET evidence = ? WHERE evidence = ?";
        connection.execute(update, [masked, evidence])?;
    }
    Ok(())
}
