//! Lists of runs, filtered and paged.

use anyhow::{Result, ensure};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{NotFound, Store};
use crate::report::{FixEvent, Host};
use crate::request::BadRequest;

const DEFAULT_PAGE: u32 = 50;
const PINNED_RUNS: &str = "SELECT pinned FROM hosts WHERE pinned IS NOT NULL";
const NOTED_RUNS: &str = "SELECT seq FROM runs WHERE note IS NOT NULL";

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// A host's id, label or name.
    pub host: Option<String>,
    pub user: Option<String>,
    /// What the run looked at: a run's `subject`, or its `subject_title`.
    pub subject: Option<String>,
    /// `caller` or `fresh_shell`.
    pub environment: Option<String>,
    /// `quick`, `deep` or `bench`.
    pub kind: Option<String>,
    /// `ok`, `warning`, `broken` or `inconclusive`.
    pub verdict: Option<String>,
    /// The cause that the verdict rests on.
    pub cause: Option<String>,
    /// Only a host's baseline, or with `false` all other runs.
    pub pinned: Option<bool>,
    /// Only runs with a note, or with `false` those without.
    pub noted: Option<bool>,
    /// The first day, as in `2026-12-24`.
    #[param(value_type = Option<String>, format = Date)]
    pub since: Option<Date>,
    /// The last day.
    #[param(value_type = Option<String>, format = Date)]
    pub until: Option<Date>,
    /// The time zone of those days, as in `Europe/Rome`. By default the service's.
    pub zone: Option<String>,
    /// Only the runs that one row of the timeline folds.
    pub streak: Option<i64>,
    /// 50 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub cursor: Option<i64>,
    /// The `previous` of the page after.
    pub newer_than: Option<i64>,
}

/// Where the pages beside this one start, if there are any.
#[derive(Clone, Copy, Default)]
pub struct Cursors {
    pub older: Option<i64>,
    pub newer: Option<i64>,
}

#[derive(Serialize, ToSchema)]
pub struct Page {
    pub runs: Vec<RunSummary>,
    pub next: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<String>,
}

#[derive(Clone, Default, Serialize, ToSchema)]
pub struct RunSummary {
    #[serde(skip)]
    pub seq: i64,
    pub id: String,
    pub created_at: String,
    pub host: Host,
    pub kind: String,
    /// Whose environment it probed, such as `caller` or `fresh_shell`.
    pub environment: String,
    /// What it looked at, as in `shell:ann` or `service:ollama.service`.
    pub subject: String,
    pub subject_title: String,
    pub verdict: String,
    pub cause: Option<String>,
    pub summary: String,
    pub note: Option<String>,
    /// It is its host's baseline.
    pub pinned: bool,
    pub imported: bool,
    /// The fix that was applied or undone with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<FixEvent>,
    /// It was imported after a newer run of its host.
    #[serde(skip)]
    pub is_late: bool,
}

impl RunSummary {
    pub(super) fn at(connection: &Connection, seq: i64) -> Result<Self> {
        let query = "SELECT runs.id, created_at, hosts.id, name, kind, verdict, nullif(cause, ''), summary, note, pinned IS seq, \
                     imported, environment, subject, subject_title, fix, is_late \
                     FROM runs JOIN sorts ON sorts.id = sort JOIN hosts ON hosts.id = runs.host_id WHERE seq = ?";
        Ok(connection.prepare_cached(query)?.query_row([seq], |row| {
            Ok(Self {
                seq,
                id: row.get(0)?,
                created_at: row.get(1)?,
                host: Host { id: row.get(2)?, name: row.get(3)? },
                kind: row.get(4)?,
                verdict: row.get(5)?,
                cause: row.get(6)?,
                summary: row.get(7)?,
                note: row.get(8)?,
                pinned: row.get(9)?,
                imported: row.get(10)?,
                environment: row.get(11)?,
                subject: row.get(12)?,
                subject_title: row.get(13)?,
                fix: row.get::<_, Option<String>>(14)?.and_then(|json| serde_json::from_str(&json).ok()),
                is_late: row.get(15)?,
            })
        })?)
    }

    /// A shell's runs differ by their environments, and all others by their subjects.
    pub fn looked_at(&self) -> &str {
        match self.environment.as_str() {
            "caller" => "own environment",
            "fresh_shell" => "fresh shell",
            _ => &self.subject_title,
        }
    }

    /// By arrival, since a host's clock may be wrong, unless one of them is known to have come late.
    pub fn precedes(&self, other: &Self) -> bool {
        if self.is_late || other.is_late { self.time() < other.time() } else { self.seq < other.seq }
    }

    pub fn time(&self) -> Option<jiff::Timestamp> {
        self.created_at.parse().ok()
    }

    pub fn short_id(&self) -> String {
        self.id.chars().take(8).collect()
    }
}

impl Filter {
    pub const LARGEST_PAGE: u32 = 1000;

    /// Whether it picks among the runs that a row of the timeline folds.
    pub fn unfolds(&self) -> bool {
        self.streak.is_some() || self.pinned.or(self.noted).is_some() || self.since.or(self.until).is_some()
    }

