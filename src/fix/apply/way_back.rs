//! How each step of a fix is taken back, worked out against the machine as it is by then.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::edit_record::EditRecord;
use super::files::{are_alike, unfinished_copy};
use super::operation::{FileChange, Operation, Run};
use super::overlay::{Overlay, read_if_present};
use super::python_packages::Versions;
use super::rewrite::Rewrite;
use super::{kept, settings};
use crate::child::Environment;
use crate::facts::files;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub operation: Operation,
    pub way_back: Vec<WayBack>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WayBack {
    /// Of a move, a link, a new folder or the keeping of packages.
    Opposite,
    Unsplice(EditRecord),
    /// For a file that a program is about to change. Once that has ended, only the changed lines are kept.
    Restore {
        file: PathBuf,
        text: Option<String>,
    },
    Run(Run),
    Reinstall(Box<Versions>),
    /// The system packages in this folder.
    InstallKept(PathBuf),
    /// The step only made earlier ones take effect, and comes last again when those are taken back.
    RepeatLast,
}

impl WayBack {
    pub fn restoring(file: PathBuf) -> Result<Self> {
        Ok(Self::Restore { text: text_of(read_if_present(&file)?)?, file })
    }

    /// Notes what the fix's programs did, so that later changes can be told from theirs.
    pub fn note_the_end(&mut self) -> Result<()> {
        match self {
            Self::Restore { file, text } => {
                let rewrite =
                    Rewrite::between(file.clone(), text.as_deref(), text_of(read_if_present(file)?)?.as_deref());
                *self = Self::Unsplice(EditRecord::new(&rewrite, text.as_deref().map(str::as_bytes))?);
            }
            Self::Reinstall(versions) => versions.note_the_end()?,
            _ => {}
        }
        Ok(())
    }
}

/// The machine with the later steps taken back.
pub struct SoFar<'a> {
    pub overlay: Overlay,
    pub environment: &'a Environment,
    /// Every edit that the journal knows.
    pub edit_records: Vec<&'a EditRecord>,
}

impl Step {
    /// None of it where the step left no mark.
    pub(super) fn reversal(&self, so_far: &SoFar) -> Result<Vec<Operation>> {
        let overlay = &so_far.overlay;
        let mut operations = Vec::new();
        if let Operation::File(change) = &self.operation {
            let unfinished = change.paths().into_iter().filter(|path| overlay.exists(&unfinished_copy(path)));
            operations.extend(unfinished.map(|path| Operation::File(FileChange::Tidy(path.to_owned()))));
        }
        for way_back in &self.way_back {
            match (way_back, &self.operation) {
                (WayBack::Run(back), Operation::Run(forth))
                    if !settings::is_to_reset(forth, back, so_far.environment)? => {}
                (WayBack::Run(run), _) => operations.push(Operation::Run(run.clone())),
                (WayBack::Reinstall(versions), _) => operations.extend(versions.way_back()?),
                (WayBack::InstallKept(folder), _) => operations.push(Operation::Run(kept::installing(folder)?)),
                _ => operations.extend(self.change_of_a_file(way_back, so_far)?.map(Operation::File)),
            }
        }
        Ok(operations)
    }

    /// Deletes what it has kept, if that is still there.
    pub(super) fn discarding(&self) -> Option<FileChange> {
        let Operation::File(keep @ FileChange::Keep(_)) = &self.operation else { return None };
        keep.paths().into_iter().find(|folder| folder.exists()).map(|folder| FileChange::Discard(folder.to_owned()))
    }

    pub(super) fn is_repeated_last(&self) -> bool {
        matches!(self.way_back[..], [WayBack::RepeatLast])
    }

    fn change_of_a_file(&self, way_back: &WayBack, so_far: &SoFar) -> Result<Option<FileChange>> {
        let overlay = &so_far.overlay;
        Ok(match (way_back, &self.operation) {
            (WayBack::Unsplice(record), _) => {
                let of_the_file = so_far.edit_records.iter().filter(|other| other.file() == record.file());
                let originals: Vec<_> = of_the_file.map(|other| other.original()).collect();
                record.reversal(overlay.read(&record.file())?.as_deref(), &originals)?.map(FileChange::Rewrite)
            }
            (WayBack::Restore { file, text }, _) => {
                let file = files::resolved(file);
                let now = text_of(overlay.read(&file)?)?;
                (now != *text)
                    .then(|| FileChange::Rewrite(Rewrite::between(file.clone(), now.as_deref(), text.as_deref())))
            }
            (WayBack::Opposite, Operation::File(FileChange::Move { from, to })) => move_back(from, to, overlay)?,
            (WayBack::Opposite, Operation::File(FileChange::Link { path, from, to })) => {
                link_back(path, from, to, overlay)?
            }
            (WayBack::Opposite, Operation::File(FileChange::MakeFolder(path))) => {
                path.is_dir().then(|| FileChange::RemoveFolder(path.clone()))
            }
            (WayBack::Opposite, _) => self.discarding(),
            _ => None,
        })
    }
}

fn move_back(home: &Path, aside: &Path, overlay: &Overlay) -> Result<Option<FileChange>> {
    let (home_name, aside_name) = (home.display(), aside.display());
    if !overlay.exists(aside) {
        ensure!(overlay.exists(home), "{aside_name} is gone, so {home_name} cannot be brought back.");
        return Ok(None);
    }
    ensure!(
        !overlay.exists(home) || are_alike(home, aside),
        "there is a new {home_name} since the fix. The old one is {aside_name}."
    );
    Ok(Some(FileChange::Move { from: aside.to_owned(), to: home.to_owned() }))
}

fn link_back(
    path: &Path,
    old: &Option<PathBuf>,
    new: &Option<PathBuf>,
    overlay: &Overlay,
) -> Result<Option<FileChange>> {
    let is_as =
        |target: &Option<PathBuf>| overlay.link_target(path) == *target && overlay.exists(path) == target.is_some();
    // Where there was nothing, whatever has taken the link's place is not the fix's to remove.
    if is_as(old) || (old.is_none() && !is_as(new)) {
        return Ok(None);
    }
    ensure!(is_as(new), "{} has been changed since the fix.", path.display());
    Ok(Some(FileChange::Link { path: path.to_owned(), from: new.clone(), to: old.clone() }))
}

fn text_of(content: Option<Vec<u8>>) -> Result<Option<String>> {
    Ok(content.map(String::from_utf8).transpose()?)
}
