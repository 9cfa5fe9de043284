//! Runs the measures on each GPU, with a new worker after any that fails so that the rest survive.

use anyhow::Result;
use tempfile::TempDir;

use super::{BenchEvent, BenchTask, Conditions, Load, Measure, Plan};
use crate::child::Environment;
use crate::gpu::protocol::{Event, Task};
use crate::gpu::{Gpu, Library, Probe, Supervisor};
use crate::report::{Benchmark, Fault, Lossy, Status, Step, StepId};

/// Each hang costs the whole call limit, and a second one says that the driver is gone.
const MOST_HANGS: usize = 2;

#[derive(Clone, Debug, Default)]
pub struct BenchRun {
    pub benchmarks: Vec<Benchmark>,
    pub load: Vec<Load>,
    /// The failure of each GPU on which a measure failed.
    pub steps: Vec<Step>,
}

pub fn run(supervisor: Supervisor, probe: &Probe, plan: &Plan, conditions: &Conditions) -> Result<BenchRun> {
    let mut run = BenchRun::default();
    let Some(library) = probe.driver.file(Library::Cuda) else { return Ok(run) };

    let mut environment = supervisor.environment.clone();
    let _link = lead_cudarc_to(library, &mut environment)?;
    let supervisor = Supervisor { environment: &environment, ..supervisor };

    for gpu in &probe.gpus {
        let Some(device) = gpu.index.filter(|&index| plan.device.is_none_or(|chosen| chosen == index)) else {
            continue;
        };
        let mut bench = GpuBench { gpu, results: Vec::new(), load: Load { device, ..Load::default() } };
        if probe.passed(StepId::Kernel, Some(device)) {
            bench.measure(supervisor, plan, conditions, probe)?;
        } else {
            bench.skip_the_rest(plan, "the probe verified no kernel on this GPU");
        }
        bench.finish(&mut run);
    }
    Ok(run)
}

/// cudarc asks for `libcuda.so` first, which may be missing or another file than the ladder's.
#[cfg(unix)]
fn lead_cudarc_to(library: &str, environment: &mut Environment) -> Result<Option<TempDir>> {
    let private = anyhow::Context::context(TempDir::new(), "cannot make a temporary folder for the benchmarks")?;
    std::os::unix::fs::symlink(library, private.path().join(Library::CudaUnversioned.name()))?;
    environment.prepend("LD_LIBRARY_PATH", private.path());
    Ok(Some(private))
}

/// It finds `nvcuda.dll` as the ladder did.
#[cfg(windows)]
fn lead_cudarc_to(_: &str, _: &mut Environment) -> Result<Option<TempDir>> {
    Ok(None)
}

struct GpuBench<'a> {
    gpu: &'a Gpu,
    results: Vec<Benchmark>,
    load: Load,
}

impl GpuBench<'_> {
    fn measure(&mut self, supervisor: Supervisor, plan: &Plan, conditions: &Conditions, probe: &Probe) -> Result<()> {
        let own = self.gpu.index;
        let is_a_peer = |gpu: &&Gpu| gpu.index.is_some() && gpu.index != own && probe.passed(StepId::Kernel, gpu.index);
        let before = probe.telemetry.iter().find(|now| self.gpu.has_uuid(&now.uuid));
        let others = before.and_then(|now| now.compute_processes.value()).unwrap_or_default();
        while self.results.len() < plan.measures.len() {
            let measures = plan.measures[self.results.len()..].to_vec();
            let task = BenchTask {
                plan: Plan { measures, ..plan.clone() },
                conditions: conditions.clone(),
                gpu: self.gpu.clone(),
                peers: probe.gpus.iter().filter(is_a_peer).cloned().collect(),
                cuda_version: probe.driver.cuda_version.get().cloned(),
                sample: probe.passed(StepId::Nvml, None),
            };
            let mut running = None;
            let transcript = supervisor.run(&Task::Bench(Box::new(task)), |event| {
                match event {
                    Event::Bench(BenchEvent::InUse(evidence)) => self.load.in_use = Some(evidence),
                    Event::Bench(BenchEvent::Started(name)) => {
                        let (device, number, count) = (self.load.device, self.results.len() + 1, plan.measures.len());
                        supervisor.control.progress(&format!("GPU {device}: measuring {name} ({number} of {count})"));
                        running = Measure::named(&name);
                    }
                    Event::Bench(BenchEvent::SecondsLeft(seconds)) => {
                        let (device, name) = (self.load.device, running?.name);
                        supervisor.control.progress(&format!("GPU {device}: measuring {name}, {seconds} s left"));
                    }
                    Event::Bench(BenchEvent::Measured(reading)) => self.results.push(Benchmark {
                        value: Some(reading.value),
                        spread: reading.spread,
                        bytes: reading.bytes,
                        limit_found: reading.limit_found,
                        ..self.blank(running.take()?, Status::Passed, &reading.detail)
                    }),
                    Event::Bench(BenchEvent::Skipped(why)) => {
                        self.results.push(self.blank(running.take()?, Status::Skipped, &why));
                    }
                    Event::Sampled(sample) => {
                        self.load.add(&sample, running.is_some_and(Measure::loads_the_link), others)
                    }
                    _ => {}
                }
                None
            })?;

            let Some(stop) = transcript.steps.into_iter().find(|step| !step.passed()) else { break };
            let next = plan.measures.get(self.results.len()).and_then(|name| Measure::named(name));
            if let (Some(measure), Some(failure)) = (next, stop.failure) {
                self.results
                    .push(Benchmark { failure: Some(failure), ..self.blank(measure, Status::Failed, &stop.detail) });
            }
            let hangs = self.results.iter().filter_map(|it| it.failure.as_ref()).filter(|it| it.fault == Fault::Hang);
            if running.is_none() || hangs.count() >= MOST_HANGS {
                self.skip_the_rest(plan, &stop.detail);
            }
        }
        Ok(())
    }

    fn skip_the_rest(&mut self, plan: &Plan, reason: &str) {
        for measure in plan.measures.iter().skip(self.results.len()).filter_map(|name| Measure::named(name)) {
            self.results.push(self.blank(measure, Status::Skipped, reason));
        }
    }

    fn blank(&self, measure: &Measure, status: Status, detail: &str) -> Benchmark {
        Benchmark {
            name: measure.name.to_owned(),
            device: self.load.device,
            device_uuid: self.gpu.uuid.get().cloned(),
            status,
            unit: measure.unit.to_owned(),
            detail: detail.to_owned(),
            ..Benchmark::default()
        }
    }

    fn finish(mut self, run: &mut BenchRun) {
        for result in self.results.iter_mut().filter(|result| result.value.is_some()) {
            result.peak = Measure::named(&result.name).and_then(|measure| (measure.peak)(self.gpu, &self.load));
            result.contended = self.load.in_use.is_some();
        }
        // A wrong result outranks any other failure: it is the one that programs would not notice.
        let failed = self.results.iter().filter_map(|result| Some((&result.name, result.failure.as_ref()?)));
        if let Some((name, failure)) = failed.min_by_key(|(_, failure)| failure.fault != Fault::WrongResult) {
            let step = Step::failed(StepId::Bench, Some(self.load.device), failure.clone());
            run.steps.push(Step { detail: format!("in {name}, {failure}"), ..step });
        }
        run.benchmarks.append(&mut self.results);
        run.load.push(self.load);
    }
}
