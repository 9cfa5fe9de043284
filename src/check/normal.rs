//! What looks wrong on this machine and is fine.

use super::machine::Machine;
use crate::gpu::Library;
use crate::report::{Note, Version};

pub fn notes(machine: &Machine) -> Vec<Note> {
    let mut notes = Vec::new();
    if machine.on_wsl2() {
        notes.push(Note::new(
            "No NVIDIA device in lspci, no /dev/nvidia0 and no nvidia kernel module",
            "WSL reaches the GPU through /dev/dxg and the Windows driver, so none of these exists.",
        ));
    }
    if machine.wsl_lends_libcuda() == Ok(true) {
        notes.push(Note::new(
            format!("{} in /usr/lib/wsl/lib is under 200 KB", Library::Cuda.name()),
            "It is no stub: it hands each call to the real library in Windows' driver store.",
        ));
        notes.push(Note::new(
            "nvidia-smi shows two different version numbers",
            "On WSL the tool is numbered apart from the Windows driver.",
        ));
    }
    notes.extend(versions(machine));
    if machine.works() && machine.toolkits().is_ok_and(|toolkits| toolkits.newest().is_none()) {
        notes.push(Note::new(
            "There is no nvcc",
            "Only compiling needs the toolkit. PyTorch and the like bring their own CUDA libraries.",
        ));
    }
    notes
}

/// The reassurance for a driver and a toolkit whose numbers differ and that work together.
pub fn versions(machine: &Machine) -> Option<Note> {
    let (driver, toolkits) = (machine.driver_cuda().ok()?, machine.toolkits().ok()?);
    let installed = toolkits.installed.iter().filter_map(|toolkit| toolkit.version.need("its version").ok().cloned());
    let bundled = toolkits.hpc_sdks.iter().flat_map(|sdk| &sdk.cuda_versions).map(|text| Version::new(text));
    let toolkit = installed.chain(bundled).filter(|version| version < driver).max()?;
    Some(Note::new(
        format!("The driver says CUDA {driver} and the toolkit says {toolkit}"),
        "They do not clash: the driver's number is the newest CUDA that it can run, and it runs every older one.",
    ))
}
