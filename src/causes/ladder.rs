//! The whole ladder for a report: the steps that the workers ran, the ones beneath them that only a
//! cause can fail, and the ones that were never reached.

use super::{Claim, Machine};
use crate::facts::platform::Kind;
use crate::report::{Fault, Severity, Status, Step, StepId};

pub fn assemble(machine: &Machine, claims: &[Claim]) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut root = None;
    for (id, seen) in foundations(machine) {
        let fault = claims.iter().find(|it| it.step == Some(id) && it.severity == Severity::Error && !it.possible);
        steps.push(match (root, fault, seen) {
            (Some(below), ..) => Step::blocked(id, None, below),
            (None, Some(claim), _) => {
                root = Some(id);
                Step::new(id, None, Status::Failed, claim.evidence.first().cloned().unwrap_or_default())
            }
            (None, None, Ok(detail)) => Step::new(id, None, Status::Passed, detail),
            (None, None, Err(reason)) => Step::new(id, None, Status::Skipped, reason),
        });
    }

    let ran = |id, device| machine.steps.iter().find(|step| (step.id, step.device) == (id, device));
    let shown = |step: &Step, below: Option<StepId>| present(step, below, claims);
    let mut stop = root.map(|id| (Status::Blocked, id));
    let climb = |id, device, stop: &mut Option<(Status, StepId)>| {
        let step = match (ran(id, device), *stop) {
            (Some(step), _) => shown(step, root.filter(|_| id <= StepId::Init)),
            (None, Some((Status::Blocked, below))) => Step::blocked(id, device, below),
            (None, _) => Step::new(id, device, Status::Skipped, "not reached"),
        };
        if !step.passed() && step.id != StepId::Pinned
            || step.fault() == Some(Fault::Hang)
            || step.fault() == Some(Fault::Crash)
        {
            stop.get_or_insert((if step.status == Status::Skipped { Status::Skipped } else { Status::Blocked }, id));
        }
        step
    };
    steps.extend([StepId::Library, StepId::Init].map(|id| climb(id, None, &mut stop)));
    let start_failure = stop.filter(|_| !machine.passed(StepId::Init)).map(|(_, id)| id);

    let mut devices: Vec<_> = machine.facts.gpus.iter().map(|gpu| gpu.index).filter(Option::is_some).collect();
    if devices.is_empty() {
        devices.push(None);
    }
    for device in devices {
        let mut stop = stop;
        steps.extend(StepId::PER_GPU.map(|id| climb(id, device, &mut stop)));
    }
    let side_steps = machine.steps.iter().filter(|step| !step.id.is_essential());
    steps.extend(side_steps.map(|step| shown(step, start_failure.filter(|_| !step.id.is_tool()))));
    steps
}

/// What each step under the driver library shows when no cause fails it.
fn foundations(machine: &Machine) -> Vec<(StepId, Result<String, String>)> {
    let platform = machine.platform();
    let mut steps = vec![(StepId::Platform, Ok(platform.describe()))];
    if platform.kind != Kind::Linux && !platform.container {
        let listed = machine.windows().and_then(|windows| windows.gpus().first());
        steps.push((
            StepId::WindowsDriver,
            match listed {
                Some(gpu) => {
                    Ok(format!("{}, version {}", gpu.name, gpu.driver_version.as_deref().unwrap_or("unknown")))
                }
                None if machine.passed(StepId::Init) => Ok("CUDA reaches it".to_owned()),
                None => Err("Windows could not be asked".to_owned()),
            },
        ));
    }
    if machine.on_windows() {
        return steps;
    }
    let node = platform.device_nodes.iter().map(|node| node.path.as_str());
    let nodes: Vec<_> = node.filter(|path| !["/dev/nvidiactl", "/dev/nvidia-uvm"].contains(path)).collect();
    steps.push((
        StepId::Device,
        match platform.pci_gpus.items() {
            _ if !nodes.is_empty() => Ok(nodes.join(", ")),
            [gpu, ..] => Ok(format!("PCI {}", gpu.address)),
            [] if !machine.facts.gpus.is_empty() => Ok("the driver sees one".to_owned()),
            [] => Err("no device file or PCI device was seen".to_owned()),
        },
    ));
    steps
}

/// A failure that follows from a lower one is blocked, and one that is no fault is skipped.
fn present(step: &Step, below: Option<StepId>, claims: &[Claim]) -> Step {
    let as_status = |status, detail: &str| Step { status, detail: detail.to_owned(), ..step.clone() };
    match below {
        _ if step.status != Status::Failed => step.clone(),
        Some(_) => as_status(Status::Blocked, &step.detail),
        None if claims.iter().any(|claim| claim.excuses && claim.covers(step)) => {
            as_status(Status::Skipped, &step.detail)
        }
        None if !step.id.is_essential() && step.fault() == Some(Fault::NotFound) => Step {
            failure: None,
            ..as_status(Status::Skipped, "not on the loader's path; most programs do without it")
        },
        None => step.clone(),
    }
}
