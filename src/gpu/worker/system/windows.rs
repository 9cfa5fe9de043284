//! The worker's process on Windows, and how it loads a library by name and finds out which file that was.

use std::error::Error;

use winsafe::{HINSTANCE, HPROCESS};

use super::channel::{calling, send};
use crate::gpu::Library;
use crate::gpu::protocol::Event;
use crate::report::{Failure, Fault, secrets};

/// No dialogue box for a crash or for a damaged DLL. With one, a crash would look like a hang.
const FAIL_SILENTLY: u32 = 0x0001 | 0x0002;
const MODULE_NOT_FOUND: &str = "(os error 126)";

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn SetErrorMode(mode: u32) -> u32;
}

pub fn begin() {
    SetErrorMode(FAIL_SILENTLY);
}

pub fn exit_at_once() -> ! {
    let _ = HPROCESS::GetCurrentProcess().TerminateProcess(0);
    std::process::exit(0)
}

/// The library stays loaded for good: unloading a driver is one more thing that can crash.
pub fn load(library: Library) -> Result<(&'static libloading::Library, String), Failure> {
    let name = if library == Library::Nvml { "nvml.dll" } else { "nvcuda.dll" };
    let call = format!("LoadLibrary(\"{name}\")");
    // SAFETY: loading runs the library's initialisers, which is what this process exists to risk.
    let handle = calling(&call, || unsafe { libloading::Library::new(name) }).map_err(|error| {
        let message = error.source().map_or_else(|| error.to_string(), ToString::to_string);
        let fault = if message.ends_with(MODULE_NOT_FOUND) { Fault::NotFound } else { Fault::NotLoadable };
        Failure::new(fault, &call, secrets::quote(&message))
    })?;
    let file = file_of(name).unwrap_or_else(|| name.to_owned());
    send(&Event::Loaded(file.clone()));
    Ok((Box::leak(Box::new(handle)), file))
}

/// The second of these is in the driver store, whose folder names the driver that is live.
pub fn report_mapped_files() {
    send(&Event::Mapped(["nvcuda.dll", "nvcuda64.dll"].into_iter().filter_map(file_of).collect()));
}

fn file_of(name: &str) -> Option<String> {
    HINSTANCE::GetModuleHandle(Some(name)).ok()?.GetModuleFileName().ok()
}
