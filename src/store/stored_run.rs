//! A report put together again from its parts, exactly as it was.

use anyhow::Result;
use flate2::read::ZlibDecoder;
use rusqlite::Connection;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::RunSummary;
use crate::report::Report;

pub struct StoredRun {
    pub json: Value,
    pub report: Report,
    pub entry: RunSummary,
}

pub(super) fn load(connection: &Connection, seq: i64) -> Result<StoredRun> {
    let json = load_json(connection, seq)?;
    Ok(StoredRun { report: Report::deserialize(&json)?, json, entry: RunSummary::at(connection, seq)? })
}

pub(super) fn load_json(connection: &Connection, seq: i64) -> Result<Value> {
    let query = "SELECT json_zlib, f.json, j.json FROM runs JOIN bodies USING (seq) \
                 JOIN parts f ON f.id = facts JOIN parts j ON j.id = judgement WHERE seq = ?";
    let (body, facts, judgement): (Vec<u8>, String, String) =
        connection.prepare_cached(query)?.query_row([seq], |row| row.try_into())?;
    let mut fields: Map<String, Value> = unpack(&body)?;
    for part in [facts, judgement] {
        fields.extend(serde_json::from_str::<Map<String, Value>>(&part)?);
    }
    Ok(Value::Object(fields))
}

pub(super) fn unpack<T: serde::de::DeserializeOwned>(body: &[u8]) -> Result<T> {
    Ok(serde_json::from_str(&std::io::read_to_string(ZlibDecoder::new(body))?)?)
}
