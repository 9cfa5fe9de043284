//! The jobs that this viewer has asked its hosts for.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Lab;
use crate::report::Host;
use crate::store::{HostState, NotFound, TooMany, moment};

const MOST_WAITING: usize = 8;
const REMEMBERED_SECONDS: u32 = 7 * 24 * 60 * 60;
const USUAL_EXPIRY_SECONDS: u32 = 5 * 60;
const CUT_OFF: &str = "the agent was stopped or cut off";
const IS_WAITING: &str = "state = 'waiting' AND expires_at > unixepoch()";

#[derive(Serialize, ToSchema)]
pub struct HostRequest {
    pub id: String,
    pub host: Host,
    #[schema(value_type = Object)]
    pub job: Value,
    /// `waiting`, `running`, `done`, `failed` or `expired`.
    pub state: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// The id of the run that it made.
    pub run: Option<String>,
    /// Why it failed, or why a benchmark that is done lacks a figure.
    pub error: Option<String>,
}

/// How a request ended on its host.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    pub request: String,
    pub run: Option<String>,
    pub error: Option<String>,
}

impl HostRequest {
    pub fn is_open(&self) -> bool {
        matches!(self.state.as_str(), "waiting" | "running")
    }
}

impl Lab<'_> {
    /// Asks one host, or `all`. One that is waiting for the same job already is not asked twice. Without an expiry, a
    /// host that only visits is waited for as long as requests are remembered.
    pub fn request(&self, name: &str, job: &Value, expires_in_seconds: Option<u32>) -> Result<Vec<HostRequest>> {
        let hosts = self.addressees(name)?;
        let insert = format!(
            "INSERT INTO requests (id, host_id, job, expires_at) SELECT ?1, ?2, ?3, unixepoch() + \
             coalesce(?4, iif(only_visits, {REMEMBERED_SECONDS}, {USUAL_EXPIRY_SECONDS})) FROM members WHERE host_id = ?2"
        );
        self.store()?.change(|connection| {
            connection.execute("DELETE FROM requests WHERE created_at < unixepoch() - ?", [REMEMBERED_SECONDS])?;
            let ask = |host: &Arc<HostState>| {
                let waiting = select(connection, &format!("host_id = ? AND {IS_WAITING}"), [&host.id])?;
                let count = waiting.len();
                if let Some(same) = waiting.into_iter().find(|request| request.job == *job) {
                    return Ok(same);
                }
                ensure!(
                    count < MOST_WAITING,
                    TooMany(format!("{MOST_WAITING} requests are waiting for {}", host.name))
                );
                let id = uuid::Uuid::new_v4().to_string();
                connection.prepare_cached(&insert)?.execute(params![
                    id,
                    host.id,
                    job.to_string(),
                    expires_in_seconds
                ])?;
                find(connection, &id)
            };
            hosts.iter().map(ask).collect()
        })
    }

    pub fn find_request(&self, id: &str) -> Result<HostRequest> {
        self.store()?.with(|connection| find(connection, id))
    }

    /// Newest first.
    pub fn recent_requests(&self, host: &str) -> Result<Vec<HostRequest>> {
        self.store()?.with(|connection| select(connection, "host_id = ? ORDER BY seq DESC LIMIT 10", [host]))
    }

    /// How many requests are waiting or running.
    pub fn open_requests(&self) -> Result<u32> {
        let query = "SELECT count(*) FROM members CROSS JOIN requests USING (host_id) \
                     WHERE state IN ('waiting', 'running') AND expires_at > unixepoch()";
        self.store()?.with(|connection| Ok(connection.prepare_cached(query)?.query_one([], |row| row.get(0))?))
    }

    pub fn next_request(&self, host: &str) -> Result<Option<HostRequest>> {
        let oldest = format!("host_id = ? AND {IS_WAITING} ORDER BY seq LIMIT 1");
        self.store()?.with(|connection| Ok(select(connection, &oldest, [host])?.pop()))
    }

    /// False if it is too late. The request fails, and the host is silent, unless it checks in within `seconds`.
    pub fn start_request(&self, host: &str, id: &str, seconds: u32) -> Result<bool> {
        let start = format!(
            "UPDATE requests SET state = 'running', expires_at = unixepoch() + ? \
             WHERE id = ? AND host_id = ? AND {IS_WAITING} RETURNING expires_at"
        );
        self.store()?.change(|connection| {
            let until: Option<i64> =
                connection.query_one(&start, params![seconds, id, host], |row| row.get(0)).optional()?;
            let excuse = "UPDATE members SET silent_from = ?1 WHERE host_id = ?2 AND ?1 NOT NULL";
            Ok(connection.execute(excuse, params![until, host])? > 0)
        })
    }

    pub(super) fn prolong_request(&self, host: &str, id: &str, seconds: u32) -> Result<()> {
        let prolong =
            "UPDATE requests SET expires_at = unixepoch() + ? WHERE id = ? AND host_id = ? AND state = 'running'";
        self.store()?.execute(prolong, params![seconds, id, host])
    }

    /// By host, its last request if that has failed or expired within a day.
    pub fn failed_requests(&self) -> Result<HashMap<String, HostRequest>> {
        let failed = "(state = 'failed' OR (state != 'done' AND expires_at <= unixepoch())) \
                      AND created_at > unixepoch() - 86400 AND NOT EXISTS \
                      (SELECT 1 FROM requests later WHERE later.host_id = requests.host_id AND later.seq > requests.seq)";
        let failed = self.store()?.with(|connection| select(connection, failed, []))?;
        Ok(failed.into_iter().map(|request| (request.host.id.clone(), request)).collect())
    }

    /// For a host that is running nothing, whether or not it knows how its last job ended.
    pub(super) fn end_requests(&self, host: &str, outcome: Option<&Outcome>) -> Result<()> {
        if let Some(Outcome { request, run, error }) = outcome {
            let end = "UPDATE requests SET state = iif(?3 IS NULL, 'failed', 'done'), run = substr(?3, 1, 64), \
                       error = substr(?4, 1, 1000) WHERE host_id = ?1 AND id = ?2";
            self.store()?.execute(end, params![host, request, run, error])?;
        }
        let abandon = "UPDATE requests SET state = 'failed', error = ? WHERE host_id = ? AND state = 'running'";
        self.store()?.execute(abandon, params![CUT_OFF, host])
    }
}

