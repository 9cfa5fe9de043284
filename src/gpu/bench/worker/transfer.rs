//! Bandwidth between the host and the device.

use super::Result;
use super::buffers::{ManagedArray, PinnedArray};
use super::memory::Sum;
use super::pattern::Pattern;
use super::rig::{Rig, synchronize, whole_mebibytes};
use super::timing::{self, Timing};
use crate::gpu::bench::Reading;
use crate::gpu::worker::channel::Stop;
use crate::report::units::MIB;

/// Long enough to hide the cost of starting a copy, and well under the lowest pinned limit seen on WSL.
const PINNED_BYTES: u64 = 64 * MIB;
const PAGEABLE_BYTES: u64 = 16 * MIB;
const MANAGED_BYTES: u64 = 16 * MIB;
const MANAGED_SAMPLES: u32 = 7;

pub fn upload_pinned(rig: &Rig) -> Result<Reading> {
    let mut pinned = PinnedArray::new(fitting(rig, PINNED_BYTES)?)?;
    let reading = upload(rig, pinned.words())?;
    if rig.task.plan.measures.iter().any(|name| name == "d2h-pinned") {
        rig.spare_pinned.set(Some(pinned));
    }
    Ok(reading)
}

pub fn download_pinned(rig: &Rig) -> Result<Reading> {
    match rig.spare_pinned.take() {
        Some(mut pinned) => download(rig, pinned.words()),
        None => download(rig, PinnedArray::new(fitting(rig, PINNED_BYTES)?)?.words()),
    }
}

pub fn upload_pageable(rig: &Rig) -> Result<Reading> {
    upload(rig, &mut vec![0; fitting(rig, PAGEABLE_BYTES)? as usize / 4])
}

pub fn download_pageable(rig: &Rig) -> Result<Reading> {
    download(rig, &mut vec![0; fitting(rig, PAGEABLE_BYTES)? as usize / 4])
}

/// The host writes every page, untimed; then a kernel reads them, which moves them to the GPU.
pub fn migrate_managed(rig: &Rig) -> Result<Reading> {
    if !rig.gpu().has_managed_memory() {
        return Err(Stop::Skipped("this GPU has no managed memory".to_owned()));
    }
    let bytes = fitting(rig, MANAGED_BYTES)?;
    let (mut array, sum) = (ManagedArray::new(bytes)?, Sum::new(rig)?);
    let (mut seconds, mut expected) = (Vec::new(), 0u32);
    for seed in 0..=MANAGED_SAMPLES {
        let pattern = Pattern::bits(seed);
        array.on_host(|words| pattern.fill_host(words))?;
        seconds.push(timing::once("a kernel on managed memory", || sum.add(array.on_device()))?);
        expected = expected.wrapping_add(pattern.sum(array.on_device().words()));
    }
    sum.verify(expected)?;
    // The first pass also maps the pages, and is the warm-up.
    Ok(Timing { seconds: seconds.split_off(1), runs: MANAGED_SAMPLES + 1 }.bandwidth(1, bytes))
}

fn upload(rig: &Rig, host: &mut [u32]) -> Result<Reading> {
    const WHAT: &str = "cuMemcpyHtoDAsync";
    let pattern = Pattern::bits(5);
    let device = pattern.array(rig, size_of_val(host) as u64)?;
    // The GPU writes the source: lines that the processor has just written are slower to fetch from its cache.
    device.download(host)?;
    Pattern::POISON.fill(rig, &device)?;
    // SAFETY: `host` stays borrowed until the wait below, which also follows a failure.
    let timing = timing::sample(rig, WHAT, || unsafe { device.queue_upload(host) });
    let waited = synchronize();
    let (timing, ()) = (timing?, waited?);
    pattern.verify(rig, WHAT, &device)?;
    Ok(timing.bandwidth(1, device.bytes()))
}

fn download(rig: &Rig, host: &mut [u32]) -> Result<Reading> {
    const WHAT: &str = "cuMemcpyDtoHAsync";
    let pattern = Pattern::bits(6);
    let device = pattern.array(rig, size_of_val(host) as u64)?;
    // SAFETY: as in `upload`.
    let timing = timing::sample(rig, WHAT, || unsafe { device.queue_download(host) });
    let waited = synchronize();
    let (timing, ()) = (timing?, waited?);
    pattern.verify_host(WHAT, host)?;
    Ok(timing.bandwidth(1, device.bytes()))
}

/// `wanted`, or less on a small card or when memory is short on either side.
fn fitting(rig: &Rig, wanted: u64) -> Result<u64> {
    let host_share = rig.task.conditions.free_ram_bytes.map_or(wanted, |free| free / 4);
    match whole_mebibytes(wanted.min(rig.largest_array()).min(rig.budget()?).min(host_share)) {
        bytes if bytes < 4 * MIB => Err(Stop::Skipped("too little free memory".to_owned())),
        bytes => Ok(bytes),
    }
}
