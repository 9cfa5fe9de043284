use askama::Template;
use axum::extract::Path;

use super::{PageResult, show};
use crate::causes::{self, Cause, Family};
use crate::web::Problem;

#[derive(Template)]
#[template(path = "causes.html")]
struct CausesPage {
    families: &'static [&'static Family],
}

#[derive(Template)]
#[template(path = "cause.html")]
struct CausePage {
    cause: &'static Cause,
}

pub async fn list() -> PageResult {
    show(&CausesPage { families: causes::FAMILIES })
}

pub async fn one(Path(id): Path<String>) -> PageResult {
    let cause = causes::find(&id).ok_or_else(|| Problem::not_found(format!("this version knows no cause {id:?}")))?;
    show(&CausePage { cause })
}
