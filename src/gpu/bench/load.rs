use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::gpu::Telemetry;
use crate::report::{Fact, Lossy};

/// How a GPU behaved while it was being measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub device: u32,
    /// What showed that another program was using the GPU.
    pub in_use: Option<String>,
    pub samples: u32,
    pub highest_temperature_celsius: Option<u32>,
    pub highest_power_watts: Option<u32>,
    pub highest_sm_clock_mhz: Option<u32>,
    pub last_sm_clock_mhz: Option<u32>,
    pub highest_memory_clock_mhz: Option<u32>,
    /// The best link seen during pinned copies. At other times it idles at a lower one.
    pub pcie_generation: Option<u32>,
    pub pcie_width: Option<u32>,
    /// In how many samples each reason held the clocks down.
    pub throttled: BTreeMap<String, u32>,
}

impl Load {
    pub(super) fn add(&mut self, sample: &Telemetry, link_is_loaded: bool, processes_before: u32) {
        let raise = |highest: &mut Option<u32>, now: &Fact<u32>| *highest = now.value().max(*highest);
        self.samples += 1;
        raise(&mut self.highest_temperature_celsius, &sample.temperature_celsius);
        raise(&mut self.highest_power_watts, &sample.power_watts);
        raise(&mut self.highest_sm_clock_mhz, &sample.sm_clock_mhz);
        raise(&mut self.highest_memory_clock_mhz, &sample.memory_clock_mhz);
        self.last_sm_clock_mhz = sample.sm_clock_mhz.value();
        if link_is_loaded {
            raise(&mut self.pcie_generation, &sample.pcie_generation);
            raise(&mut self.pcie_width, &sample.pcie_width);
        }
        for reason in sample.throttle_reasons.items() {
            *self.throttled.entry(reason.clone()).or_default() += 1;
        }
        // One of the processes is the benchmark itself.
        if sample.compute_processes.value() > Some(processes_before + 1) {
            self.in_use.get_or_insert_with(|| "another compute process started during the run".to_owned());
        }
    }
}
