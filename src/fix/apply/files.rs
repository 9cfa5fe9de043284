//! Makes a change to a file so that, killed or out of space, it leaves the file old or new.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::kept;
use super::operation::FileChange;
use super::overlay::read_if_present;
use super::rewrite::Rewrite;
use crate::os;

pub fn make(change: &FileChange) -> Result<()> {
    match change {
        FileChange::Rewrite(rewrite) => rewrite_file(rewrite)?,
        FileChange::Move { from, to } => move_file(from, to)?,
        FileChange::Link { path, from, to } => relink(path, from.as_deref(), to.as_deref())?,
        FileChange::MakeFolder(path) => os::create_shared_folder(path)?,
        FileChange::RemoveFolder(path) => match fs::remove_dir(path) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {}
            removed => removed?,
        },
        FileChange::Tidy(path) => fs::remove_file(unfinished_copy(path))?,
        FileChange::Keep(keeping) => keeping.make()?,
        FileChange::PutBack(put_back) => put_back.make()?,
        FileChange::Discard(folder) => kept::discard(folder)?,
    }
    change.paths().into_iter().filter_map(Path::parent).for_each(os::flush_folder);
    Ok(())
}

/// No pattern for settings or libraries matches this name.
pub fn unfinished_copy(file: &Path) -> PathBuf {
    file.with_file_name(format!(".{}.cudoctor-new", file.file_name().unwrap_or_default().display()))
}

/// Has `write` make the new file beside the old one, and then puts it in that one's place.
pub fn replace_with(file: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let copy = unfinished_copy(file);
    let _ = fs::remove_file(&copy);
    write(&copy).and_then(|()| fs::rename(&copy, file)).inspect_err(|_| drop(fs::remove_file(&copy)))
}

pub fn are_alike(a: &Path, b: &Path) -> bool {
    match (fs::read_link(a), fs::read_link(b)) {
        (Ok(a), Ok(b)) => a == b,
        (Err(_), Err(_)) => fs::read(a).is_ok_and(|a| fs::read(b).is_ok_and(|b| a == b)),
        _ => false,
    }
}

fn rewrite_file(rewrite: &Rewrite) -> Result<()> {
    let (file, old) = (&rewrite.file, read_if_present(&rewrite.file)?);
    let Some(new) = rewrite.result(old.as_deref())? else { return Ok(fs::remove_file(file)?) };
    // conda links a package's scripts to its cache, and so to other environments, which must not change with it.
    if os::has_several_names(file) && !file.to_string_lossy().contains("/etc/conda/") {
        return Ok(overwrite(file, &old.unwrap_or_default(), &new)?);
    }
    match replace_with(file, |copy| write_like(file, copy, &mut new.as_slice())) {
        // The file is a mount point, as in a container.
        Err(error) if error.kind() == ErrorKind::ResourceBusy => Ok(overwrite(file, &old.unwrap_or_default(), &new)?),
        replaced => Ok(replaced?),
    }
}

/// For a file that a new one cannot stand in for. It is written in one call, and until it is cut to its length only
/// empty lines follow.
fn overwrite(file: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    let write = |content: &[u8]| {
        let mut padded = content.to_vec();
        padded.resize(content.len().max(old.len()), b'\n');
        let mut open = OpenOptions::new().write(true).open(file)?;
        open.write_all(&padded)?;
        open.set_len(content.len() as u64)?;
        open.sync_all()
    };
    write(new).inspect_err(|_| drop(write(old)))
}

fn write_like(model: &Path, copy: &Path, content: &mut impl io::Read) -> io::Result<()> {
    let mut open = os::private_file().write(true).create_new(true).open(copy)?;
    io::copy(content, &mut open)?;
    os::give_rights_of(model, &open, copy)?;
    open.sync_all()
}

/// Between two file systems, the copy is whole before the original goes.
fn move_file(from: &Path, to: &Path) -> Result<()> {
    if to.symlink_metadata().is_ok() {
        ensure!(are_alike(from, to), "{} is in the way", to.display());
        return Ok(fs::remove_file(from)?);
    }
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {}
        moved => return Ok(moved?),
    }
    replace_with(to, |copy| match fs::read_link(from) {
        Ok(target) => os::link(&target, copy),
        Err(_) => write_like(from, copy, &mut File::open(from)?),
    })?;
    to.parent().into_iter().for_each(os::flush_folder);
    Ok(fs::remove_file(from)?)
}

fn relink(path: &Path, from: Option<&Path>, to: Option<&Path>) -> Result<()> {
    let is_as_expected = match from {
        Some(target) => fs::read_link(path).is_ok_and(|present| present == target),
        None => path.symlink_metadata().is_err(),
    };
    ensure!(is_as_expected, "{} has changed since it was read", path.display());
    match to {
        Some(target) => Ok(replace_with(path, |copy| os::link(target, copy))?),
        None => Ok(fs::remove_file(path)?),
    }
}
