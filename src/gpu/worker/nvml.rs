//! Asks NVML, the library behind nvidia-smi, about the driver and each GPU.

use std::mem::ManuallyDrop;
use std::time::Duration;

use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor};
use nvml_wrapper::enums::device::UsedGpuMemory;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

use super::channel::{calling, send, step};
use super::system;
use crate::gpu::monitor::Occupancy;
use crate::gpu::protocol::Event;
use crate::gpu::{Board, Gpu, Library, Telemetry};
use crate::report::{Fact, Failure, Fault, StepId};

const MOST_GPUS: u32 = 64;
const BETWEEN_SAMPLES: Duration = Duration::from_millis(250);

/// Says which call comes next. A thread that samples beside other work keeps quiet instead.
pub type Announce = fn(&str);

pub fn survey() {
    step(StepId::Nvml, None, || {
        let (_, file) = system::load(Library::Nvml)?;
        let nvml = ManuallyDrop::new(require("nvmlInit", Nvml::init)?);
        send(&Event::Version(ask(aloud, "nvmlSystemGetDriverVersion", || nvml.sys_driver_version())));
        for index in 0..require("nvmlDeviceGetCount", || nvml.device_count())?.min(MOST_GPUS) {
            let device = require("nvmlDeviceGetHandleByIndex", || nvml.device_by_index(index))?;
            send(&Event::Found(Box::new(describe(&device))));
            send(&Event::Sampled(Box::new(sample(&device, aloud))));
        }
        Ok((file, ()))
    });
}

pub fn follow_occupancy(repeats: bool) {
    step(StepId::Nvml, None, || {
        system::load(Library::Nvml)?;
        let nvml = ManuallyDrop::new(require("nvmlInit", Nvml::init)?);
        let count = require("nvmlDeviceGetCount", || nvml.device_count())?.min(MOST_GPUS);
        let devices: Vec<_> = (0..count).filter_map(|index| nvml.device_by_index(index).ok()).collect();
        loop {
            send(&Event::Occupied(devices.iter().map(occupancy).collect()));
            if !repeats {
                return Ok((String::new(), ()));
            }
            std::thread::sleep(BETWEEN_SAMPLES);
        }
    });
}

fn occupancy(device: &Device) -> Occupancy {
    let bytes = |memory| if let UsedGpuMemory::Used(bytes) = memory { Some(bytes) } else { None };
    let processes = device.running_compute_processes().unwrap_or_default();
    Occupancy {
        telemetry: sample(device, |_| ()),
        processes: processes.into_iter().map(|it| (it.pid, bytes(it.used_gpu_memory))).collect(),
    }
}

pub fn aloud(call: &str) {
    calling(call, || ());
}

fn describe(device: &Device) -> Gpu {
    let max_clock = |clock| ask(aloud, "nvmlDeviceGetMaxClockInfo", || device.max_clock_info(clock));
    Gpu {
        index: None,
        uuid: ask(aloud, "nvmlDeviceGetUUID", || device.uuid()),
        name: ask(aloud, "nvmlDeviceGetName", || device.name()),
        compute_capability: ask(aloud, "nvmlDeviceGetCudaComputeCapability", || device.cuda_compute_capability())
            .map(|capability| format!("{}.{}", capability.major, capability.minor)),
        memory_bytes: ask(aloud, "nvmlDeviceGetMemoryInfo", || device.memory_info()).map(|memory| memory.total),
        attributes: None,
        board: Some(Board {
            max_sm_clock_mhz: max_clock(Clock::SM),
            max_memory_clock_mhz: max_clock(Clock::Memory),
            max_pcie_generation: ask(aloud, "nvmlDeviceGetMaxPcieLinkGeneration", || device.max_pcie_link_gen()),
            max_pcie_width: ask(aloud, "nvmlDeviceGetMaxPcieLinkWidth", || device.max_pcie_link_width()),
        }),
    }
}

pub fn sample(device: &Device, say: Announce) -> Telemetry {
    let memory = ask(say, "nvmlDeviceGetMemoryInfo", || device.memory_info());
    let clock = |clock| ask(say, "nvmlDeviceGetClockInfo", || device.clock_info(clock));
    let watts = |milliwatts: u32| milliwatts / 1000;
    Telemetry {
        uuid: ask(say, "nvmlDeviceGetUUID", || device.uuid()),
        total_memory_bytes: memory.clone().map(|memory| memory.total),
        free_memory_bytes: memory.map(|memory| memory.free),
        utilization_percent: ask(say, "nvmlDeviceGetUtilizationRates", || device.utilization_rates()).map(|it| it.gpu),
        compute_processes: match cfg!(windows) {
            true => Fact::unreadable("on Windows, NVML counts the desktop's programs among them"),
            false => ask(say, "nvmlDeviceGetComputeRunningProcesses", || device.running_compute_processes())
                .map(|processes| processes.len() as u32),
        },
        temperature_celsius: ask(say, "nvmlDeviceGetTemperature", || device.temperature(TemperatureSensor::Gpu)),
        power_watts: ask(say, "nvmlDeviceGetPowerUsage", || device.power_usage()).map(watts),
        power_limit_watts: ask(say, "nvmlDeviceGetEnforcedPowerLimit", || device.enforced_power_limit()).map(watts),
        sm_clock_mhz: clock(Clock::SM),
        memory_clock_mhz: clock(Clock::Memory),
        pcie_generation: ask(say, "nvmlDeviceGetCurrPcieLinkGeneration", || device.current_pcie_link_gen()),
        pcie_width: ask(say, "nvmlDeviceGetCurrPcieLinkWidth", || device.current_pcie_link_width()),
        throttle_reasons: ask(say, "nvmlDeviceGetCurrentClocksThrottleReasons", || device.current_throttle_reasons())
            .map(|reasons| reasons.iter_names().map(|(name, _)| name.to_lowercase()).collect()),
    }
}

fn ask<T>(say: Announce, call: &str, query: impl FnOnce() -> Result<T, NvmlError>) -> Fact<T> {
    say(call);
    query().map_or_else(|error| Fact::unreadable(failure(call, error)), Fact::present)
}

fn require<T>(call: &str, query: impl FnOnce() -> Result<T, NvmlError>) -> Result<T, Failure> {
    calling(call, query).map_err(|error| failure(call, error))
}

fn failure(call: &str, error: NvmlError) -> Failure {
    match error {
        NvmlError::FailedToLoadSymbol(_) => Failure::new(Fault::MissingSymbol, call, ""),
        error => Failure::nvml(call, u32::from(error).cast_signed()),
    }
}
