//! What the driver and NVML say about a GPU. Any one query may be unsupported, as many are on WSL.

use serde::{Deserialize, Serialize};

use crate::report::units::{GIB, MIB};
use crate::report::{Fact, Lossy};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gpu {
    /// CUDA's number for it; none when only NVML can see it.
    pub index: Option<u32>,
    pub uuid: Fact<String>,
    pub name: Fact<String>,
    pub compute_capability: Fact<String>,
    pub memory_bytes: Fact<u64>,
    pub attributes: Option<Attributes>,
    pub board: Option<Board>,
}

impl Gpu {
    pub fn display_name(&self) -> &str {
        self.name.get().map_or("an NVIDIA GPU", String::as_str)
    }

    pub fn capability(&self) -> Option<(u32, u32)> {
        let (major, minor) = self.compute_capability.get()?.split_once('.')?;
        major.parse().ok().zip(minor.parse().ok())
    }

    /// True unless the driver says otherwise, so that the allocation itself gets to answer.
    pub fn has_managed_memory(&self) -> bool {
        self.attributes.as_ref().is_none_or(|attributes| attributes.managed_memory.value() != Some(false))
    }

    /// It takes one context at a time, or none.
    pub fn is_exclusive(&self) -> bool {
        let mode = self.attributes.as_ref().and_then(|attributes| attributes.compute_mode.get());
        mode.is_some_and(|mode| mode != "default")
    }

    pub fn has_uuid(&self, uuid: &Fact<String>) -> bool {
        uuid.is_present() && self.uuid == *uuid
    }
}

/// From the CUDA driver.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attributes {
    pub multiprocessors: Fact<u32>,
    pub threads_per_multiprocessor: Fact<u32>,
    pub sm_clock_mhz: Fact<u32>,
    pub memory_clock_mhz: Fact<u32>,
    pub memory_bus_bits: Fact<u32>,
    pub l2_cache_bytes: Fact<u32>,
    pub integrated: Fact<bool>,
    pub kernel_time_limit: Fact<bool>,
    pub compute_mode: Fact<String>,
    pub managed_memory: Fact<bool>,
    pub concurrent_managed_access: Fact<bool>,
    pub pageable_memory_access: Fact<bool>,
}

/// From NVML.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Board {
    pub max_sm_clock_mhz: Fact<u32>,
    pub max_memory_clock_mhz: Fact<u32>,
    pub max_pcie_generation: Fact<u32>,
    pub max_pcie_width: Fact<u32>,
}

/// The volatile state of a GPU, from NVML.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Telemetry {
    pub uuid: Fact<String>,
    pub total_memory_bytes: Fact<u64>,
    pub free_memory_bytes: Fact<u64>,
    pub utilization_percent: Fact<u32>,
    pub compute_processes: Fact<u32>,
    pub temperature_celsius: Fact<u32>,
    pub power_watts: Fact<u32>,
    pub power_limit_watts: Fact<u32>,
    pub sm_clock_mhz: Fact<u32>,
    pub memory_clock_mhz: Fact<u32>,
    pub pcie_generation: Fact<u32>,
    pub pcie_width: Fact<u32>,
    pub throttle_reasons: Fact<Vec<String>>,
}

impl Telemetry {
    /// NVML lists a Linux desktop's own programs as compute processes, so their number says nothing.
    pub fn is_in_use(&self) -> bool {
        self.memory_of_a_compute_job().is_some() || self.load_of_a_compute_job().is_some()
    }
    /// The bytes in use, if a compute process is listed and they are more than a desktop takes.
    pub fn memory_of_a_compute_job(&self) -> Option<u64> {
        let (free, total) = self.free_memory_bytes.value().zip(self.total_memory_bytes.value())?;
        let (used, of_a_desktop) = (total.saturating_sub(free), (total / 3).min(3 * GIB));
        (self.compute_processes.value() > Some(0) && used > of_a_desktop).then_some(used)
    }
    /// The utilisation in percent, if it is more than a desktop causes.
    pub fn load_of_a_compute_job(&self) -> Option<u32> {
        self.utilization_percent.value().filter(|&percent| percent >= 50)
    }
    /// Whether one more context could take the memory that a running job is about to ask for.
    /// A context costs about 100 MiB on a small card and about 500 MiB on the largest.
    pub fn is_too_full_for_a_context(&self) -> bool {
        let memory = self.free_memory_bytes.value().zip(self.total_memory_bytes.value());
        memory.is_some_and(|(free, total)| total > 0 && free < (total / 64).clamp(192 * MIB, 768 * MIB))
    }
}