    /// One page of `runs` or of `streaks`, newest first.
    pub(super) fn select(&self, connection: &Connection, table: &str) -> Result<(Vec<i64>, Cursors)> {
        let (conditions, values) = self.conditions(connection)?;
        let beside = |side: &str, seq: i64, limit: u32| {
            let order = if side == "<" { "DESC" } else { "ASC" };
            let query = format!("SELECT seq FROM {table} WHERE {conditions}seq {side} ? ORDER BY seq {order} LIMIT ?");
            let values = values.iter().cloned().chain([seq.into(), limit.into()]);
            let mut query = connection.prepare_cached(&query)?;
            query.query_map(params_from_iter(values), |row| row.get(0))?.collect::<Result<Vec<i64>, _>>()
        };
        let limit = self.limit.unwrap_or(DEFAULT_PAGE);
        let found = match self.newer_than {
            Some(seq) => beside(">", seq, limit)?.into_iter().rev().collect(),
            None => beside("<", self.cursor.unwrap_or(i64::MAX), limit)?,
        };
        let (Some(&newest), Some(&oldest)) = (found.first(), found.last()) else { return Ok(Default::default()) };
        let older = beside("<", oldest, 1)?.first().and(Some(oldest));
        let newer = beside(">", newest, 1)?.first().and(Some(newest));
        Ok((found, Cursors { older, newer }))
    }

    /// SQL in which each condition ends with AND, and the values for it.
    fn conditions(&self, connection: &Connection) -> Result<(String, Vec<Value>)> {
        let text =
            |value: &Option<String>| value.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned);
        let word = |value| text(value).map(|word| Value::from(word.to_lowercase()));
        let host = text(&self.host).map(|name| resolve_host(connection, &name)).transpose()?;
        let (of_sorts, mut values) = given([
            ("host_id = ?", host.map(Value::from)),
            ("user = ?", text(&self.user).map(Value::from)),
            ("? IN (subject, subject_title)", text(&self.subject).map(Value::from)),
            ("environment = ?", word(&self.environment)),
            ("kind = ?", word(&self.kind)),
            ("verdict = ?", word(&self.verdict)),
            ("cause = ?", word(&self.cause)),
        ]);
        let unknown = |_| BadRequest("zone must name a time zone, such as UTC or Europe/Rome".to_owned());
        let zone = text(&self.zone).map(|name| TimeZone::get(&name)).transpose().map_err(unknown)?;
        let start_of = |day| start_of(day, zone.clone().unwrap_or_else(TimeZone::system));
        let (mut of_runs, more) = given([
            ("streak = ?", self.streak.map(Value::from)),
            ("unixepoch(created_at) >= ?", self.since.map(start_of)),
            ("unixepoch(created_at) < ?", self.until.map(|day| start_of(day.tomorrow().unwrap_or(day)))),
        ]);
        values.extend(more);
        // Spelt out, and not compared with a value, so that SQLite goes to the few marked runs by their index.
        for (is_wanted, marked) in [(self.pinned, PINNED_RUNS), (self.noted, NOTED_RUNS)] {
            let Some(is_wanted) = is_wanted else { continue };
            of_runs += &format!("seq {} ({marked}) AND ", if is_wanted { "IN" } else { "NOT IN" });
        }
        if of_sorts.is_empty() {
            return Ok((of_runs, values));
        }
        Ok((format!("sort IN (SELECT id FROM sorts WHERE {of_sorts}true) AND {of_runs}"), values))
    }
}

fn given<const N: usize>(conditions: [(&str, Option<Value>); N]) -> (String, Vec<Value>) {
    conditions.into_iter().filter_map(|(sql, value)| Some((format!("{sql} AND "), value?))).unzip()
}

fn start_of(day: Date, zone: TimeZone) -> Value {
    let beyond_the_calendar = if day.year() > 0 { i64::MAX } else { i64::MIN };
    zone.to_timestamp(day.into()).map_or(beyond_the_calendar, |start| start.as_second()).into()
}

impl Page {
    pub fn new(runs: Vec<RunSummary>, Cursors { older, newer }: Cursors) -> Self {
        Self { runs, next: older.map(|seq| seq.to_string()), previous: newer.map(|seq| seq.to_string()) }
    }
}

impl Store {
    pub fn list(&self, filter: &Filter) -> Result<(Vec<RunSummary>, Cursors)> {
        self.with(|connection| {
            let snapshot = connection.transaction()?;
            let (found, cursors) = filter.select(&snapshot, "runs")?;
            Ok((found.into_iter().map(|seq| RunSummary::at(&snapshot, seq)).collect::<Result<_>>()?, cursors))
        })
    }
}

/// The id of the host that a person means by an id, a label or a name. What fits no host is returned as it is.
pub(super) fn resolve_host(connection: &Connection, name: &str) -> Result<String> {
    let name = name.trim();
    let query = "SELECT id FROM hosts WHERE (label = ?1 COLLATE NOCASE OR name = ?1 COLLATE NOCASE) \
                 AND NOT EXISTS (SELECT 1 FROM hosts WHERE id = ?1) LIMIT 2";
    let mut ids: Vec<String> =
        connection.prepare_cached(query)?.query_map([name], |row| row.get(0))?.collect::<Result<_, _>>()?;
    ensure!(
        ids.len() < 2,
        NotFound(format!("several hosts are called {name:?}; give the id of one, such as {}", ids[0]))
    );
    Ok(ids.pop().unwrap_or_else(|| name.to_owned()))
}
