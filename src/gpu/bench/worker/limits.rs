//! Searches for the two limits that Windows sets without saying so. Each stops at a cap.

use super::buffers::PinnedArray;
use super::memory::Sum;
use super::pattern::Pattern;
use super::rig::{Rig, whole_mebibytes};
use super::{Result, is_out_of_memory, timing};
use crate::gpu::bench::Reading;
use crate::gpu::worker::channel::Stop;
use crate::report::units::{self, GIB, MIB};

const PINNED_STEP: u64 = 64 * MIB;
const DEFAULT_PINNED_CAP: u64 = 4 * GIB;
const MOST_SPILLED: u64 = 2 * GIB;
/// One step in 32 read over PCIe takes a pass below this share of its best speed.
const COLLAPSE: f64 = 0.7;

pub fn pinned_ceiling(rig: &Rig) -> Result<Reading> {
    let cap = spare_ram(rig)?.min(rig.task.plan.cap_bytes.unwrap_or(DEFAULT_PINNED_CAP));
    let step = whole_mebibytes(PINNED_STEP.min(cap).min(rig.largest_array())).max(MIB);
    let pattern = Pattern::bits(8);
    let source = pattern.array(rig, step)?;
    let mut held = Vec::new();
    for total in (0..cap / step).map(|count| count * step) {
        let mut array = match PinnedArray::new(step) {
            Err(stop) if is_out_of_memory(&stop) => return Ok(found(total, true, "the driver refused to pin more")),
            other => other?,
        };
        source.download(array.words())?;
        pattern.verify_host("a copy into pinned memory", array.words())?;
        held.push(array);
    }
    Ok(found(held.len() as u64 * step, false, "no limit below this cap"))
}

/// After each step it reads all that it holds, since Windows chooses which allocation to move.
pub fn spill(rig: &Rig) -> Result<Reading> {
    let reach = match rig.task.conditions.overcommits {
        true => rig.free_bytes()? + spare_ram(rig)?.min(MOST_SPILLED),
        false => rig.budget()?,
    };
    let cap = reach.min(rig.task.plan.cap_bytes.unwrap_or(u64::MAX));
    // Read over a slow link, a step must still take far less than Windows' two-second limit.
    let step = whole_mebibytes((rig.largest_array() / 2).min(512 * MIB).min(cap)).max(MIB);
    let past_cache = 4 * u64::from(rig.attribute(|it| &it.l2_cache_bytes)?);
    let (pattern, sum) = (Pattern::bits(9), Sum::new(rig)?);
    let (mut held, mut reads, mut best) = (Vec::new(), 0, 0.0f64);

    let mut outcome = None;
    for total in (0..cap / step).map(|count| count * step) {
        match pattern.array(rig, step) {
            Err(stop) if is_out_of_memory(&stop) => {
                outcome = Some(found(total, false, "the driver refused more, and nothing spilled"));
                break;
            }
            other => held.push(other?),
        }
        let mut fastest = 0.0f64;
        for _ in 0..3 {
            let seconds = timing::once(Sum::WHAT, || held.iter().try_for_each(|array| sum.add(array)))?;
            fastest = fastest.max((total + step) as f64 * 1e-9 / seconds);
            reads += held.len() as u32;
        }
        if fastest < best * COLLAPSE {
            let [best, now] = [best, fastest].map(units::significant);
            outcome = Some(found(total, true, &format!("past this, reading fell from {best} to {now} GB/s")));
            break;
        } else if total + step >= past_cache {
            best = best.max(fastest);
        }
    }
    sum.verify(pattern.sum(step / 4).wrapping_mul(reads))?;
    Ok(outcome.unwrap_or_else(|| found(held.len() as u64 * step, false, "full speed up to this cap")))
}

/// The most system RAM that a search may take.
fn spare_ram(rig: &Rig) -> Result<u64> {
    let free = rig.task.conditions.free_ram_bytes;
    free.map(|free| free / 4).ok_or_else(|| Stop::Skipped("the amount of free RAM is unknown".to_owned()))
}

fn found(bytes: u64, limit_found: bool, detail: &str) -> Reading {
    Reading { value: bytes as f64 / GIB as f64, limit_found, detail: detail.to_owned(), ..Reading::default() }
}
