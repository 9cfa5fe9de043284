//! The worker's process on Linux, and how it loads a library by name and finds out which file that was.

use std::error::Error;
use std::ffi::{CStr, c_char, c_void};

use libloading::os::unix::Library as Handle;

use super::channel::{calling, send};
use crate::gpu::Library;
use crate::gpu::protocol::Event;
use crate::report::{Failure, Fault, secrets};

/// The start of glibc's `struct link_map`.
#[repr(C)]
struct LinkMap {
    _address: usize,
    name: *const c_char,
}

pub fn begin() {
    // Otherwise `ps` would call this process "exe".
    let _ = nix::sys::prctl::set_name(c"cudoctor-worker");
}

pub fn exit_at_once() -> ! {
    // SAFETY: `_exit` is always sound.
    unsafe { libc::_exit(0) }
}

/// The library stays loaded for good: unloading a driver is one more thing that can crash.
pub fn load(library: Library) -> Result<(&'static libloading::Library, String), Failure> {
    let name = library.name();
    let call = format!("dlopen(\"{name}\")");
    // SAFETY: loading runs the library's initialisers, which is what this process exists to risk.
    let handle = calling(&call, || unsafe { Handle::new(name) }).map_err(|error| {
        let message = error.source().map_or_else(|| error.to_string(), ToString::to_string);
        // A message that starts with any other name is about a file that was found, or its needs.
        let is_missing = message.starts_with(&format!("{name}: ")) && message.ends_with("No such file or directory");
        Failure::new(if is_missing { Fault::NotFound } else { Fault::NotLoadable }, &call, secrets::quote(&message))
    })?;
    let raw = handle.into_raw();
    let file = file_of(raw).unwrap_or_else(|| name.to_owned());
    send(&Event::Loaded(file.clone()));
    // SAFETY: `raw` came from `into_raw` just above.
    Ok((Box::leak(Box::new(unsafe { Handle::from_raw(raw) }.into())), file))
}

fn file_of(handle: *mut c_void) -> Option<String> {
    let mut map: *const LinkMap = std::ptr::null();
    // SAFETY: the handle is open, and this request stores one pointer to a link map whose name is
    // a C string that lives as long as the library.
    let name = unsafe {
        if libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) != 0 {
            return None;
        }
        CStr::from_ptr(map.as_ref()?.name)
    };
    Some(std::path::absolute(name.to_string_lossy().as_ref()).ok()?.display().to_string())
}

/// Reports the driver's files in memory: on WSL they show the live driver store and the JIT in use.
pub fn report_mapped_files() {
    let mut files = crate::os::mapped_files("/proc/self".as_ref()).unwrap_or_default();
    files.retain(|path| ["/libcuda", "/libnv", "/libdxcore"].iter().any(|part| path.contains(part)));
    files.sort();
    send(&Event::Mapped(files));
}
