//! One concrete change of the machine.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::kept::{Keeping, PutBack};
use super::rewrite::Rewrite;
use crate::fix::action::{Dialect, Words, hunk};
use crate::os;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    File(FileChange),
    Run(Run),
}

/// Each is atomic, and refuses to act on anything but what it expects to find.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileChange {
    Rewrite(Rewrite),
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    /// None is no link.
    Link {
        path: PathBuf,
        from: Option<PathBuf>,
        to: Option<PathBuf>,
    },
    MakeFolder(PathBuf),
    /// Only if it is empty.
    RemoveFolder(PathBuf),
    /// Deletes the unfinished copy of this file that a killed cudoctor left.
    Tidy(PathBuf),
    /// Keeps what a package manager is about to replace.
    Keep(Keeping),
    /// Makes the kept files of a Python's packages its own again.
    PutBack(PutBack),
    /// Deletes a folder of kept files.
    Discard(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub words: Words,
    pub rights: Rights,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rights {
    Own,
    Root,
    /// Of Windows.
    Administrator,
}

impl Operation {
    pub fn needs_sudo(&self) -> bool {
        let needs_root = match self {
            Self::File(change) => !change.paths().into_iter().all(os::may_replace),
            Self::Run(run) => run.rights == Rights::Root,
        };
        cfg!(unix) && needs_root && !os::is_root()
    }

    /// One line that says all that is run.
    pub fn describe(&self) -> String {
        match self {
            Self::File(change) if self.needs_sudo() => format!("with sudo, {}", change.describe()),
            Self::File(change) => change.describe(),
            Self::Run(Run { words, rights: Rights::Administrator }) => {
                format!("as administrator, {}", Dialect::Bash.join(words))
            }
            Self::Run(Run { words, .. }) if self.needs_sudo() => format!("sudo {}", Dialect::Bash.join(words)),
            Self::Run(Run { words, .. }) => Dialect::Bash.join(words),
        }
    }

    /// The text that it changes in a file.
    pub fn diff(&self) -> Vec<String> {
        let Self::File(FileChange::Rewrite(Rewrite { file, splices, .. })) = self else { return Vec::new() };
        if file.extension().is_some_and(|it| it == "lock") && !self.needs_sudo() {
            return hunk(&format!("{}, in {} places", file.display(), splices.len()), "", "");
        }
        let visible = splices.iter().filter(|it| !it.old.trim().is_empty() || !it.new.trim().is_empty());
        visible.flat_map(|it| hunk(&format!("{}:{}", file.display(), it.line), &it.old, &it.new)).collect()
    }
}

impl FileChange {
    pub fn paths(&self) -> Vec<&Path> {
        match self {
            Self::Move { from, to } => vec![from, to],
            Self::Rewrite(Rewrite { file: path, .. })
            | Self::Link { path, .. }
            | Self::MakeFolder(path)
            | Self::RemoveFolder(path)
            | Self::Tidy(path)
            | Self::Keep(Keeping::Debs { folder: path, .. } | Keeping::Python { folder: path, .. })
            | Self::PutBack(PutBack { folder: path, .. })
            | Self::Discard(path) => vec![path],
        }
    }

    fn describe(&self) -> String {
        let path = self.paths()[0].display();
        match self {
            Self::Rewrite(Rewrite { removes_file: true, .. }) => format!("remove {path}"),
            Self::Rewrite(Rewrite { from: None, .. }) => format!("create {path}"),
            Self::Rewrite(_) => format!("edit {path}"),
            Self::Move { to, .. } => format!("move {path} to {}", to.display()),
            Self::Link { to: Some(target), .. } => format!("link {path} to {}", target.display()),
            Self::Link { to: None, .. } => format!("remove the link {path}"),
            Self::MakeFolder(_) => format!("make the folder {path}"),
            Self::RemoveFolder(_) => format!("remove the folder {path}, if it is empty"),
            Self::Keep(_) => format!("keep the old packages in {path}"),
            Self::PutBack(_) => {
                format!("put back the old packages from {path}, and remove the files that the fix added")
            }
            Self::Discard(_) => format!("delete {path}"),
            Self::Tidy(_) => format!("delete the unfinished copy of {path}"),
        }
    }
}
