//! Benchmarks: the list of measures, the worker that takes them, and the run that watches it.

mod load;
mod measures;
mod peak;
mod run;
mod worker;

use serde::{Deserialize, Serialize};

pub use load::Load;
pub use measures::{MEASURES, Measure};
pub use peak::pcie_bandwidth;
pub use run::run;
pub(super) use worker::work;

use super::Gpu;

/// What to measure.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// Names from [`MEASURES`].
    pub measures: Vec<String>,
    /// One GPU by its CUDA index, or all of them.
    pub device: Option<u32>,
    /// Measure even a GPU that another program is using.
    pub force: bool,
    pub burn_seconds: u32,
    /// The most that the burn, spill and pinned-ceiling tests may allocate.
    pub cap_bytes: Option<u64>,
}

/// What the benchmarks need to know about the machine around the GPU.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conditions {
    /// Windows lets plain allocations outgrow the card, and moves them to system RAM.
    pub overcommits: bool,
    pub free_ram_bytes: Option<u64>,
    /// Files to try when the loader finds no cuBLAS by name.
    pub cublas_files: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct BenchTask {
    plan: Plan,
    conditions: Conditions,
    gpu: Gpu,
    /// The other GPUs on which the probe verified a kernel.
    peers: Vec<Gpu>,
    cuda_version: Option<crate::report::Version>,
    /// Whether NVML worked in the probe, and so is safe to call beside the measures.
    sample: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum BenchEvent {
    /// Another program is using the GPU, as seen before anything was allocated.
    InUse(String),
    Started(String),
    SecondsLeft(u64),
    Measured(Reading),
    Skipped(String),
}

/// The outcome of a measure that ran and verified its output.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    value: f64,
    spread: Option<f64>,
    bytes: Option<u64>,
    limit_found: bool,
    detail: String,
}

impl Reading {
    fn of_samples(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let at = |share: f64| samples.get((share * (samples.len() as f64 - 1.0)).round() as usize).copied();
        let value = at(0.5).unwrap_or_default();
        Self { value, spread: at(0.9).zip(at(0.1)).map(|(high, low)| (high - low) / value), ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::Reading;

    #[test]
    fn one_outlier_at_each_end_moves_neither_median_nor_spread() {
        let reading =
            Reading::of_samples(vec![1.0, 99.0, 100.0, 100.0, 100.0, 100.0, 100.0, 100.0, 100.0, 101.0, 500.0]);
        assert_eq!((reading.value, reading.spread), (100.0, Some(0.02)));
    }
}
