//! What the machine is asked once a log has said what to look for.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::causes::messages::wanted::{self, PACKAGE_IN_A_TRACEBACK};
use crate::check::{Machine, signs};
use crate::child::Environment;
use crate::facts::lookup::look_up;
use crate::logs::Log;
use crate::program::{self, GpuCode, Program};

pub fn look_for_what_is_missing(
    machine: &mut Machine,
    log: &Log,
    program: Option<&Program>,
    environment: &Environment,
) {
    let of_the_program = program.map(|program| program.unresolved_libraries.clone()).unwrap_or_default();
    machine.lookups =
        look_up([of_the_program, wanted::wanted(log)].concat(), environment, &machine.facts, &machine.readings);
}

/// For a log that found no kernel for the GPU: a library of the packages in its traceback, or of PyTorch, that has none.
///
/// A package may hold a library for each kind of GPU, so it counts only if none of its libraries fits.
pub fn unfit_code_of_python(machine: &Machine, log: &Log) -> Option<GpuCode> {
    let folders = &machine.python().ok().filter(|_| log.has(signs::CODE_DOES_NOT_FIT))?.owner.package_folders;
    let gpus = machine.architectures().ok()?;
    for package in log.captures(PACKAGE_IN_A_TRACEBACK).into_iter().rev().chain(["torch"]) {
        let libraries = folders.iter().flat_map(|folder| libraries_of(Path::new(folder), package));
        let codes: Vec<_> =
            libraries.map(|file| program::gpu_code(&file)).filter(|code| !code.images.is_empty()).collect();
        if !codes.iter().any(|code| gpus.iter().any(|(_, gpu)| code.runs_on(*gpu))) && !codes.is_empty() {
            return codes.into_iter().max_by_key(|code| code.images.len());
        }
    }
    None
}

/// Some packages keep their compiled module beside their folder, under a longer name.
fn libraries_of(folder: &Path, package: &str) -> Vec<PathBuf> {
    let is_of_it = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() != 1
            || name == package
            || (name.starts_with(&format!("{package}_")) && entry.file_type().is_file())
    };
    let is_library = |file: &PathBuf| file.extension().is_some_and(|it| it == "so" || it == "dll" || it == "pyd");
    WalkDir::new(folder)
        .max_depth(4)
        .into_iter()
        .filter_entry(is_of_it)
        .flatten()
        .map(|entry| entry.into_path())
        .filter(is_library)
        .collect()
}
