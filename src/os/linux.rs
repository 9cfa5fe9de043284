use std::fs::{self, DirBuilder, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, lchown};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use nix::sys::statfs::{self, FsType};
use nix::unistd::{AccessFlags, User, access, geteuid, getuid};
use procfs_core::FromRead;
use procfs_core::process::Stat;
use tokio::signal::unix::{SignalKind, signal};

pub const HOME: &str = "HOME";
pub const LIST_SEPARATOR: &str = ":";
/// Where an environment's folder has its interpreter.
pub const PYTHON_IN_PREFIX: &[&str] = &["bin/python"];
pub const PYTHON_NAMES: &[&str] = &["python3", "python"];

/// 9p, which carries Windows drives, then CIFS and SMB2.
const MORE_REMOTE_TYPES: [FsType; 3] = [FsType(0x0102_1997), FsType(0xFF53_4D42), FsType(0xFE53_4D42)];

pub fn user_name() -> String {
    name_of_user(getuid().as_raw())
}

pub fn name_of_user(id: u32) -> String {
    User::from_uid(id.into()).ok().flatten().map_or_else(|| format!("user {id}"), |account| account.name)
}

pub fn is_root() -> bool {
    getuid().is_root()
}

pub fn data_folder() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.data_dir())
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    // Root must not be led elsewhere by a link in another user's folder.
    options.mode(0o600).custom_flags(libc::O_NOFOLLOW);
    options
}

/// Under sudo, a root-owned file in the user's folder would lock the user out of their history.
pub fn hand_to_folder_owner(path: &Path) -> io::Result<()> {
    if geteuid().is_root()
        && let Some(parent) = path.parent()
    {
        let folder = fs::metadata(parent)?;
        if folder.uid() != 0 && fs::symlink_metadata(path)?.uid() == 0 {
            lchown(path, Some(folder.uid()), Some(folder.gid()))?;
        }
    }
    Ok(())
}

pub fn is_remote(path: &Path) -> io::Result<bool> {
    let kind = statfs::statfs(path)?.filesystem_type();
    Ok([statfs::NFS_SUPER_MAGIC, statfs::FUSE_SUPER_MAGIC].contains(&kind) || MORE_REMOTE_TYPES.contains(&kind))
}

pub fn file_system_bytes(path: &str) -> Option<u64> {
    nix::sys::statvfs::statvfs(path).ok().map(|it| it.blocks() * it.fragment_size())
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, AccessFlags::X_OK).is_ok()
}

pub fn may_read_and_write(path: &Path) -> bool {
    access(path, AccessFlags::R_OK | AccessFlags::W_OK).is_ok()
}

/// The soft and the hard `ulimit -v`, in bytes.
pub fn address_space_limits() -> [Option<u64>; 2] {
    let limits = rlimit::Resource::AS.get().map_or([rlimit::INFINITY; 2], Into::into);
    limits.map(|limit| (limit != rlimit::INFINITY).then_some(limit))
}

/// Tells a living process from a later one with the same id.
pub fn start_time_if_alive(pid: u32) -> Option<String> {
    let stat = Stat::from_file(format!("/proc/{pid}/stat")).ok()?;
    (stat.state != 'Z' || stat.num_threads != 1).then(|| stat.starttime.to_string())
}

/// The signals count from this call on, and not only once the future is awaited.
pub fn told_to_stop() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
