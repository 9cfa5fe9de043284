//! The first half of a run: choosing the target, then probing, reading and measuring.

pub mod clean_environment;
pub mod lookups;
pub mod narrowing;
pub mod origins;

use anyhow::Result;
use jiff::Timestamp;

use crate::causes;
use crate::check::Machine;
use crate::facts::{Collection, libraries};
use crate::gpu::bench::{Conditions, Plan};
use crate::gpu::{self, Probe, Supervisor};
use crate::job_control::JobControl;
use crate::report::{EnvironmentSource, Lossy, StepId};
use crate::request::{BadRequest, Request, Work};
use crate::target::Target;
use crate::terminal;

pub fn choose_target(request: &Request, control: &dyn JobControl, warnings: &mut Vec<String>) -> Target {
    let mut target = request.target.clone();
    if request.environment != EnvironmentSource::FreshShell {
        return target;
    }
    control.progress("Starting a fresh login shell");
    match terminal::environment(&target.environment) {
        Ok(fresh) => (target.environment, target.owner.source) = (fresh, EnvironmentSource::FreshShell),
        Err(error) => warnings.push(format!("cudoctor's own environment was probed instead: {error:#}")),
    }
    target
}

pub fn examine(supervisor: Supervisor, target: &Target, work: &Work) -> Result<Machine> {
    supervisor.control.progress("Probing the driver and reading the machine");
    let (seen_at, collection) = (Timestamp::now(), Collection::start(target));
    let probe = gpu::probe(supervisor)?;
    let (facts, readings) = collection.finish(&probe);
    let mut machine = Machine { facts, readings, steps: probe.steps.clone(), seen_at, ..Machine::default() };
    machine.readings.works_without = clean_environment::works_without(supervisor, &machine)?;
    match work {
        Work::Quick | Work::Framework(_) => {}
        Work::Deep => {
            machine.steps.extend(gpu::deep::probe(supervisor, &probe, &[StepId::ConcurrentManaged, StepId::Ipc])?)
        }
        Work::Bench(plan) => measure(supervisor, &probe, plan, &mut machine)?,
    }
    let claims = causes::claims(&machine);
    origins::find_if_needed(&mut machine, target, claims.iter().filter(|claim| !claim.routine), supervisor.control);
    Ok(machine)
}

fn measure(supervisor: Supervisor, probe: &Probe, plan: &Plan, machine: &mut Machine) -> Result<()> {
    let count = probe.gpus.iter().filter(|gpu| gpu.index.is_some()).count() as u32;
    if let Some(device) = plan.device.filter(|&device| count > 0 && device >= count) {
        return Err(BadRequest(format!("there is no GPU {device}: CUDA sees {count}, numbered from 0")).into());
    }
    let of_toolkits = machine.toolkits().map(|it| it.library_folders.items());
    let of_python = machine.python().map(|it| it.library_folders.items());
    let folders = [of_toolkits.unwrap_or_default(), of_python.unwrap_or_default()].concat();
    let conditions = Conditions {
        overcommits: machine.has_windows_driver(),
        free_ram_bytes: machine.readings.kernel.get().and_then(|kernel| kernel.free_ram_bytes.value()),
        cublas_files: libraries::starting_with(&folders, "libcublas.so.").collect(),
    };
    let run = gpu::bench::run(supervisor, probe, plan, &conditions)?;
    machine.steps.extend(run.steps);
    (machine.benchmarks, machine.readings.load) = (run.benchmarks, run.load);
    Ok(())
}