fn find(connection: &Connection, id: &str) -> Result<HostRequest> {
    let found = select(connection, "requests.id = ?", [id])?.pop();
    Ok(found.ok_or_else(|| NotFound("there is no such request; each is remembered for a week".to_owned()))?)
}

fn select(connection: &Connection, condition: &str, values: impl Params) -> Result<Vec<HostRequest>> {
    let query = format!(
        "SELECT requests.id, host_id, name, job, created_at, run, \
         iif(state = 'running' AND expires_at <= unixepoch(), '{CUT_OFF}', error), \
         iif(expires_at > unixepoch(), state, CASE state WHEN 'waiting' THEN 'expired' WHEN 'running' THEN 'failed' ELSE state END) \
         FROM requests JOIN hosts ON hosts.id = host_id WHERE {condition}"
    );
    let read = |row: &Row| {
        let (id, host_id, name, job, created_at, run, error, state): (_, _, _, String, _, _, _, _) = row.try_into()?;
        let (host, job) = (Host { id: host_id, name }, serde_json::from_str(&job)?);
        Ok(HostRequest { id, host, job, state, created_at: moment(created_at), run, error })
    };
    connection.prepare_cached(&query)?.query_and_then(values, read)?.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::lab::temporary;

    #[test]
    fn a_request_starts_once_on_its_own_host_and_never_after_it_has_expired() {
        let (_folder, history) = temporary();
        let lab = history.lab();
        let hosts = [Host { id: "h".into(), name: "box".into() }];
        lab.admit(crate::lab::Applicant::new(&hosts[0], "token")).unwrap();
        let ask = |job: u32, seconds| lab.request("h", &json!(job), Some(seconds)).map(|mut asked| asked.remove(0));

        let late = ask(0, 0).unwrap();
        assert!(late.state == "expired" && !lab.start_request("h", &late.id, 60).unwrap());
        let id = ask(0, 60).unwrap().id;
        assert_eq!((ask(0, 60).unwrap().id, lab.next_request("h").unwrap().unwrap().id), (id.clone(), id.clone()));
        assert_eq!(["other", "h", "h"].map(|host| lab.start_request(host, &id, 60).unwrap()), [false, true, false]);
        lab.end_requests("h", None).unwrap();
        assert_eq!(lab.find_request(&id).unwrap().state, "failed");

        assert_eq!((0..20).filter(|&job| ask(job, 60).is_ok()).count(), MOST_WAITING);
    }
}
