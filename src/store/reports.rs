//! Whole reports: taken apart to be stored, and found again by name.

use std::io::Write;

use anyhow::Result;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use rusqlite::{Connection, OptionalExtension, params};
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::stored_run::{StoredRun, load};
use super::{NotFound, RunSummary, Store, ledgers, settings, timeline, upkeep};
use crate::report::{Report, redact, wire_name};

const FACTS: &[&str] = &["facts"];
const JUDGEMENT: &[&str] = &["findings", "since_it_worked", "unchecked", "normal"];

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Local,
    /// Someone else's text, whatever it says about itself. Its date says whether it is its host's present state.
    Imported,
    /// The same from a host's agent, which sends its runs in order, whatever its clock says.
    Sent,
}

#[derive(Debug, PartialEq)]
pub enum Saved {
    /// A run with this id was there already, and nothing has changed.
    Repeat,
    New,
    /// It starts a row of the timeline, which is still to be told how it differs from this earlier run.
    After(i64),
}

impl Store {
    pub fn save(&self, mut json: Value, source: Source) -> Result<Saved> {
        let report = Report::deserialize(&json)?;
        let Pieces { facts, judgement, body } = Pieces::take(&mut json)?;

        self.change(|transaction| {
            let mut query = transaction.prepare_cached("SELECT seq FROM runs WHERE id = ?")?;
            let replaced = match query.query_row([&report.id], |row| row.get(0)).optional()? {
                Some(seq) if is_redacted_copy(transaction, seq, &report)? => Some(take_out(transaction, seq)?),
                Some(_) => return Ok(Saved::Repeat),
                None => None,
            };
            let host = "INSERT OR IGNORE INTO hosts (id, name) VALUES (?, ?)";
            transaction.prepare_cached(host)?.execute([&report.host.id, &report.host.name])?;
            let is_late = source == Source::Imported && has_a_newer_run(transaction, &report)?;
            let sort = sort_of(transaction, &report, &json)?;
            let insert = "INSERT INTO runs (id, created_at, received_at, host_id, imported, sort, summary, facts, judgement, \
                          is_late, streak) VALUES (?, ?, unixepoch(), ?, ?, ?, ?, ?, ?, ?, 0)";
            let seq = transaction.prepare_cached(insert)?.insert(params![
                report.id,
                report.created_at.to_string(),
                report.host.id,
                source != Source::Local,
                sort,
                report.summary,
                part_id(transaction, &facts)?,
                part_id(transaction, &judgement)?,
                is_late,
            ])?;
            transaction.prepare_cached("INSERT INTO bodies VALUES (?, ?)")?.execute(params![seq, body])?;
            if source == Source::Local {
                settings::note_pythons(transaction, &report)?;
            }
            if !is_late {
                ledgers::take_in(transaction, &report, seq)?;
            }
            if let Some(RunSummary { note, pinned, .. }) = replaced {
                transaction.execute("UPDATE runs SET note = ? WHERE seq = ?", params![note, seq])?;
                let pin = "UPDATE hosts SET pinned = ? WHERE id = ? AND pinned IS NULL AND ?";
                transaction.execute(pin, params![seq, report.host.id, pinned])?;
            }
            Ok(timeline::append(transaction, seq)?.map_or(Saved::New, Saved::After))
        })
    }

    /// The run that a person means by an id, the start of one, or `latest`: this machine's own, if it has any.
    pub fn find(&self, name: &str) -> Result<StoredRun> {
        self.with(|connection| load(connection, resolve(connection, name.trim())?))
    }

    pub fn run_at(&self, seq: i64) -> Result<StoredRun> {
        self.with(|connection| load(connection, seq))
    }

    /// As `find`, without unpacking the report.
    pub fn summary(&self, name: &str) -> Result<RunSummary> {
        self.with(|connection| RunSummary::at(connection, resolve(connection, name.trim())?))
    }
}

/// A report as it is stored.
pub(super) struct Pieces {
    pub facts: String,
    pub judgement: String,
    pub body: Vec<u8>,
}

impl Pieces {
    pub fn take(report: &mut Value) -> Result<Self> {
        let facts = take_part(report, FACTS);
        let judgement = take_part(report, JUDGEMENT);
        let mut body = ZlibEncoder::new(Vec::new(), Compression::best());
        // In one piece, since each write has the compressor clear its whole buffer.
        body.write_all(&serde_json::to_vec(report)?)?;
        Ok(Self { facts, judgement, body: body.finish()? })
    }
}

/// The kind and the verdict are taken from the JSON, since they may be a later version's words.
pub(super) fn sort_of(connection: &Connection, report: &Report, json: &Value) -> Result<i64> {
    let sort = "INSERT INTO sorts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET cause = cause RETURNING id";
    let (subject, word) = (report.subject(), |field: &str| json[field].as_str().unwrap_or_default());
    let traits = params![
        report.host.id,
        report.environment.user,
        wire_name(report.environment.source),
        word("kind"),
        word("verdict"),
        report.headline().map_or("", |finding| &finding.cause),
        subject.key(),
        subject.title(),
        report.has_worked(),
    ];
    Ok(connection.prepare_cached(sort)?.query_one(traits, |row| row.get(0))?)
}

