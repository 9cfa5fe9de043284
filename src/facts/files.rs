//! Small helpers for reading the machine's files.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::report::Fact;

/// Far above any configuration file, and a guard against a link to something endless.
const LARGEST_FILE: u64 = 32 << 20;

pub fn bytes(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST_FILE).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn text(path: impl AsRef<Path>) -> Fact<String> {
    Fact::from(bytes(path)).map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// A one-line file such as those in /sys.
pub fn line(path: impl AsRef<Path>) -> Fact<String> {
    text(path).map(|text| text.trim().to_owned())
}

/// The sorted names in a folder.
pub fn names(folder: impl AsRef<Path>) -> Fact<Vec<String>> {
    Fact::from(fs::read_dir(folder)).map(|entries| {
        let mut names: Vec<_> =
            entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    })
}

/// The sorted paths under `folder` that match `pattern`. The folder's own name is taken literally.
pub fn matching(folder: impl AsRef<Path>, pattern: &str) -> Vec<PathBuf> {
    let folder = glob::Pattern::escape(&folder.as_ref().to_string_lossy());
    glob::glob(&format!("{}/{pattern}", folder.trim_end_matches('/'))).into_iter().flatten().flatten().collect()
}

/// The path with its links followed, or as it is when they lead nowhere.
pub fn resolved(path: impl AsRef<Path>) -> PathBuf {
    dunce::canonicalize(&path).unwrap_or_else(|_| path.as_ref().to_owned())
}

pub fn modified(path: impl AsRef<Path>) -> Option<Timestamp> {
    let time = Timestamp::try_from(fs::metadata(path).ok()?.modified().ok()?).ok()?;
    Timestamp::from_second(time.as_second()).ok()
}

pub fn show(path: impl AsRef<Path>) -> String {
    path.as_ref().to_string_lossy().into_owned()
}

/// A system tool, wherever a bare environment's PATH may have left it out.
pub fn system_program(name: &str) -> Option<PathBuf> {
    crate::child::Environment::STOCK_PATH.split(':').find_map(|folder| crate::os::program_in(Path::new(folder), name))
}
