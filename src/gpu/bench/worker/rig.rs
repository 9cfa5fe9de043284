//! One GPU made ready for measuring: its context, its kernels and its memory budget.
//!
//! This uses cudarc's `result` layer. Its safe layer allocates from a stream-ordered pool and adds
//! events of its own, and both would show in the figures.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::{CString, c_void};

use cudarc::driver::{DriverError, result, sys};

use super::Result;
use super::buffers::PinnedArray;
use crate::gpu::bench::BenchTask;
use crate::gpu::worker::channel::{Stop, calling};
use crate::gpu::{Attributes, Gpu};
use crate::report::units::{self, GIB, MIB};
use crate::report::{Fact, Failure, Lossy};

pub const MEMORY_PTX: &str = include_str!("../../kernels/ptx/memory.ptx");

pub struct Rig<'a> {
    pub task: &'a BenchTask,
    pub context: Context,
    modules: RefCell<HashMap<&'static str, sys::CUmodule>>,
    /// Whether the GPU has worked long enough to leave its idle clocks.
    pub is_warm: Cell<bool>,
    /// Left by one measure for the next, since pinning takes longer than measuring does.
    pub spare_pinned: Cell<Option<PinnedArray>>,
}

#[derive(Clone, Copy)]
pub struct Kernel(sys::CUfunction);

/// A GPU's primary context, which is retained until the process ends.
pub struct Context {
    pub device: sys::CUdevice,
    pub handle: sys::CUcontext,
}

impl Context {
    /// It is then the current one.
    pub fn open(gpu: &Gpu) -> Result<Self> {
        let device = cuda("cuDeviceGet", || result::device::get(gpu.index.unwrap_or_default().cast_signed()))?;
        // SAFETY: the device is the driver's own answer.
        let handle = cuda("cuDevicePrimaryCtxRetain", || unsafe { result::primary_ctx::retain(device) })?;
        let context = Self { device, handle };
        context.make_current().map(|()| context)
    }

    pub fn make_current(&self) -> Result<()> {
        // SAFETY: the context is never released.
        cuda("cuCtxSetCurrent", || unsafe { result::ctx::set_current(self.handle) })
    }
}

impl<'a> Rig<'a> {
    pub fn new(task: &'a BenchTask) -> Result<Self> {
        cuda("cuInit", result::init)?;
        Ok(Self {
            task,
            context: Context::open(&task.gpu)?,
            modules: RefCell::default(),
            is_warm: Cell::new(false),
            spare_pinned: Cell::new(None),
        })
    }

    pub fn gpu(&self) -> &Gpu {
        &self.task.gpu
    }

    pub fn attribute(&self, pick: fn(&Attributes) -> &Fact<u32>) -> Result<u32> {
        let value = self.gpu().attributes.as_ref().and_then(|attributes| pick(attributes).value());
        value.ok_or_else(|| Stop::Skipped("the driver does not say how large this GPU is".to_owned()))
    }

    pub fn kernel(&self, ptx: &'static str, name: &str) -> Result<Kernel> {
        let known = self.modules.borrow().get(ptx).copied();
        let module = match known {
            Some(module) => module,
            None => {
                let text = CString::new(ptx).unwrap_or_default();
                // SAFETY: the image is NUL-terminated PTX.
                cuda("cuModuleLoadData", || unsafe { result::module::load_data(text.as_ptr().cast()) })?
            }
        };
        self.modules.borrow_mut().insert(ptx, module);
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: modules are never unloaded.
        cuda("cuModuleGetFunction", || unsafe { result::module::get_function(module, name) }).map(Kernel)
    }

    pub fn free_bytes(&self) -> Result<u64> {
        Ok(cuda("cuMemGetInfo", result::mem_get_info)?.0 as u64)
    }

    /// The device memory that a measure may take. The rest is for the desktop and other programs.
    pub fn budget(&self) -> Result<u64> {
        let free = self.free_bytes()?;
        Ok(free.saturating_sub((free / 4).max(128 * MIB)))
    }

    /// The largest array that one kernel passes over: a few tens of milliseconds on the slowest card.
    pub fn largest_array(&self) -> u64 {
        whole_mebibytes(self.gpu().memory_bytes.value().map_or(256 * MIB, |total| total / 16).min(2 * GIB))
    }

    /// The size of each of `count` arrays that together are well past the L2 cache.
    pub fn array_bytes(&self, count: u64) -> Result<u64> {
        let bytes = whole_mebibytes(self.largest_array().min(self.budget()? / count));
        let needed = (4 * u64::from(self.attribute(|it| &it.l2_cache_bytes)?)).max(count * MIB);
        if bytes * count < needed {
            let needed = units::bytes(needed);
            return Err(Stop::Skipped(format!("too little free memory: it takes {needed} to get past the L2 cache")));
        }
        Ok(bytes)
    }
}

impl Kernel {
    /// Each argument is a pointer, or a 32-bit value in the low half of its slot.
    ///
    /// # Safety
    /// The arguments are the kernel's own parameters, and keep it within the arrays that they name.
    pub unsafe fn launch<const N: usize>(self, blocks: u32, threads: u32, mut arguments: [u64; N]) -> Result<()> {
        let mut pointers = arguments.each_mut().map(|slot| std::ptr::from_mut(slot).cast::<c_void>());
        // SAFETY: the caller answers for the arguments.
        check("cuLaunchKernel", unsafe {
            result::launch_kernel(self.0, (blocks, 1, 1), (threads, 1, 1), 0, result::stream::null(), &mut pointers)
        })
    }
}

pub fn whole_mebibytes(bytes: u64) -> u64 {
    bytes / MIB * MIB
}

/// Makes a call, and tells the supervisor first.
pub fn cuda<T>(name: &str, call: impl FnOnce() -> std::result::Result<T, DriverError>) -> Result<T> {
    check(name, calling(name, call))
}

/// For timed code, where telling the supervisor of each call would take longer than the call.
pub fn check<T>(name: &str, result: std::result::Result<T, DriverError>) -> Result<T> {
    result.map_err(|DriverError(code)| Failure::cuda(name, code as i32).into())
}

pub fn synchronize() -> Result<()> {
    check("cuCtxSynchronize", result::ctx::synchronize())
}
