//! Whole reports: taken apart to be stored, and put together again exactly as they were.

use anyhow::{Result, bail};
use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::Deserialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::{Filter, Store};
use crate::report::{Benchmark, Report, wire_name};

const FACTS: &[&str] = &["facts"];
const JUDGEMENT: &[&str] = &["findings", "unchecked", "normal"];

impl Store {
    /// Returns false, and changes nothing, when a run with this id is there already.
    pub fn save(&self, mut json: Value) -> Result<bool> {
        let report = Report::deserialize(&json)?;
        let (facts, judgement) = (take_part(&mut json, FACTS), take_part(&mut json, JUDGEMENT));
        let mut body = ZlibEncoder::new(Vec::new(), Compression::best());
        serde_json::to_writer(&mut body, &json)?;
        let body = body.finish()?;
        let word = |field: &str| json[field].as_str().unwrap_or_default();

        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if transaction.prepare_cached("SELECT 1 FROM runs WHERE id = ?")?.exists([&report.id])? {
                return Ok(false);
            }
            let insert = "INSERT INTO runs (id, created_at, host_id, host_name, user, environment, kind, verdict, \
                          cause, summary, facts, judgement) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
            let seq = transaction.prepare_cached(insert)?.insert(params![
                report.id,
                report.created_at.to_string(),
                report.host.id,
                report.host.name,
                report.environment.user,
                wire_name(report.environment.source),
                word("kind"),
                word("verdict"),
                report.headline().map(|finding| &finding.cause),
                report.summary,
                part_id(&transaction, &facts)?,
                part_id(&transaction, &judgement)?,
            ])?;
            transaction.prepare_cached("INSERT INTO bodies VALUES (?, ?)")?.execute(params![seq, body])?;
            transaction.commit()?;
            Ok(true)
        })
    }

    pub fn load(&self, id: &str) -> Result<Option<Value>> {
        let query = "SELECT json_zlib, f.json, j.json FROM runs JOIN bodies USING (seq) \
                     JOIN parts f ON f.id = facts JOIN parts j ON j.id = judgement WHERE runs.id = ?";
        let row: Option<(Vec<u8>, String, String)> = self.with(|connection| {
            Ok(connection.prepare_cached(query)?.query_row([id], |row| row.try_into()).optional()?)
        })?;
        let Some((body, facts, judgement)) = row else { return Ok(None) };
        let mut report: Map<String, Value> = serde_json::from_reader(ZlibDecoder::new(body.as_slice()))?;
        for part in [facts, judgement] {
            report.extend(serde_json::from_str::<Map<String, Value>>(&part)?);
        }
        Ok(Some(report.into()))
    }

    /// The run that a person means by the start of an id, or by `latest`.
    pub fn resolve(&self, name: &str) -> Result<String> {
        let name = name.trim();
        let ids: Vec<String> = self.with(|connection| {
            let ids = |query: &str, values: &[&dyn rusqlite::ToSql]| -> rusqlite::Result<_> {
                connection.prepare(query)?.query_map(values, |row| row.get(0))?.collect()
            };
            Ok(match name.to_lowercase().as_str() {
                "latest" => ids("SELECT id FROM runs ORDER BY seq DESC LIMIT 1", &[])?,
                lower => ids(
                    "SELECT id FROM runs WHERE id = ?1 OR (id >= ?2 AND id < ?2 || char(1114111)) \
                     ORDER BY id = ?1 DESC LIMIT 2",
                    &[&name, &lower],
                )?,
            })
        })?;
        match &ids[..] {
            [] if name.eq_ignore_ascii_case("latest") => bail!("no run is stored yet; make one with `cudoctor probe`"),
            [] => bail!("no stored run has an id that starts with {name:?}; `cudoctor history` lists them"),
            [first, _] if first != name => bail!("several runs have an id that starts with {name:?}; give more of it"),
            [first, ..] => Ok(first.clone()),
        }
    }

    /// The figures of the runs that match, newest first.
    pub fn benchmarks(&self, filter: &Filter) -> Result<Vec<Benchmark>> {
        #[derive(Deserialize)]
        struct Body {
            #[serde(default)]
            benchmarks: Vec<Benchmark>,
        }
        let mut figures = Vec::new();
        for run in self.list(filter)?.runs {
            let query = "SELECT json_zlib FROM bodies WHERE seq = ?";
            let body: Vec<u8> =
                self.with(|it| Ok(it.prepare_cached(query)?.query_row([run.seq], |row| row.get(0))?))?;
            figures.extend(serde_json::from_reader::<_, Body>(ZlibDecoder::new(body.as_slice()))?.benchmarks);
        }
        Ok(figures)
    }
}

/// Leaves a null in each field's place, which keeps the order of the fields.
fn take_part(report: &mut Value, fields: &[&str]) -> String {
    let taken = fields.iter().filter_map(|&field| Some((field.to_owned(), report.get_mut(field)?.take())));
    Value::Object(taken.collect()).to_string()
}

fn part_id(connection: &Connection, json: &str) -> Result<i64> {
    let hash = Sha256::digest(json).to_vec();
    connection
        .prepare_cached("INSERT OR IGNORE INTO parts (sha256, json) VALUES (?, ?)")?
        .execute(params![hash, json])?;
    Ok(connection.prepare_cached("SELECT id FROM parts WHERE sha256 = ?")?.query_row([hash], |row| row.get(0))?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::data_dir::DataDir;

    fn store() -> (tempfile::TempDir, Store) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(DataDir::open(Some(folder.path())).unwrap());
        (folder, store)
    }

    fn report(id: &str, created_at: &str) -> Value {
        json!({"schema": 1, "id": id, "created_at": created_at, "host": {"id": "h", "name": "box"},
            "tool_version": "9.0.0", "kind": "holographic", "verdict": "broken", "later_field": [1.5, null],
            "findings": [{"cause": "later-cause", "severity": "catastrophe", "more": true}], "facts": {"z": 1, "a": 2}})
    }

    #[test]
    fn what_this_version_does_not_know_comes_back_byte_for_byte() {
        let (_folder, store) = store();
        let original = report("one", "2026-01-01T00:00:00Z");
        assert!(store.save(original.clone()).unwrap());
        assert!(!store.save(original.clone()).unwrap());
        assert_eq!(store.load("one").unwrap().unwrap().to_string(), original.to_string());
    }

    #[test]
    fn unchanged_parts_are_stored_once_and_runs_keep_their_order_of_arrival() {
        let (_folder, store) = store();
        store.save(report("first", "2030-01-01T00:00:00Z")).unwrap();
        store.save(report("second", "2020-01-01T00:00:00Z")).unwrap();
        let parts: u32 =
            store.with(|it| Ok(it.query_row("SELECT count(*) FROM parts", [], |row| row.get(0))?)).unwrap();
        assert_eq!((parts, store.resolve("latest").unwrap().as_str()), (2, "second"));
    }

    #[test]
    fn the_start_of_an_id_must_be_unambiguous() {
        let (_folder, store) = store();
        for id in ["ab12", "ab34"] {
            store.save(report(id, "2026-01-01T00:00:00Z")).unwrap();
        }
        assert_eq!(store.resolve(" AB1 ").unwrap(), "ab12");
        assert!(store.resolve("ab").unwrap_err().to_string().starts_with("several runs"));
        assert!(store.resolve("%").unwrap_err().to_string().starts_with("no stored run"));
    }
}
