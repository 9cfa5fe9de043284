use askama::Template;
use axum::extract::{Query, State};

use super::{PageResult, show};
use crate::store::{Filter, RunSummary};
use crate::web::{Service, options};

#[derive(Template)]
#[template(path = "history.html")]
struct HistoryPage {
    runs: Vec<RunSummary>,
    /// The query of the next page.
    older: Option<String>,
}

pub async fn list(State(service): State<Service>, Query(filter): Query<Filter>) -> PageResult {
    let wanted = options::checked(filter.clone())?;
    let page = service.with_store(move |store| store.list(&wanted)).await?;
    let older = page.next.map(|cursor| serde_urlencoded::to_string(Filter { cursor: cursor.parse().ok(), ..filter }));
    show(&HistoryPage { runs: page.runs, older: older.transpose()? })
}
