//! The one folder that cudoctor writes to. It is private to its owner.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, lchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

#[derive(Clone, Debug)]
pub struct DataDir(PathBuf);

impl DataDir {
    /// Opens `chosen`, or the platform's data folder, creating it if need be.
    pub fn open(chosen: Option<&Path>) -> Result<Self> {
        let path = match chosen {
            Some(path) => std::path::absolute(path)?,
            None => etcetera::choose_base_strategy()
                .context("there is no home folder for the data; name a folder with --data-dir")?
                .data_dir()
                .join("cudoctor"),
        };
        create_private(&path).with_context(|| format!("cannot use the data folder {}", path.display()))?;
        Ok(Self(path))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Opens a file of the folder for reading and writing, creating it if need be.
    pub fn file(&self, name: &str) -> Result<File> {
        let path = self.path(name);
        let mut options = OpenOptions::new();
        // Root must not be led elsewhere by a link in another user's folder.
        options.read(true).write(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
        let file = options.open(&path).with_context(|| format!("cannot open {}", path.display()))?;
        hand_to_folder_owner(&path)?;
        Ok(file)
    }

    /// This host's random id, made on first use.
    pub fn host_id(&self) -> Result<String> {
        let mut file = self.file("host-id")?;
        file.lock()?;
        let mut id = String::new();
        file.read_to_string(&mut id)?;
        if id.trim().is_empty() {
            id = uuid::Uuid::new_v4().to_string();
            writeln!(file, "{id}")?;
        }
        Ok(id.trim().to_owned())
    }
}

fn create_private(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    if let Some(parent) = path.parent() {
        create_private(parent)?;
    }
    match DirBuilder::new().mode(0o700).create(path) {
        Err(_) if path.is_dir() => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(io::ErrorKind::NotADirectory.into()),
        result => result.and_then(|()| hand_to_folder_owner(path)),
    }
}

/// Under sudo, a root-owned file in the user's folder would lock the user out of their history.
fn hand_to_folder_owner(path: &Path) -> io::Result<()> {
    if let Some(parent) = path.parent()
        && nix::unistd::geteuid().is_root()
    {
        let folder = fs::metadata(parent)?;
        if folder.uid() != 0 && fs::symlink_metadata(path)?.uid() == 0 {
            lchown(path, Some(folder.uid()), Some(folder.gid()))?;
        }
    }
    Ok(())
}
