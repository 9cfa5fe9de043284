//! The few things that Linux and Windows do differently, under one set of names.

#[cfg_attr(unix, path = "linux_files.rs")]
#[cfg_attr(windows, path = "windows_files.rs")]
mod files;
#[cfg(unix)]
#[allow(unsafe_code)]
pub mod ioctl;
#[cfg(unix)]
mod linux;
#[cfg(windows)]
mod windows;

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use procfs_core::FromRead;
use procfs_core::process::{MMapPath, MemoryMaps};

pub use files::*;
#[cfg(unix)]
pub use linux::*;
#[cfg(windows)]
pub use windows::*;

/// The file that a shell would run for `name`, if it is in this folder.
pub fn program_in(folder: &Path, name: &str) -> Option<PathBuf> {
    Some(folder.join(format!("{}{EXE_SUFFIX}", name.trim_end_matches(EXE_SUFFIX)))).filter(|file| is_executable(file))
}

/// The files in a process's memory, each once. `process` is its folder in /proc.
pub fn mapped_files(process: &Path) -> anyhow::Result<Vec<String>> {
    let maps = String::from_utf8_lossy(&std::fs::read(process.join("maps"))?).into_owned();
    let mut files = Vec::new();
    for map in MemoryMaps::from_read(maps.as_bytes())? {
        if let MMapPath::Path(path) = map.pathname
            && !files.contains(&path)
        {
            files.push(path);
        }
    }
    Ok(files.iter().map(|file| file.to_string_lossy().into_owned()).collect())
}
