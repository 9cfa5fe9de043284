//! The steps that change text in a file.

use std::path::Path;

use anyhow::{Context, Result};
use regex::bytes::Regex;

use super::Draft;
use crate::facts::files;
use crate::facts::spot::{Spot, checksum};
use crate::facts::startup_files::CONDA_UNSET;
use crate::fix::action::Edit;
use crate::fix::apply::edit_record::EditRecord;
use crate::fix::apply::operation::{FileChange, Operation};
use crate::fix::apply::overlay::read_if_present;
use crate::fix::apply::rewrite::{Rewrite, Splice, start_of_line};
use crate::fix::apply::way_back::WayBack;

impl Draft {
    /// Its spots may have been found before some of this draft's steps changed the file, and then move with them.
    pub(super) fn edit(&mut self, edit: &Edit) -> Result<()> {
        let file = Path::new(&edit.file);
        let changed = || format!("{} has changed since it was read", edit.file);
        let (mut seen, mut later) = (read_if_present(file)?, self.rewrites_of(file).into_iter());
        while seen.as_deref().is_none_or(|content| checksum(content) != edit.checksum) {
            seen = later.next().with_context(changed)?.result(seen.as_deref())?;
        }
        let (seen, present) = (seen.unwrap_or_default(), self.overlay.read(file)?.unwrap_or_default());
        let mut splices = Vec::new();
        for (spot, new) in &edit.replacements {
            let at = find(spot, &seen).with_context(changed)?;
            let at = later.clone().try_fold(at, |at, rewrite| rewrite.moves(at, spot.text.len()));
            let at = at.with_context(|| format!("another step changes {}:{} too", edit.file, spot.line))?;
            splices.push(Splice::new(&present, at, &spot.text, new));
        }
        self.rewrite(Rewrite::new(file.to_owned(), Some(&present), splices))
    }

    pub(super) fn add_line(&mut self, file: &Path, line: &str, must_be_last: bool) -> Result<()> {
        let file = files::resolved(file);
        let content = self.overlay.read(&file)?;
        let text = content.as_deref().unwrap_or_default();
        if !must_be_last && text.split(|&byte| byte == b'\n').any(|present| present == line.as_bytes()) {
            return Ok(());
        }
        let line_end = (!text.is_empty() && !text.ends_with(b"\n")).then(|| "\n".to_owned());
        let additions = line_end.into_iter().chain([format!("{line}\n")]);
        let splices = additions.map(|new| Splice::new(text, text.len(), "", &new)).collect();
        self.rewrite(Rewrite::new(file, content.as_deref(), splices))
    }

    /// As `conda env config vars` does it, which needs no conda and keeps the rest of the file as it is.
    pub(super) fn set_conda_variable(&mut self, prefix: &str, name: &str, value: Option<&str>) -> Result<()> {
        let file = files::resolved(Path::new(prefix).join("conda-meta/state"));
        let state = self.overlay.read(&file)?.unwrap_or_default();
        let setting = Regex::new(&format!(r#""{}"\s*:\s*("(?:[^"\\]|\\.)*")"#, regex::escape(name)))?;
        let old = setting.captures(&state).and_then(|found| found.get(1));
        let old = old.with_context(|| format!("{} no longer sets {name}", file.display()))?;
        let new = serde_json::to_string(value.unwrap_or(CONDA_UNSET))?;
        let splice = Splice::new(&state, old.start(), std::str::from_utf8(old.as_bytes())?, &new);
        self.rewrite(Rewrite::new(file, Some(&state), vec![splice]))
    }

    pub(super) fn rewrite(&mut self, rewrite: Rewrite) -> Result<()> {
        let record = EditRecord::new(&rewrite, self.overlay.read(&rewrite.file)?.as_deref())?;
        self.change(FileChange::Rewrite(rewrite), WayBack::Unsplice(record))
    }

    fn rewrites_of(&self, file: &Path) -> Vec<Rewrite> {
        let mut rewrites = Vec::new();
        for step in &self.steps {
            if let Operation::File(FileChange::Rewrite(rewrite)) = &step.operation
                && rewrite.file == file
            {
                rewrites.push(rewrite.clone());
            }
        }
        rewrites
    }
}

fn find(spot: &Spot, content: &[u8]) -> Option<usize> {
    let start = start_of_line(content, spot.line.checked_sub(1)?);
    let text = Regex::new(&regex::escape(&spot.text)).ok()?;
    Some(start + text.find_iter(&content[start..]).nth(spot.occurrence.checked_sub(1)?)?.start())
}

/// What a file with this content becomes.
#[cfg(test)]
pub fn edited(edit: &Edit, content: &[u8]) -> Vec<u8> {
    let splice = |(spot, new): &(Spot, String)| Splice::new(content, find(spot, content).unwrap(), &spot.text, new);
    let rewrite = Rewrite::new(edit.file.clone().into(), Some(content), edit.replacements.iter().map(splice).collect());
    rewrite.result(Some(content)).unwrap().unwrap()
}
