//! The style sheet, the script and the icon, compiled in.

use axum::extract::Path;
use axum::http::header;
use axum::response::IntoResponse;

use super::Problem;

pub async fn serve(Path(name): Path<String>) -> Result<impl IntoResponse, Problem> {
    let (kind, content) = match name.as_str() {
        "style.css" => ("text/css; charset=utf-8", crate::views::STYLE),
        "app.js" => ("text/javascript; charset=utf-8", include_str!("../../static/app.js")),
        "icon.svg" => ("image/svg+xml", include_str!("../../static/icon.svg")),
        _ => return Err(Problem::not_found("there is no such file")),
    };
    Ok(([(header::CONTENT_TYPE, kind)], content))
}
