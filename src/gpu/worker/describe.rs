//! Asks the CUDA driver about one GPU.

use super::driver::{self, Device, Driver};
use crate::gpu::{Attributes, Gpu};
use crate::report::Fact;

/// Numbers of `CUdevice_attribute`.
mod attribute {
    pub const CLOCK_RATE: i32 = 13;
    pub const MULTIPROCESSOR_COUNT: i32 = 16;
    pub const KERNEL_EXEC_TIMEOUT: i32 = 17;
    pub const INTEGRATED: i32 = 18;
    pub const COMPUTE_MODE: i32 = 20;
    pub const MEMORY_CLOCK_RATE: i32 = 36;
    pub const GLOBAL_MEMORY_BUS_WIDTH: i32 = 37;
    pub const L2_CACHE_SIZE: i32 = 38;
    pub const MAX_THREADS_PER_MULTIPROCESSOR: i32 = 39;
    pub const COMPUTE_CAPABILITY_MAJOR: i32 = 75;
    pub const COMPUTE_CAPABILITY_MINOR: i32 = 76;
    pub const MANAGED_MEMORY: i32 = 83;
    pub const PAGEABLE_MEMORY_ACCESS: i32 = 88;
    pub const CONCURRENT_MANAGED_ACCESS: i32 = 89;
}

pub fn describe(driver: Driver, device: Device, index: u32) -> Gpu {
    use attribute::*;
    let number = |attribute| fact(driver.attribute(device, attribute));
    let flag = |attribute| number(attribute).map(|value| value != 0);
    let megahertz = |attribute| number(attribute).map(|kilohertz| kilohertz / 1000);
    Gpu {
        index: Some(index),
        uuid: fact(driver.uuid(device)).map(|bytes| format!("GPU-{}", uuid::Uuid::from_bytes(bytes))),
        name: fact(driver.name(device)),
        compute_capability: number(COMPUTE_CAPABILITY_MAJOR)
            .and_then(|major| number(COMPUTE_CAPABILITY_MINOR).map(|minor| format!("{major}.{minor}"))),
        memory_bytes: fact(driver.total_memory(device)),
        attributes: Some(Attributes {
            multiprocessors: number(MULTIPROCESSOR_COUNT),
            threads_per_multiprocessor: number(MAX_THREADS_PER_MULTIPROCESSOR),
            sm_clock_mhz: megahertz(CLOCK_RATE),
            memory_clock_mhz: megahertz(MEMORY_CLOCK_RATE),
            memory_bus_bits: number(GLOBAL_MEMORY_BUS_WIDTH),
            l2_cache_bytes: number(L2_CACHE_SIZE),
            integrated: flag(INTEGRATED),
            kernel_time_limit: flag(KERNEL_EXEC_TIMEOUT),
            compute_mode: number(COMPUTE_MODE).map(compute_mode_name),
            managed_memory: flag(MANAGED_MEMORY),
            concurrent_managed_access: flag(CONCURRENT_MANAGED_ACCESS),
            pageable_memory_access: flag(PAGEABLE_MEMORY_ACCESS),
        }),
        board: None,
    }
}

pub fn fact<T>(result: driver::Result<T>) -> Fact<T> {
    result.map_or_else(Fact::unreadable, Fact::present)
}

fn compute_mode_name(mode: u32) -> String {
    match mode {
        0 => "default".to_owned(),
        2 => "prohibited".to_owned(),
        3 => "exclusive process".to_owned(),
        other => format!("mode {other}"),
    }
}
