//! Owners, modes and links, for the files that a fix changes.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown, symlink};
use std::path::Path;

use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{AccessFlags, access, getgid, getgroups, getuid};
use xattr::FileExt;

use super::hand_to_folder_owner;

/// Whether this user can put another file in its place that has the same owner.
pub fn may_replace(path: &Path) -> bool {
    let groups = [getgroups().unwrap_or_default(), vec![getgid()]].concat();
    let is_own = |file: fs::Metadata| file.uid() == getuid().as_raw() && groups.contains(&file.gid().into());
    access(existing_folder(path), AccessFlags::W_OK).is_ok() && path.symlink_metadata().ok().is_none_or(is_own)
}

/// Whether it belongs to a user who is neither this one nor root.
pub fn is_anothers(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| ![0, getuid().as_raw()].contains(&file.uid()))
}

/// Root could write to Nix's store, and would corrupt it.
pub fn is_read_only(path: &Path) -> bool {
    let mounted = statvfs(if path.is_file() { path } else { existing_folder(path) });
    path.starts_with("/nix/store") || mounted.is_ok_and(|it| it.flags().contains(FsFlags::ST_RDONLY))
}

pub fn has_several_names(file: &Path) -> bool {
    file.metadata().is_ok_and(|it| it.nlink() > 1)
}

/// Gives the open file at `path` the owner, the mode and the access lists of `model`. With no model, all may read it.
pub fn give_rights_of(model: &Path, file: &File, path: &Path) -> io::Result<()> {
    let Ok(old) = model.metadata() else {
        file.set_permissions(Permissions::from_mode(0o644))?;
        return hand_to_folder_owner(path);
    };
    let new = file.metadata()?;
    // A Windows drive gives every file the same owner and mode, and may refuse to set either.
    if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
        fchown(file, Some(old.uid()), Some(old.gid()))?;
    }
    if new.mode() != old.mode() {
        file.set_permissions(old.permissions())?;
    }
    for name in xattr::list(model).into_iter().flatten() {
        // Some are the system's own to set.
        let _ = xattr::get(model, &name).and_then(|value| file.set_xattr(&name, &value.unwrap_or_default()));
    }
    Ok(())
}

/// All may read it, whatever mask sudo hands on.
pub fn create_shared_folder(path: &Path) -> io::Result<()> {
    fs::create_dir(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o755))?;
    hand_to_folder_owner(path)
}

pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    symlink(target, path)
}

/// Makes a rename in it last through a loss of power, where the file system can.
pub fn flush_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

fn existing_folder(path: &Path) -> &Path {
    path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(path)
}

/// It changes when another file takes this one's name. The file is not opened, since closing it would drop its locks.
pub fn file_number(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| file.ino())
}
