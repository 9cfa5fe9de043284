//! What the benchmarks say about a GPU that works.

mod far_below_peak;
mod figure_above_peak;
mod gpu_throttled;
mod pcie_link_degraded;
mod slower_than_before;

use super::{Claim, Machine};
use crate::gpu::bench::{Load, Measure};
use crate::report::Benchmark;

super::family! {
    "performance", "Speed", Machine::probe_outcome;
    gpu_throttled,
    pcie_link_degraded,
    slower_than_before,
    far_below_peak,
    figure_above_peak,
}

/// One claim, with a line for each GPU that `remark` has something to say about.
fn for_each_gpu(
    machine: &Machine,
    claim: fn(String) -> Claim,
    remark: impl Fn(&Load) -> Option<String>,
) -> Option<Claim> {
    gather(claim, machine.readings.load.iter().filter_map(|load| Some((load.device, remark(load)?))).collect())
}

/// The same for each figure that counts. The remark continues "GPU 0: copy at 300 GB/s".
fn for_each_figure(
    machine: &Machine,
    claim: fn(String) -> Claim,
    remark: impl Fn(&Measure, &Benchmark) -> Option<String>,
) -> Option<Claim> {
    let line = |it: &Benchmark| {
        let remark = remark(Measure::named(&it.name)?, it)?;
        Some((it.device, format!("GPU {}: {} at {} {remark}", it.device, it.name, it.figure())))
    };
    gather(claim, machine.benchmarks.iter().filter(|it| !it.contended).filter_map(line).collect())
}

fn gather(claim: fn(String) -> Claim, lines: Vec<(u32, String)>) -> Option<Claim> {
    let (device, first) = lines.first()?.clone();
    let device = lines.iter().all(|(other, _)| *other == device).then_some(device);
    Some(Claim { device, ..claim(first) }.evidence_from(lines.into_iter().skip(1).map(|(_, line)| line)))
}