/// Whether the stored run is what an export makes of this one.
fn is_redacted_copy(connection: &Connection, seq: i64, report: &Report) -> Result<bool> {
    let stored = RunSummary::at(connection, seq)?;
    Ok(stored.imported && stored.host.id == redact::hidden_host_id(&report.host.id))
}

fn take_out(connection: &Connection, seq: i64) -> Result<RunSummary> {
    let run = RunSummary::at(connection, seq)?;
    connection.execute("DELETE FROM runs WHERE seq = ?", [seq])?;
    upkeep::close_the_gaps(connection)?;
    ledgers::write(connection, &run.host.id, &ledgers::replay(connection, &run.host.id)?)?;
    Ok(run)
}

fn has_a_newer_run(connection: &Connection, report: &Report) -> Result<bool> {
    let query = "SELECT 1 FROM hosts JOIN runs ON seq = latest \
                 WHERE hosts.id = ? AND unixepoch(created_at, 'subsec') > unixepoch(?, 'subsec')";
    Ok(connection.prepare_cached(query)?.exists([&report.host.id, &report.created_at.to_string()])?)
}

fn resolve(connection: &Connection, name: &str) -> Result<i64> {
    if let Some(seq) = connection
        .prepare_cached("SELECT seq FROM runs WHERE id = ?")?
        .query_row([name], |row| row.get(0))
        .optional()?
    {
        return Ok(seq);
    } else if name.eq_ignore_ascii_case("latest") {
        let query = "SELECT coalesce((SELECT max(seq) FROM runs WHERE NOT imported), (SELECT max(latest) FROM hosts))";
        let latest: Option<i64> = connection.query_row(query, [], |row| row.get(0))?;
        return latest
            .ok_or_else(|| NotFound("no run is stored yet; make one with `cudoctor probe`".to_owned()).into());
    }
    let mut starting =
        connection.prepare_cached("SELECT seq FROM runs WHERE id >= ?1 AND id < ?1 || char(1114111) LIMIT 2")?;
    match starting.query_map([name.to_lowercase()], |row| row.get(0))?.collect::<Result<Vec<_>, _>>()?[..] {
        [seq] => Ok(seq),
        [] => {
            Err(NotFound(format!("no stored run has an id that starts with {name:?}; the history lists them")).into())
        }
        _ => Err(NotFound(format!("several runs have an id that starts with {name:?}; give more of it")).into()),
    }
}

/// Leaves a null in each field's place, which keeps the order of the fields.
fn take_part(report: &mut Value, fields: &[&str]) -> String {
    let taken = fields.iter().filter_map(|&field| Some((field.to_owned(), report.get_mut(field)?.take())));
    Value::Object(taken.collect()).to_string()
}

pub(super) fn part_id(connection: &Connection, json: &str) -> Result<i64> {
    let hash = Sha256::digest(json).to_vec();
    match connection
        .prepare_cached("SELECT id FROM parts WHERE sha256 = ?")?
        .query_row([&hash], |row| row.get(0))
        .optional()?
    {
        Some(id) => Ok(id),
        None => Ok(connection
            .prepare_cached("INSERT INTO parts (sha256, json) VALUES (?, ?)")?
            .insert(params![hash, json])?),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::report::testing::report_json;
    use crate::store::temporary;

    #[test]
    fn what_this_version_does_not_know_comes_back_byte_for_byte() {
        let (_folder, store) = temporary();
        let original = report_json(
            json!({"kind": "holographic", "later_field": [1.5, null], "environment": {"source": "dream"},
            "findings": [{"cause": "later-cause", "severity": "catastrophe", "more": true}], "facts": {"z": 1, "a": 2}}),
        );
        assert_eq!([0, 1].map(|_| store.save(original.clone(), Source::Local).unwrap()), [Saved::New, Saved::Repeat]);
        assert_eq!(store.find("run").unwrap().json.to_string(), original.to_string());
    }

    #[test]
    fn unchanged_parts_are_stored_once_and_runs_keep_their_order_of_arrival() {
        let (_folder, store) = temporary();
        for (id, year) in [("first", 2030), ("second", 2020)] {
            let fields = json!({"id": id, "created_at": format!("{year}-01-01T00:00:00Z"), "facts": {}});
            store.save(report_json(fields), Source::Local).unwrap();
        }
        let parts: u32 =
            store.with(|it| Ok(it.query_row("SELECT count(*) FROM parts", [], |row| row.get(0))?)).unwrap();
        assert_eq!((parts, store.find("latest").unwrap().report.id.as_str()), (2, "second"));
    }

    #[test]
    fn the_start_of_an_id_must_be_unambiguous() {
        let (_folder, store) = temporary();
        for id in ["ab12", "ab34"] {
            store.save(report_json(json!({"id": id})), Source::Local).unwrap();
        }
        let found = |name| store.find(name).map_or_else(|error| error.to_string(), |run| run.report.id);
        assert!(
            found(" AB1 ") == "ab12"
                && found("ab").starts_with("several runs")
                && found("%").starts_with("no stored run")
        );
    }
}
