//! The fixes that were applied here, a file each. An entry is on the disk before its first step is taken.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::edit_record::EditRecord;
use super::files::replace_with;
use super::rewrite::Rewrite;
use super::way_back::{Step, WayBack};
use crate::data_dir::DataDir;
use crate::facts::files;
use crate::job_control::JobControl;
use crate::os;

const FOLDER: &str = "fixes";
const FORMAT: u32 = 2;

/// While one process has it, no other applies a fix or takes one back.
pub struct Journal {
    folder: DataDir,
    _lock: File,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub(super) format: u32,
    pub id: u32,
    pub created_at: Timestamp,
    pub state: State,
    pub causes: Vec<String>,
    /// As the plan showed it.
    pub diff: Vec<String>,
    /// What a person must do before it, or its reversal, takes effect.
    pub restarts: Vec<String>,
    pub(super) steps: Vec<Step>,
    /// How many steps were begun. Unless the fix was applied, the last of them may not have ended.
    pub(super) begun: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    PartlyApplied,
    Applied,
    PartlyUndone,
    /// By `fix` itself, since it did not help.
    TakenBack,
    Undone,
    /// It stays, and what was kept for taking it back is gone.
    Discarded,
}

#[derive(Deserialize)]
struct Header {
    format: u32,
}

impl Entry {
    /// Whether there is something to take back.
    pub fn is_in_force(&self) -> bool {
        !matches!(self.state, State::TakenBack | State::Undone | State::Discarded)
    }

    pub(super) fn edit_records(&self) -> impl Iterator<Item = &EditRecord> {
        self.steps.iter().take(self.begun).flat_map(|step| &step.way_back).filter_map(|way_back| match way_back {
            WayBack::Unsplice(record) => Some(record),
            _ => None,
        })
    }

    /// Keeps its edits in sight while another one changes their file. Returns whether it has any there.
    pub(super) fn follow(&mut self, rewrite: &Rewrite, content: Option<&[u8]>) -> bool {
        let mut has_followed = false;
        for way_back in self.steps.iter_mut().take(self.begun).flat_map(|step| &mut step.way_back) {
            if let WayBack::Unsplice(record) = way_back
                && record.file() == rewrite.file
            {
                has_followed |= record.follow(rewrite, content).is_some();
            }
        }
        has_followed
    }
}

impl Journal {
    pub fn open(data: &DataDir, control: &dyn JobControl) -> Result<Self> {
        let folder = DataDir::open(Some(&data.path(FOLDER)))?;
        let lock = folder.file("lock")?;
        // The other one may be waiting for an answer or downloading, so only Ctrl-C ends this wait.
        while let Err(refusal) = lock.try_lock() {
            if let TryLockError::Error(error) = refusal {
                return Err(error).context("cannot lock the journal");
            }
            ensure!(!control.is_cancelled(), "the run was cancelled");
            control.waiting("Waiting for another cudoctor fix or undo to end");
            thread::sleep(Duration::from_millis(50));
        }
        Ok(Self { folder, _lock: lock })
    }

    /// The oldest first, and a sentence for each that cannot be read.
    pub fn entries(data: &DataDir) -> (Vec<Entry>, Vec<String>) {
        Self::entries_in(&data.path(FOLDER))
    }

    pub(super) fn in_force(&self) -> Vec<Entry> {
        Self::entries_in(self.folder.root()).0.into_iter().filter(Entry::is_in_force).collect()
    }

    fn entries_in(folder: &Path) -> (Vec<Entry>, Vec<String>) {
        let (mut entries, mut troubles) = (Vec::new(), Vec::new());
        for (_, file) in numbered_files(folder) {
            match read(&file) {
                Ok(entry) => entries.push(entry),
                Err(error) => troubles.push(format!("{} cannot be read: {error:#}", file.display())),
            }
        }
        (entries, troubles)
    }

    /// The entry is not saved yet.
    pub fn new_entry(&self, steps: Vec<Step>) -> Entry {
        let id = numbered_files(self.folder.root()).last().map_or(1, |(id, _)| id + 1);
        let (causes, diff, restarts) = Default::default();
        Entry {
            format: FORMAT,
            id,
            created_at: Timestamp::now(),
            state: State::PartlyApplied,
            causes,
            diff,
            restarts,
            steps,
            begun: 0,
        }
    }

    pub(super) fn save(&self, entry: &Entry) -> Result<()> {
        let (file, json) = (self.folder.path(&format!("{}.json", entry.id)), serde_json::to_vec(entry)?);
        let written = replace_with(&file, |copy| {
            let mut open = os::private_file().write(true).create_new(true).open(copy)?;
            open.write_all(&json)?;
            os::hand_to_folder_owner(copy)?;
            open.sync_all()
        });
        os::flush_folder(self.folder.root());
        written.with_context(|| format!("cannot write the journal's {}", file.display()))
    }
}

fn numbered_files(folder: &Path) -> Vec<(u32, PathBuf)> {
    let numbered = |file: PathBuf| Some((file.file_stem()?.to_str()?.parse().ok()?, file));
    let mut found: Vec<_> = files::matching(folder, "*.json").into_iter().filter_map(numbered).collect();
    found.sort();
    found
}

fn read(file: &PathBuf) -> Result<Entry> {
    let json = fs::read(file)?;
    ensure!(serde_json::from_slice::<Header>(&json)?.format <= FORMAT, "a later cudoctor wrote it");
    Ok(serde_json::from_slice(&json)?)
}
