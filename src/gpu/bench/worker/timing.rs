//! The one measuring engine. All times come from device events: WSL's own clock can run 7% fast.

use cudarc::driver::{result, sys};

use super::Result;
use super::rig::{Rig, check, cuda};
use crate::gpu::bench::Reading;
use crate::gpu::worker::channel::calling;
use crate::report::{Failure, Fault};

const SAMPLES: usize = 11;
pub const SAMPLE_SECONDS: f64 = 0.003;
/// An idle GeForce card takes this long to reach its working clocks.
const FIRST_WARM_UP_SECONDS: f64 = 0.2;
const MOST_RUNS_IN_A_BATCH: f64 = 1000.0;
/// Keeps the FP32 kernel's counts under 2^24, where it stops counting exactly.
const MOST_ROUNDS: f64 = 32_768.0;

/// The seconds that one run of the work took, in each sample.
pub struct Timing {
    pub seconds: Vec<f64>,
    /// How often the work ran, warm-up included.
    pub runs: u32,
}

impl Timing {
    /// `amount` per second, such as gigabytes moved or teraflops done in one run.
    pub fn rate(&self, amount: f64) -> Reading {
        Reading::of_samples(self.seconds.iter().map(|seconds| amount / seconds).collect())
    }

    pub fn bandwidth(&self, arrays: u64, bytes: u64) -> Reading {
        Reading { bytes: Some(bytes), ..self.rate((arrays * bytes) as f64 * 1e-9) }
    }

    pub fn microseconds(&self) -> Reading {
        Reading::of_samples(self.seconds.iter().map(|seconds| seconds * 1e6).collect())
    }
}

pub fn sample(rig: &Rig, what: &str, work: impl FnMut() -> Result<()>) -> Result<Timing> {
    sample_for(SAMPLE_SECONDS, rig, what, work)
}

/// Warms up, then times batches of `work`. All batches are queued before the first wait, so the GPU
/// never idles inside a sample unless the work itself waits.
pub fn sample_for(sample_seconds: f64, rig: &Rig, what: &str, mut work: impl FnMut() -> Result<()>) -> Result<Timing> {
    let mut runs = 0;
    let mut work = || {
        runs += 1;
        work()
    };
    let batch_for = |seconds: f64, each: f64| (seconds / each).round().clamp(1.0, MOST_RUNS_IN_A_BATCH) as u32;
    let warm_up = if rig.is_warm.replace(true) { sample_seconds } else { FIRST_WARM_UP_SECONDS };
    // The very first run also pays for loading its kernel.
    once(what, &mut work)?;
    let each = once(what, &mut work)?;
    let each = batches(what, 1, batch_for(warm_up, each), &mut work)?[0];
    // The first batch fills the queue, and is left out.
    let seconds = batches(what, SAMPLES + 1, batch_for(sample_seconds, each), &mut work)?.split_off(1);
    Ok(Timing { seconds, runs })
}

/// The number of rounds with which one launch lasts a sample.
pub fn calibrate(sample_seconds: f64, what: &str, launch: impl Fn(u32) -> Result<()>) -> Result<u32> {
    let mut rounds = 1;
    // A short launch is mostly overhead, so each pass undershoots and the next one corrects it.
    for _ in 0..4 {
        let seconds = once(what, || launch(rounds))?;
        rounds = (f64::from(rounds) * sample_seconds / seconds).clamp(1.0, MOST_ROUNDS) as u32;
    }
    Ok(rounds)
}

/// The seconds that one run of `work` takes.
pub fn once(what: &str, work: impl FnMut() -> Result<()>) -> Result<f64> {
    Ok(batches(what, 1, 1, work)?[0])
}

fn batches(what: &str, count: usize, runs_in_each: u32, mut work: impl FnMut() -> Result<()>) -> Result<Vec<f64>> {
    let marks = (0..=count).map(|_| Mark::new()).collect::<Result<Vec<_>>>()?;
    calling(what, || {
        marks[0].record()?;
        for mark in &marks[1..] {
            (0..runs_in_each).try_for_each(|_| work())?;
            mark.record()?;
        }
        // SAFETY: the event is alive.
        check("cuEventSynchronize", unsafe { result::event::synchronize(marks[count].0) })
    })?;
    marks.windows(2).map(|pair| Ok(pair[0].seconds_until(&pair[1])? / f64::from(runs_in_each))).collect()
}

struct Mark(sys::CUevent);

impl Mark {
    fn new() -> Result<Self> {
        cuda("cuEventCreate", || result::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT)).map(Self)
    }

    fn record(&self) -> Result<()> {
        // SAFETY: the event is alive.
        check("cuEventRecord", unsafe { result::event::record(self.0, result::stream::null()) })
    }

    fn seconds_until(&self, later: &Self) -> Result<f64> {
        const CALL: &str = "cuEventElapsedTime";
        // SAFETY: both events are alive and recorded.
        match check(CALL, unsafe { result::event::elapsed(self.0, later.0) })? {
            milliseconds if milliseconds.is_normal() && milliseconds > 0.0 => Ok(f64::from(milliseconds) / 1000.0),
            other => Err(Failure::new(Fault::Other, CALL, format!("it measured {other} ms")).into()),
        }
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        // SAFETY: this mark owns the event.
        let _ = unsafe { result::event::destroy(self.0) };
    }
}
