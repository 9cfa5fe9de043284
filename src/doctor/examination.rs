//! The first half of a run: choosing the environment, then probing, reading and measuring.

use anyhow::Result;

use super::{BadRequest, Request, Work, fresh_shell};
use crate::causes::Machine;
use crate::child::Environment;
use crate::facts::Collection;
use crate::gpu::bench::{Plan, Surroundings};
use crate::gpu::{self, Probe, Supervisor, Watcher};
use crate::os;
use crate::report::{EnvironmentSource, Note, ProbedEnvironment, StepId};

/// What a run has seen before anything is judged.
pub struct Examination {
    pub machine: Machine,
    pub unchecked: Vec<Note>,
}

pub fn choose_environment(
    wanted: EnvironmentSource,
    watcher: &dyn Watcher,
    warnings: &mut Vec<String>,
) -> (Environment, ProbedEnvironment) {
    let own = Environment::of_this_process();
    let user = os::user_name();
    let sudo_user = own.get("SUDO_USER").filter(|owner| os::is_root() && *owner != user);
    let probed = |source| ProbedEnvironment { user, source, sudo_user };
    if wanted == EnvironmentSource::FreshShell {
        watcher.progress("Starting a fresh login shell");
        match fresh_shell::environment(&own) {
            Ok(fresh) => return (fresh, probed(wanted)),
            Err(error) => warnings.push(format!("cudoctor's own environment was probed instead: {error:#}")),
        }
    }
    (own, probed(EnvironmentSource::Caller))
}

pub fn examine(supervisor: Supervisor, request: &Request) -> Result<Examination> {
    supervisor.watcher.progress("Probing the driver and reading the machine");
    let collection = Collection::start(supervisor.environment, request.python.as_deref());
    let probe = gpu::probe(supervisor)?;
    let mut unchecked = Vec::new();
    let (facts, readings) = collection.finish(&probe, &mut unchecked);
    let mut machine = Machine { facts, readings, steps: probe.steps.clone(), ..Machine::default() };
    match &request.work {
        Work::Quick => {}
        Work::Deep => {
            machine.steps.extend(gpu::deep::probe(supervisor, &probe, &[StepId::ConcurrentManaged, StepId::Ipc])?)
        }
        Work::Bench(plan) => measure(supervisor, &probe, plan, &mut machine)?,
    }
    Ok(Examination { machine, unchecked })
}

fn measure(supervisor: Supervisor, probe: &Probe, plan: &Plan, machine: &mut Machine) -> Result<()> {
    let count = probe.gpus.iter().filter(|gpu| gpu.index.is_some()).count() as u32;
    if let Some(device) = plan.device.filter(|&device| count > 0 && device >= count) {
        return Err(BadRequest(format!("there is no GPU {device}: CUDA sees {count}, numbered from 0")).into());
    }
    let libraries = machine
        .toolkits()
        .into_iter()
        .flat_map(|it| &it.libraries)
        .chain(machine.python().into_iter().flat_map(|it| &it.libraries));
    let cublas = libraries.filter(|file| file.name.starts_with("libcublas.so."));
    let surroundings = Surroundings {
        overcommits: machine.has_windows_driver(),
        free_ram_bytes: machine.readings.kernel.as_ref().and_then(|kernel| kernel.free_ram_bytes.value()),
        cublas_files: cublas.map(|file| format!("{}/{}", file.folder, file.name)).collect(),
    };
    let run = gpu::bench::run(supervisor, probe, plan, &surroundings)?;
    machine.steps.extend(run.steps);
    (machine.benchmarks, machine.readings.load) = (run.benchmarks, run.load);
    Ok(())
}
