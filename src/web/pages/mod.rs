//! Pages, rendered on the server. They work without JavaScript.

pub mod causes;
pub mod explain;
pub mod history;
pub mod job;
pub mod report;

use askama::Template;
use axum::response::{Html, IntoResponse, Response};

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

/// What a time reads as until the page's script has put it in the reader's zone.
fn utc(time: impl ToString) -> String {
    let time = time.to_string();
    time.parse::<jiff::Timestamp>().map_or(time, |time| time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string())
}
