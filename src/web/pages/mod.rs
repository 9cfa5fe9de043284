//! Pages, rendered on the server. They work without JavaScript.

pub mod causes;
pub mod explain;
pub mod history;
pub mod host;
pub mod import;
pub mod job;
pub mod lab;
pub mod reference;
pub mod report;

use askama::Template;
use axum::response::{Html, IntoResponse, Redirect, Response};

use super::Problem;

type PageResult = Result<Response, Problem>;

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage<'a> {
    problem: &'a Problem,
}

pub fn problem(problem: &Problem) -> String {
    ProblemPage { problem }.render().unwrap_or_default()
}

fn show(page: &impl Template) -> PageResult {
    Ok(Html(page.render()?).into_response())
}

fn go_to(path: &str) -> PageResult {
    Ok(Redirect::to(path).into_response())
}
