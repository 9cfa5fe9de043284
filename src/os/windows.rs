use std::fs::{self, OpenOptions};
use std::io;
use std::path::{Component, Path, PathBuf, Prefix};

use etcetera::BaseStrategy;
use winsafe::{HPROCESS, co};

pub const HOME: &str = "USERPROFILE";
pub const LIST_SEPARATOR: &str = ";";
/// Where a virtual environment has its interpreter, and where conda has.
pub const PYTHON_IN_PREFIX: &[&str] = &["Scripts\\python.exe", "python.exe"];
/// `python3` is mostly an alias that opens the Store.
pub const PYTHON_NAMES: &[&str] = &["python"];

pub fn user_name() -> String {
    winsafe::GetUserName().unwrap_or_default()
}

/// An administrator keeps their own environment and folder, so nothing here is like sudo.
pub fn is_root() -> bool {
    false
}

/// The local application data. What roams would carry this host's id and token to other machines.
pub fn data_folder() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.cache_dir())
}

/// It takes its rights from its parent, which in a profile are the user's alone.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir(path)
}

pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

pub fn hand_to_folder_owner(_: &Path) -> io::Result<()> {
    Ok(())
}

/// A mapped drive, or a WSL distro's files, resolves to a network path.
pub fn is_remote(path: &Path) -> io::Result<bool> {
    let resolved = fs::canonicalize(path)?;
    let first = resolved.components().next();
    Ok(matches!(first, Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::VerbatimUNC(..))))
}

pub fn file_system_bytes(path: &str) -> Option<u64> {
    let mut total = 0;
    winsafe::GetDiskFreeSpaceEx(Some(path), None, Some(&mut total), None).ok().map(|()| total)
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file()
}

pub fn may_read_and_write(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| !file.permissions().readonly())
}

pub fn address_space_limits() -> [Option<u64>; 2] {
    [None; 2]
}

/// Tells a living process from a later one with the same id.
pub fn start_time_if_alive(pid: u32) -> Option<String> {
    let process =
        HPROCESS::OpenProcess(co::PROCESS::QUERY_LIMITED_INFORMATION | co::PROCESS::SYNCHRONIZE, false, pid).ok()?;
    let (created, ..) = process.GetProcessTimes().ok()?;
    (process.WaitForSingleObject(Some(0)).ok()? == co::WAIT::TIMEOUT).then(|| u64::from(created).to_string())
}

pub fn told_to_stop() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}

pub fn name_of_user(id: u32) -> String {
    format!("user {id}")
}
