//! Arithmetic throughput. Every thread's result is an exact integer that the host predicts.

use super::buffers::DeviceArray;
use super::pattern::Pattern;
use super::rig::{Kernel, Rig};
use super::{Result, timing};
use crate::gpu::bench::Reading;
use crate::gpu::worker::ladder::compare;

const ARITHMETIC_PTX: &str = include_str!("../../kernels/ptx/arithmetic.ptx");

const THREADS: u32 = 256;
const CHAINS: u32 = 8;
/// Multiply-adds in each chain in one round.
const UNROLL: u32 = 64;

pub fn fp32(rig: &Rig) -> Result<Reading> {
    Arithmetic::fp32(rig)?.measure(rig)
}

pub fn fp64(rig: &Rig) -> Result<Reading> {
    Arithmetic::new(rig, "fp64")?.measure(rig)
}

pub struct Arithmetic {
    pub what: String,
    kernel: Kernel,
    results: DeviceArray,
    rounds: u32,
}

impl Arithmetic {
    pub fn fp32(rig: &Rig) -> Result<Self> {
        Self::new(rig, "fp32")
    }

    /// Fills the GPU with threads, and finds the number of rounds that takes it a few milliseconds.
    fn new(rig: &Rig, name: &str) -> Result<Self> {
        let threads = rig.attribute(|it| &it.multiprocessors)? * rig.attribute(|it| &it.threads_per_multiprocessor)?;
        let work = Self {
            what: format!("the {name} kernel"),
            kernel: rig.kernel(ARITHMETIC_PTX, name)?,
            results: Pattern::POISON.array(rig, u64::from(threads.next_multiple_of(THREADS)) * 4)?,
            rounds: 0,
        };
        let rounds = timing::calibrate(timing::SAMPLE_SECONDS, &work.what, |rounds| work.launch_for(rounds))?;
        Ok(Self { rounds, ..work })
    }

    pub fn launch(&self) -> Result<()> {
        self.launch_for(self.rounds)
    }

    fn launch_for(&self, rounds: u32) -> Result<()> {
        let arguments = [self.results.address(), rounds.into(), 1, 1];
        // SAFETY: each thread writes one word of the results, and there are as many threads as words.
        unsafe { self.kernel.launch(self.results.words() as u32 / THREADS, THREADS, arguments) }
    }

    /// The teraflops in one launch.
    pub fn size(&self) -> f64 {
        self.results.words() as f64 * f64::from(self.rounds) * f64::from(2 * UNROLL * CHAINS) * 1e-12
    }

    /// Checks every thread's result, and poisons them for the next launch.
    pub fn verify(&self, rig: &Rig) -> Result<()> {
        let expected = |thread| (0..CHAINS).map(|chain| thread + chain + self.rounds * UNROLL).sum();
        let block: Vec<u32> = (0..THREADS).map(expected).collect();
        let results = self.results.read(0, self.results.words())?;
        compare(&self.what, &results, &block.repeat(results.len() / block.len()))?;
        Pattern::POISON.fill(rig, &self.results)
    }

    fn measure(&self, rig: &Rig) -> Result<Reading> {
        let timing = timing::sample(rig, &self.what, || self.launch())?;
        self.verify(rig)?;
        Ok(timing.rate(self.size()))
    }
}
