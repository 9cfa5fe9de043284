//! Pages, rendered on the server. They work without JavaScript.

pub mod causes;
pub mod charts;
pub mod explain;
mod form;
pub mod history;
pub mod host;
pub mod import;
pub mod job;
pub mod lab;
pub mod reference;
pub mod report;
mod shelf;
mod site;

use askama::Template;
use axum::response::{Html, IntoResponse, Redirect, Response};

use super::Problem;
use crate::views::Site;

type PageResult = Result<Response, Problem>;

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage<'a> {
    site: Site,
    problem: &'a Problem,
}

pub fn problem(site: Site, problem: &Problem) -> String {
    ProblemPage { site, problem }.render().unwrap_or_default()
}

fn show(page: &impl Template) -> PageResult {
    Ok(Html(page.render()?).into_response())
}

fn go_to(path: &str) -> PageResult {
    Ok(Redirect::to(path).into_response())
}
