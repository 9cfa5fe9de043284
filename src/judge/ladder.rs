//! The whole ladder for a report: the steps that the workers ran, the ones beneath them that only a
//! cause can fail, and the ones that were never reached.

use crate::check::{Claim, Machine};
use crate::facts::platform::Kind;
use crate::report::{Fault, Skip, Status, Step, StepId};

/// The step at which a climb ended.
#[derive(Clone, Copy)]
enum Stop {
    Failed(StepId),
    Skipped,
}

pub fn assemble(machine: &Machine, claims: &[Claim]) -> Vec<Step> {
    let mut steps = foundations(machine, claims);
    let broken_foundation = steps.iter().find(|step| step.status == Status::Failed).map(|step| step.id);
    let ladder = Ladder { machine, claims, has_broken_foundation: broken_foundation.is_some() };

    let mut stop = broken_foundation.map(Stop::Failed);
    for id in [StepId::Library, StepId::Init] {
        steps.push(ladder.climb(id, None, &mut stop));
    }
    for device in devices(machine) {
        let mut stop = stop;
        for id in StepId::PER_GPU {
            steps.push(ladder.climb(id, device, &mut stop));
        }
    }
    let driver_started = machine.passed(StepId::Init);
    for step in machine.steps.iter().filter(|step| !step.id.is_essential()) {
        steps.push(ladder.present(step, !driver_started && !step.id.is_tool()));
    }
    steps
}

struct Ladder<'a> {
    machine: &'a Machine,
    claims: &'a [Claim],
    has_broken_foundation: bool,
}

impl Ladder<'_> {
    fn climb(&self, id: StepId, device: Option<u32>, stop: &mut Option<Stop>) -> Step {
        let ran = self.machine.steps.iter().find(|step| (step.id, step.device) == (id, device));
        let step = match (ran, *stop) {
            (Some(step), _) => self.present(step, self.has_broken_foundation && id <= StepId::Init),
            (None, Some(Stop::Failed(below))) => Step::blocked(id, device, below),
            (None, _) => Step::new(id, device, Status::Skipped, Skip::NotReached.detail()),
        };
        if stop.is_none() && ends_the_climb(&step) {
            *stop = Some(if step.status == Status::Skipped { Stop::Skipped } else { Stop::Failed(id) });
        }
        step
    }

    /// A failure that follows from a lower one is blocked, and one that is no fault is skipped.
    fn present(&self, step: &Step, follows_from_below: bool) -> Step {
        let mut shown = step.clone();
        if step.status != Status::Failed {
            return shown;
        }
        if follows_from_below {
            shown.status = Status::Blocked;
        } else if self.claims.iter().any(|claim| claim.excuses && claim.covers(step)) {
            shown.status = Status::Skipped;
        } else if !step.id.is_essential() && step.fault() == Some(Fault::NotFound) {
            (shown.status, shown.detail) = (Status::Skipped, Skip::OptionalAndMissing.detail().to_owned());
        }
        shown
    }
}

/// The worker goes on after a refusal of pinned memory, if it is still alive.
fn ends_the_climb(step: &Step) -> bool {
    let has_died = matches!(step.fault(), Some(Fault::Hang | Fault::Crash));
    has_died || (!step.passed() && step.id != StepId::Pinned)
}

/// CUDA's GPUs, or one without a number if it sees none.
fn devices(machine: &Machine) -> Vec<Option<u32>> {
    let numbered: Vec<_> = machine.facts.gpus.iter().map(|gpu| gpu.index).filter(Option::is_some).collect();
    if numbered.is_empty() { vec![None] } else { numbered }
}

/// The steps under the driver library. No call tests them, so only a confirmed cause fails one.
fn foundations(machine: &Machine, claims: &[Claim]) -> Vec<Step> {
    let platform = machine.platform();
    let mut steps = vec![Step::new(StepId::Platform, None, Status::Passed, platform.describe())];
    if platform.kind != Kind::Linux && !platform.container {
        steps.push(windows_driver(machine));
    }
    if !machine.on_windows() {
        steps.push(device(machine));
    }

    let mut broken = None;
    for step in &mut steps {
        if let Some(below) = broken {
            *step = Step::blocked(step.id, None, below);
        } else if let Some(claim) =
            claims.iter().find(|claim| claim.step == Some(step.id) && claim.is_confirmed_error())
        {
            *step = Step::new(step.id, None, Status::Failed, claim.evidence.first().cloned().unwrap_or_default());
            broken = Some(step.id);
        }
    }
    steps
}

fn windows_driver(machine: &Machine) -> Step {
    let listed = machine.windows().and_then(|windows| Ok(windows.gpus()?)).unwrap_or_default();
    let (status, detail) = match listed.first() {
        Some(gpu) => {
            (Status::Passed, format!("{}, version {}", gpu.name, gpu.driver_version.as_deref().unwrap_or("unknown")))
        }
        None if machine.passed(StepId::Init) => (Status::Passed, "CUDA reaches it".to_owned()),
        None => (Status::Skipped, "Windows could not be asked".to_owned()),
    };
    Step::new(StepId::WindowsDriver, None, status, detail)
}

fn device(machine: &Machine) -> Step {
    let platform = machine.platform();
    let paths = platform.device_nodes.iter().map(|node| node.path.as_str());
    let nodes: Vec<_> = paths.filter(|path| !["/dev/nvidiactl", "/dev/nvidia-uvm"].contains(path)).collect();
    let (status, detail) = match platform.pci_gpus.list("the PCI bus").unwrap_or_default() {
        _ if !nodes.is_empty() => (Status::Passed, nodes.join(", ")),
        [gpu, ..] => (Status::Passed, format!("PCI {}", gpu.address)),
        [] if !machine.facts.gpus.is_empty() => (Status::Passed, "the driver sees one".to_owned()),
        [] => (Status::Skipped, "no device file or PCI device was seen".to_owned()),
    };
    Step::new(StepId::Device, None, status, detail)
}
