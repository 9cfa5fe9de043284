//! Stored runs in the terminal.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::arguments::Output;
use super::{print, render};
use crate::report::Report;
use crate::store::{Filter, Store};

pub fn list(store: &Store, filter: &Filter, output: Output) -> Result<()> {
    let page = store.list(filter)?;
    print(output, &page, || render::history(&page))
}

pub fn show(store: &Store, run: &str, output: Output) -> Result<()> {
    let json = store.load(&store.resolve(run)?)?.context("the run has just been deleted")?;
    let report = Report::deserialize(&json)?;
    print(output, &json, || render::report(&report, output.all))
}
