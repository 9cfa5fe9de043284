//! Lists of runs, filtered and paged.

use anyhow::Result;
use rusqlite::types::Value;
use rusqlite::{Row, params_from_iter};
use serde::{Deserialize, Serialize};

use super::Store;
use crate::report::Host;

const DEFAULT_PAGE: u32 = 50;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// A host's id or name.
    pub host: Option<String>,
    pub user: Option<String>,
    pub environment: Option<String>,
    pub kind: Option<String>,
    pub verdict: Option<String>,
    /// The cause that the verdict rests on.
    pub cause: Option<String>,
    pub limit: Option<u32>,
    /// The `next` of the page before.
    #[serde(alias = "next")]
    pub cursor: Option<i64>,
}

impl Filter {
    pub const LARGEST_PAGE: u32 = 1000;
}

#[derive(Serialize)]
pub struct Page {
    pub runs: Vec<RunSummary>,
    pub next: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct RunSummary {
    #[serde(skip)]
    pub seq: i64,
    pub id: String,
    pub created_at: String,
    pub host: Host,
    pub kind: String,
    pub verdict: String,
    pub cause: Option<String>,
    pub summary: String,
}

impl RunSummary {
    const COLUMNS: &str = "seq, id, created_at, host_id, host_name, kind, verdict, cause, summary";

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let (seq, id, created_at, host_id, name, kind, verdict, cause, summary) = row.try_into()?;
        Ok(Self { seq, id, created_at, host: Host { id: host_id, name }, kind, verdict, cause, summary })
    }
}

impl Store {
    /// Newest first.
    pub fn list(&self, filter: &Filter) -> Result<Page> {
        let text =
            |value: &Option<String>| value.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned);
        let word = |value| text(value).map(|word| Value::from(word.to_lowercase()));
        let conditions = [
            ("? IN (host_id, host_name)", text(&filter.host).map(Value::from)),
            ("user = ?", text(&filter.user).map(Value::from)),
            ("environment = ?", word(&filter.environment)),
            ("kind = ?", word(&filter.kind)),
            ("verdict = ?", word(&filter.verdict)),
            ("cause = ?", word(&filter.cause)),
            ("seq < ?", Some(filter.cursor.unwrap_or(i64::MAX).into())),
        ];
        let (conditions, values): (Vec<_>, Vec<_>) =
            conditions.into_iter().filter_map(|(sql, value)| Some((sql, value?))).unzip();
        let limit = filter.limit.unwrap_or(DEFAULT_PAGE) as usize;
        let (columns, conditions) = (RunSummary::COLUMNS, conditions.join(" AND "));
        let query = format!("SELECT {columns} FROM runs WHERE {conditions} ORDER BY seq DESC LIMIT {}", limit + 1);

        let mut runs: Vec<_> = self.with(|connection| {
            let mut statement = connection.prepare_cached(&query)?;
            Ok(statement.query_map(params_from_iter(values), RunSummary::from_row)?.collect::<Result<_, _>>()?)
        })?;
        let has_more = runs.len() > limit;
        runs.truncate(limit);
        Ok(Page { next: runs.last().filter(|_| has_more).map(|last| last.seq.to_string()), runs })
    }
}
