//! The few driver functions that the probes need, with plain integers for results.
//!
//! The ladder meets broken drivers, and cudarc cannot: it panics on a missing symbol, and a code
//! that is missing from its enum is undefined behaviour.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;

use libloading::Library as Handle;

use super::channel::calling;
use super::system;
use crate::gpu::Library;
use crate::report::{Failure, Fault};

pub type Result<T> = std::result::Result<T, Failure>;
pub type Device = c_int;
pub type DevicePointer = u64;
type Opaque = *mut c_void;

const MANAGED_ATTACH_GLOBAL: c_uint = 1;
const IPC_LAZY_PEER_ACCESS: c_uint = 1;

#[derive(Clone, Copy)]
pub struct Driver(&'static Handle);

#[derive(Clone, Copy)]
pub struct Kernel(Opaque);

#[derive(Clone, Copy)]
#[repr(C)]
pub struct IpcHandle(pub [u8; 64]);

/// Calls `symbol` with the C signature that the typed arguments spell out, as in `cuda.h`.
macro_rules! call {
    ($driver:expr, $symbol:literal $(, $argument:expr => $type:ty)*) => {{
        let name = $symbol.trim_end_matches("_v2");
        // SAFETY: each use gives the function's documented signature, and passes pointers that are
        // valid for what that function reads or writes.
        let code = calling(name, || unsafe {
            let function = $driver.0.get::<unsafe extern "C" fn($($type),*) -> c_int>($symbol);
            function.map(|function| function($($argument),*))
        });
        match code {
            Ok(0) => Ok(()),
            Ok(code) => Err(Failure::cuda(name, code)),
            Err(_) => Err(Failure::new(Fault::MissingSymbol, $symbol, "")),
        }
    }};
}

impl Driver {
    pub fn load(name: Library) -> Result<(Self, String)> {
        system::load(name).map(|(handle, file)| (Self(handle), file))
    }

    pub fn version(self) -> Result<i32> {
        let mut version = 0;
        call!(self, "cuDriverGetVersion", &raw mut version => *mut c_int).map(|()| version)
    }

    pub fn init(self) -> Result<()> {
        call!(self, "cuInit", 0 => c_uint)
    }

    pub fn device_count(self) -> Result<i32> {
        let mut count = 0;
        call!(self, "cuDeviceGetCount", &raw mut count => *mut c_int).map(|()| count)
    }

    pub fn device(self, index: u32) -> Result<Device> {
        let mut device = 0;
        call!(self, "cuDeviceGet", &raw mut device => *mut Device, index.cast_signed() => c_int).map(|()| device)
    }

    pub fn name(self, device: Device) -> Result<String> {
        let mut name = [0u8; 256];
        call!(self, "cuDeviceGetName", name.as_mut_ptr() => *mut u8, 255 => c_int, device => Device)?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }

    pub fn uuid(self, device: Device) -> Result<[u8; 16]> {
        let mut uuid = [0; 16];
        call!(self, "cuDeviceGetUuid", &raw mut uuid => *mut [u8; 16], device => Device).map(|()| uuid)
    }

    pub fn total_memory(self, device: Device) -> Result<u64> {
        let mut bytes = 0;
        call!(self, "cuDeviceTotalMem_v2", &raw mut bytes => *mut usize, device => Device).map(|()| bytes as u64)
    }

    pub fn attribute(self, device: Device, attribute: c_int) -> Result<u32> {
        let mut value = 0;
        call!(self, "cuDeviceGetAttribute", &raw mut value => *mut c_int, attribute => c_int, device => Device)?;
        Ok(value.cast_unsigned())
    }

    /// Makes the device's primary context current, as the CUDA runtime does.
    pub fn enter_context(self, device: Device) -> Result<()> {
        let mut context = null_mut();
        call!(self, "cuDevicePrimaryCtxRetain", &raw mut context => *mut Opaque, device => Device)?;
        call!(self, "cuCtxSetCurrent", context => Opaque)
    }

    /// Frees the context and all that was allocated in it.
    pub fn release_context(self, device: Device) -> Result<()> {
        call!(self, "cuDevicePrimaryCtxRelease", device => Device)
    }

    pub fn synchronize(self) -> Result<()> {
        call!(self, "cuCtxSynchronize")
    }

    pub fn allocate(self, words: usize) -> Result<DevicePointer> {
        let mut pointer = 0;
        call!(self, "cuMemAlloc_v2", &raw mut pointer => *mut DevicePointer, words * 4 => usize).map(|()| pointer)
    }

    pub fn allocate_pinned(self, words: usize) -> Result<*mut u32> {
        let mut pointer = null_mut();
        call!(self, "cuMemHostAlloc", &raw mut pointer => *mut *mut u32, words * 4 => usize, 0 => c_uint)?;
        Ok(pointer)
    }

    pub fn allocate_managed(self, words: usize) -> Result<*mut u32> {
        let mut pointer = null_mut();
        call!(self, "cuMemAllocManaged",
            &raw mut pointer => *mut *mut u32, words * 4 => usize, MANAGED_ATTACH_GLOBAL => c_uint)?;
        Ok(pointer)
    }

    pub fn upload(self, to: DevicePointer, from: &[u32]) -> Result<()> {
        call!(self, "cuMemcpyHtoD_v2", to => DevicePointer, from.as_ptr() => *const u32, size_of_val(from) => usize)
    }

    pub fn download(self, to: &mut [u32], from: DevicePointer) -> Result<()> {
        let bytes = size_of_val(to);
        call!(self, "cuMemcpyDtoH_v2", to.as_mut_ptr() => *mut u32, from => DevicePointer, bytes => usize)
    }

    pub fn share(self, memory: DevicePointer) -> Result<IpcHandle> {
        let mut handle = IpcHandle([0; 64]);
        call!(self, "cuIpcGetMemHandle", &raw mut handle => *mut IpcHandle, memory => DevicePointer).map(|()| handle)
    }

    pub fn open_shared(self, handle: IpcHandle) -> Result<DevicePointer> {
        let mut pointer = 0;
        call!(self, "cuIpcOpenMemHandle",
            &raw mut pointer => *mut DevicePointer, handle => IpcHandle, IPC_LAZY_PEER_ACCESS => c_uint)?;
        Ok(pointer)
    }

    /// Has the driver compile `ptx`, and finds a kernel in it.
    pub fn compile(self, ptx: &str, kernel: &CStr) -> Result<Kernel> {
        let ptx = CString::new(ptx).unwrap_or_default();
        let (mut module, mut function) = (null_mut(), null_mut());
        call!(self, "cuModuleLoadData", &raw mut module => *mut Opaque, ptx.as_ptr() => *const c_char)?;
        call!(self, "cuModuleGetFunction",
            &raw mut function => *mut Opaque, module => Opaque, kernel.as_ptr() => *const c_char)?;
        Ok(Kernel(function))
    }

    /// Launches a kernel of `probe.cu`. Each takes a pointer and a count.
    pub fn launch(
        self,
        kernel: Kernel,
        blocks: u32,
        threads: u32,
        mut words: DevicePointer,
        mut count: u32,
    ) -> Result<()> {
        let mut arguments: [Opaque; 2] = [(&raw mut words).cast(), (&raw mut count).cast()];
        call!(self, "cuLaunchKernel", kernel.0 => Opaque,
            blocks => c_uint, 1 => c_uint, 1 => c_uint, threads => c_uint, 1 => c_uint, 1 => c_uint,
            0 => c_uint, null_mut() => Opaque, arguments.as_mut_ptr() => *mut Opaque, null_mut() => *mut Opaque)
    }
}
