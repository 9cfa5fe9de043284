//! The machine's files as they would be after some changes, none of which has been made.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::operation::FileChange;
use crate::facts::files;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Overlay {
    pub(super) nodes: BTreeMap<PathBuf, Node>,
    pub(super) rebuilds_loader_cache: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Node {
    Missing,
    Content(Vec<u8>),
    Link(PathBuf),
    /// A folder, or a file whose content does not matter.
    Other,
}

impl Overlay {
    /// None is no file.
    pub(super) fn read(&self, file: &Path) -> Result<Option<Vec<u8>>> {
        match self.nodes.get(file) {
            Some(Node::Content(bytes)) => Ok(Some(bytes.clone())),
            Some(Node::Missing) => Ok(None),
            Some(_) => bail!("{} is no text file", file.display()),
            None => read_if_present(file),
        }
    }

    pub(super) fn exists(&self, path: &Path) -> bool {
        self.nodes.get(path).map_or_else(|| path.symlink_metadata().is_ok(), |node| *node != Node::Missing)
    }

    pub(super) fn link_target(&self, path: &Path) -> Option<PathBuf> {
        match self.nodes.get(path) {
            Some(Node::Link(target)) => Some(target.clone()),
            Some(_) => None,
            None => fs::read_link(path).ok(),
        }
    }

    pub(super) fn hide(&mut self, path: &Path) {
        self.nodes.insert(in_its_real_folder(path), Node::Missing);
    }

    pub(super) fn make(&mut self, change: &FileChange) -> Result<()> {
        let (path, node) = match change {
            FileChange::Rewrite(rewrite) => {
                let content = rewrite.result(self.read(&rewrite.file)?.as_deref())?;
                (&rewrite.file, content.map_or(Node::Missing, Node::Content))
            }
            FileChange::Move { from, to } => {
                self.hide(from);
                (to, Node::Other)
            }
            FileChange::Link { path, to, .. } => (path, to.clone().map_or(Node::Missing, Node::Link)),
            FileChange::MakeFolder(path) => (path, Node::Other),
            FileChange::Tidy(path) => {
                self.hide(&super::files::unfinished_copy(path));
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.nodes.insert(path.clone(), node);
        Ok(())
    }
}

pub fn read_if_present(file: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        content => Ok(Some(content.with_context(|| format!("cannot read {}", file.display()))?)),
    }
}

/// One name for each entry of a folder, since `/lib` is often a link to `/usr/lib`.
pub fn in_its_real_folder(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => files::resolved(folder).join(name),
        _ => path.to_owned(),
    }
}
