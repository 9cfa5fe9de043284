use askama::Template;
use axum::extract::{Path, Query, State};
use serde::Deserialize;

use super::{PageResult, show};
use crate::causes;
use crate::check::{Cause, Family};
use crate::views::Site;
use crate::web::{Problem, Service};

#[derive(Template)]
#[template(path = "causes.html")]
struct CausesPage {
    site: Site,
    families: &'static [&'static Family],
    wanted: String,
    found: Vec<&'static Cause>,
}

#[derive(Template)]
#[template(path = "cause.html")]
struct CausePage {
    site: Site,
    cause: &'static Cause,
}

#[derive(Deserialize)]
pub struct Search {
    #[serde(default)]
    q: String,
}

pub async fn list(State(service): State<Service>, site: Site, Query(Search { q }): Query<Search>) -> PageResult {
    let wanted = q.trim().to_owned();
    let found =
        if wanted.is_empty() { Vec::new() } else { service.ask(move |_| Ok(crate::judge::search(&q)?)).await? };
    show(&CausesPage { site, families: causes::FAMILIES, wanted, found })
}

pub async fn one(site: Site, Path(id): Path<String>) -> PageResult {
    let cause = causes::find(&id).ok_or_else(|| Problem::not_found(format!("this version knows no cause {id:?}")))?;
    show(&CausePage { site, cause })
}
