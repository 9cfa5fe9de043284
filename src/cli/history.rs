//! The commands that work on stored runs.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::arguments::{Output, Records};
use super::{print, read_input, render, write_out};
use crate::doctor::{Doctor, LARGEST_REPORT};
use crate::store::{Filter, Keep};
use crate::views::{self, Format};

pub fn dispatch(doctor: &Doctor, command: Records, output: Output) -> Result<()> {
    let store = doctor.store()?;
    let annotate = |run: &str, note, pinned, done: &str| {
        let run = doctor.annotate(run, note, pinned)?;
        print(output, &run, || format!("Run {} {done}.\n", run.short_id()))
    };
    match command {
        Records::History(history) => {
            let filter = Filter::from(history);
            let page = store.list(&filter)?;
            let timeline = (!output.all).then(|| store.timeline(&filter)).transpose()?;
            print(output, &page, || {
                timeline.map_or_else(|| render::runs(&page), |(streaks, next)| render::timeline(&streaks, next))
            })
        }
        Records::Show { run } => {
            let run = doctor.recall(&run)?;
            print(output, &run.json, || render::report(&run.report, Some(&run.entry), output.all))
        }
        Records::Diff { from, to } => {
            let comparison = doctor.compare(from.as_deref(), to.as_deref())?;
            print(output, &comparison.diff, || render::comparison(&comparison))
        }
        Records::Export { run, format, output: file, keep_private } => {
            let named = file.as_deref().and_then(format_of).or(output.json.then_some(Format::Json));
            let text = views::export(store, store.find(&run)?, format.or(named).unwrap_or_default(), keep_private)?;
            file.map_or_else(
                || write_out(&text),
                |file| fs::write(&file, &text).with_context(|| format!("cannot write {}", file.display())),
            )
        }
        Records::Import { file } => {
            let (run, is_new) = doctor.import(&read_input(file.as_deref(), LARGEST_REPORT)?, None)?;
            let (id, outcome) = (run.short_id(), if is_new { "was imported" } else { "was here already" });
            print(output, &run, || format!("Run {id} {outcome}. `cudoctor show {id}` prints it.\n"))
        }
        Records::Note { run, text } => {
            annotate(&run, Some(&text), None, if text.trim().is_empty() { "has no note" } else { "has the note" })
        }
        Records::Pin { run, undo } => {
            annotate(&run, None, Some(!undo), if undo { "is not pinned" } else { "is its host's baseline" })
        }
        Records::Accept { cause, run, undo } => {
            doctor.accept(&run, &cause, !undo)?;
            let outcome = if undo { "a warning again" } else { "only a note, until its evidence changes" };
            print(output, &json!({"cause": cause, "accepted": !undo}), || {
                format!("From the next probe on, {cause} is {outcome}.\n")
            })
        }
        Records::Prune { limit, dry_run } => {
            let keep = limit.older_than.map(Keep::Days).or(limit.keep.map(Keep::Newest)).context("name a limit")?;
            let count = store.prune(keep, dry_run)?;
            let verb = if dry_run { "would be deleted" } else { "deleted" };
            print(output, &json!({"runs": count, "deleted": !dry_run}), || {
                format!("Runs that {}{verb}: {count}.\n", if dry_run { "" } else { "were " })
            })
        }
        Records::Backup { file } => {
            store.back_up(&file)?;
            print(output, &json!({"file": file}), || format!("The history was copied to {}.\n", file.display()))
        }
    }
}

fn format_of(file: &Path) -> Option<Format> {
    clap::ValueEnum::from_str(file.extension()?.to_str()?, true).ok()
}
