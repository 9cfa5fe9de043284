use askama::Template;
use axum::extract::multipart::MultipartError;
use axum::extract::{Multipart, State};

use super::{PageResult, go_to, show};
use crate::views::Site;
use crate::web::{Problem, Service};

#[derive(Template)]
#[template(path = "import.html")]
struct ImportPage {
    site: Site,
}

pub async fn form(site: Site) -> PageResult {
    show(&ImportPage { site })
}

pub async fn store(State(service): State<Service>, mut form: Multipart) -> PageResult {
    let refuse = |error: MultipartError| Problem::new(error.status(), error.body_text());
    let file = form.next_field().await.map_err(refuse)?.ok_or_else(|| Problem::bad_request("no file was chosen"))?;
    let bytes = file.bytes().await.map_err(refuse)?;
    let (run, _) = service.ask(move |doctor| doctor.history.import(&bytes, None)).await?;
    go_to(&format!("/runs/{}", run.id))
}
