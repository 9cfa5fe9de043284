//! Runs as documents, for the service to show and the command line to export.

pub mod chart;
mod csv;
mod html;
pub mod lab;
mod markdown;
mod site;
mod usage;

use anyhow::Result;
use askama::Template;
use serde::Deserialize;
use utoipa::ToSchema;

pub use html::{Around, Offer, ReportPage};
pub use site::{RunningJob, Site};

use crate::report::Report;
use crate::report::redact::redact;
use crate::store::{Measured, StoredRun};

pub const STYLE: &str = include_str!("../../static/style.css");

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// For a forum or an issue
    #[default]
    #[value(alias = "md")]
    Markdown,
    /// For another cudoctor to import
    Json,
    /// One self-contained page
    Html,
    /// Every benchmark figure of the run's host
    Csv,
}

impl Format {
    pub fn extension_and_media_type(self) -> (&'static str, &'static str) {
        match self {
            Self::Markdown => ("md", "text/markdown; charset=utf-8"),
            Self::Json => ("json", "application/json"),
            Self::Html => ("html", "text/html; charset=utf-8"),
            Self::Csv => ("csv", "text/csv; charset=utf-8"),
        }
    }
}

/// `figures` are those of the run's host, for CSV.
pub fn export(run: StoredRun, figures: &[Measured], format: Format, keep_private: bool) -> Result<String> {
    let StoredRun { mut json, entry, .. } = run;
    if !keep_private {
        redact(&mut json);
    }
    let report = Report::deserialize(&json)?;
    Ok(match format {
        Format::Markdown => markdown::report(&report, entry.imported),
        Format::Json => serde_json::to_string_pretty(&json)? + "\n",
        Format::Html => ReportPage::standalone(&report, entry.imported).render()?,
        Format::Csv => csv::benchmark_history(figures, keep_private)?,
    })
}

/// What a time reads as until the page's script has put it in the reader's zone.
pub fn utc(time: impl ToString) -> String {
    let time = time.to_string();
    time.parse::<jiff::Timestamp>().map_or(time, |time| time.strftime("%Y-%m-%d %H:%M UTC").to_string())
}
