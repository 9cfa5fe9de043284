//! The library that the C files here are built into.

use std::ffi::{CString, c_char, c_int};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::data_dir::DataDir;
use crate::facts::lookup::file_name;

const BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/watch.so"));

static NAME: LazyLock<String> = LazyLock::new(|| format!("watch-{:.12x}.so", Sha256::digest(BYTES)));

pub fn is_it(path: &str) -> bool {
    file_name(path) == *NAME
}

/// The library stays in the data folder, since a child may be about to load it at the moment when the run ends.
pub fn install(data: &DataDir) -> Result<String> {
    let path = std::path::absolute(data.path(&NAME))?;
    if !fs::read(&path).is_ok_and(|installed| installed == BYTES) {
        // Another run may have it loaded, so it is never written in place.
        let draft = format!("{}.{}", *NAME, std::process::id());
        data.replace(&draft, BYTES)?;
        fs::rename(data.path(&draft), &path)?;
    }
    Ok(path.to_str().context("the data folder's name is not text")?.to_owned())
}

/// The library itself judges this, as it does for each later program. Loading it also shows that it can be loaded.
#[allow(unsafe_code)]
pub fn may_enter(library: &str, program: &Path) -> Result<bool> {
    let program = CString::new(program.as_os_str().as_bytes())?;
    // SAFETY: `install` has compared the file with our own, whose function has this type and only reads its argument.
    unsafe {
        let library = libloading::Library::new(library).context("the data folder's file system runs no code")?;
        let may_enter = library.get::<unsafe extern "C" fn(*const c_char) -> c_int>(b"cudoctor_may_enter")?;
        Ok(may_enter(program.as_ptr()) != 0)
    }
}
