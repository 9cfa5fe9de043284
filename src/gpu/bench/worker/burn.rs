//! A long run of arithmetic and memory traffic with every result checked, to bring out faults that
//! need heat or time.

use std::time::{Duration, Instant};

use super::arithmetic::Arithmetic;
use super::pattern::Pattern;
use super::rig::{Rig, whole_mebibytes};
use super::{Result, timing};
use crate::gpu::bench::{BenchEvent, Reading};
use crate::gpu::protocol::Event;
use crate::gpu::worker::channel::{Stop, send};
use crate::report::units;

const WHAT: &str = "the memory pattern test";
const LAUNCHES_IN_A_ROUND: u32 = 4;

pub fn burn(rig: &Rig) -> Result<Reading> {
    let end = Instant::now() + Duration::from_secs(rig.task.plan.burn_seconds.into());
    let arithmetic = Arithmetic::fp32(rig)?;
    let budget = rig.budget()?.min(rig.task.plan.cap_bytes.unwrap_or(u64::MAX));
    let bytes = whole_mebibytes(rig.largest_array().min(budget));
    let count = budget.checked_div(bytes).ok_or_else(|| Stop::Skipped("too little free memory".to_owned()))?;
    let filled = |seed| Ok((Pattern::bits(seed), Pattern::bits(seed).array(rig, bytes)?));
    let mut arrays = (0..count as u32).map(filled).collect::<Result<Vec<_>>>()?;

    let (mut rates, mut told) = (Vec::new(), None);
    while rates.is_empty() || Instant::now() < end {
        let left = end.saturating_duration_since(Instant::now()).as_secs() + 1;
        if told.replace(left) != Some(left) {
            send(&Event::Bench(BenchEvent::SecondsLeft(left)));
        }
        let launches = || (0..LAUNCHES_IN_A_ROUND).try_for_each(|_| arithmetic.launch());
        let seconds = timing::once(&arithmetic.what, launches)?;
        arithmetic.verify(rig)?;

        // Each array holds its pattern for a whole lap, and every other lap flips each bit.
        let round = rates.len() as u64;
        let (pattern, array) = &mut arrays[(round % count) as usize];
        pattern.verify(rig, WHAT, array)?;
        *pattern = if (round / count).is_multiple_of(2) { pattern.inverted() } else { Pattern::bits(round as u32) };
        pattern.fill(rig, array)?;
        rates.push(arithmetic.size() * f64::from(LAUNCHES_IN_A_ROUND) / seconds);
    }
    arrays.iter().try_for_each(|(pattern, array)| pattern.verify(rig, WHAT, array))?;

    let detail = format!("{} rounds over {} of memory, all right", rates.len(), units::bytes(count * bytes));
    Ok(Reading { detail, ..Reading::of_samples(rates) })
}
