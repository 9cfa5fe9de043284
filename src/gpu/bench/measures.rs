//! Every measure, in the order that a run takes them.

use super::worker::{Workload, arithmetic, blas, burn, latency, limits, memory, peer, tensor, transfer};
use super::{Load, peak};
use crate::gpu::Gpu;
use crate::report::Benchmark;

pub struct Measure {
    pub name: &'static str,
    pub summary: &'static str,
    pub unit: &'static str,
    /// Part of the suite that runs when no measure is named.
    pub default: bool,
    /// The share of the peak that a healthy card stays above.
    pub floor: f64,
    pub(super) peak: fn(&Gpu, &Load) -> Option<f64>,
    pub(super) workload: Workload,
}

impl Measure {
    pub fn named(name: &str) -> Option<&'static Self> {
        MEASURES.iter().find(|measure| measure.name.eq_ignore_ascii_case(name.trim()))
    }

    pub fn loads_the_link(&self) -> bool {
        self.name.ends_with("-pinned")
    }

    const fn new(name: &'static str, unit: &'static str, workload: Workload, summary: &'static str) -> Self {
        Self { name, summary, unit, default: true, floor: 0.0, peak: |_, _| None, workload }
    }

    /// Bound by the card alone.
    const fn steady(self, peak: fn(&Gpu, &Load) -> Option<f64>, floor: f64) -> Self {
        Self { peak, floor, ..self }
    }

    /// Bound by PCIe and the host's memory, which other programs share.
    const fn link_bound(self) -> Self {
        Self { peak: peak::link, floor: 0.25, ..self }
    }

    const fn on_request(self) -> Self {
        Self { default: false, ..self }
    }
}

const GIGABYTES: &str = "GB/s";
const TERAFLOPS: &str = "TFLOP/s";
const MICROSECONDS: &str = Benchmark::MICROSECONDS;

pub static MEASURES: &[Measure] = &[
    Measure::new("copy", GIGABYTES, memory::copy, "Copying within the GPU's memory").steady(peak::memory, 0.5),
    Measure::new("triad", GIGABYTES, memory::triad, "Reading two arrays in the GPU's memory, and writing a third")
        .steady(peak::memory, 0.5),
    Measure::new("read", GIGABYTES, memory::read, "Reading the GPU's memory").steady(peak::memory, 0.5),
    Measure::new(
        "h2d-pinned",
        GIGABYTES,
        transfer::upload_pinned,
        "Copying to the GPU from RAM that is set aside for it",
    )
    .link_bound(),
    Measure::new(
        "d2h-pinned",
        GIGABYTES,
        transfer::download_pinned,
        "Copying from the GPU to RAM that is set aside for it",
    )
    .link_bound(),
    Measure::new("h2d-pageable", GIGABYTES, transfer::upload_pageable, "Copying to the GPU from ordinary RAM"),
    Measure::new("d2h-pageable", GIGABYTES, transfer::download_pageable, "Copying from the GPU to ordinary RAM"),
    Measure::new("fp32", TERAFLOPS, arithmetic::fp32, "Arithmetic in single precision").steady(peak::fp32, 0.45),
    Measure::new("fp64", TERAFLOPS, arithmetic::fp64, "Arithmetic in double precision").steady(peak::fp64, 0.4),
    Measure::new("fp16-tensor", TERAFLOPS, tensor::fp16, "The tensor cores, which multiply matrices, in FP16")
        .steady(peak::sixteen_bit, 0.2),
    Measure::new("bf16-tensor", TERAFLOPS, tensor::bf16, "The tensor cores in BF16")
        .steady(peak::sixteen_bit, 0.2)
        .on_request(),
    Measure::new("tf32-tensor", TERAFLOPS, tensor::tf32, "The tensor cores in TF32")
        .steady(peak::tf32, 0.2)
        .on_request(),
    Measure::new("fp8-tensor", TERAFLOPS, tensor::fp8, "The tensor cores in FP8").steady(peak::fp8, 0.2).on_request(),
    Measure::new("launch-wait", MICROSECONDS, latency::launch_and_wait, "The time to start a kernel and wait for it"),
    Measure::new("launch-queued", MICROSECONDS, latency::launch_queued, "The time to queue a kernel"),
    Measure::new("small-copy", MICROSECONDS, latency::small_copy, "The time to fetch 4 KiB from the GPU"),
    Measure::new("managed", GIGABYTES, transfer::migrate_managed, "Managed memory moving to the GPU"),
    Measure::new("cublas", TERAFLOPS, blas::product, "A cuBLAS FP16 matrix product")
        .steady(peak::tensor, 0.2)
        .on_request(),
    Measure::new("burn", TERAFLOPS, burn::burn, "Lasting load, with results and memory checked")
        .steady(peak::fp32, 0.35)
        .on_request(),
    Measure::new("peer-copy", GIGABYTES, peer::copy, "Copying between GPUs, for the slowest pair").on_request(),
    Measure::new("pinned-ceiling", "GiB", limits::pinned_ceiling, "How much memory can be pinned").on_request(),
    Measure::new("spill", "GiB", limits::spill, "How much can be allocated at full speed").on_request(),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_speed_of_one_gpu_is_compared_with_its_earlier_figures() {
        let names = MEASURES.iter().map(|measure| measure.name);
        let never_compared: Vec<_> = names.filter(|name| Benchmark::noise_of(name).is_none()).collect();
        assert_eq!(never_compared, ["peer-copy", "pinned-ceiling", "spill"]);
    }
}
