use super::{Machine, Remedy};
use crate::report::{Fault, Severity, Step, StepId};

/// What a check says: a finding before its fixes have been tried and it has been ranked.
#[derive(Clone, Debug)]
pub struct Claim {
    pub cause: &'static str,
    pub severity: Severity,
    pub possible: bool,
    pub routine: bool,
    pub accepted: bool,
    /// The steps that it explains could not run for a reason that is no fault.
    pub excuses: bool,
    pub step: Option<StepId>,
    pub device: Option<u32>,
    /// The steps that a trial must turn into a pass.
    pub explains: Vec<(StepId, Option<u32>)>,
    pub evidence: Vec<String>,
    pub remedies: Vec<Remedy>,
}

impl Claim {
    /// Explains an observed failure: an error if ordinary programs meet it, and otherwise a warning.
    pub fn failure(step: &Step) -> Self {
        let is_serious = step.id.is_essential() || step.fault() == Some(Fault::WrongResult);
        let severity = if is_serious { Severity::Error } else { Severity::Warning };
        Self { step: Some(step.id), device: step.device, ..Self::new(severity) }.also(step)
    }

    /// Explains several failures, the lowest first.
    pub fn failures<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Option<Self> {
        let mut steps = steps.into_iter();
        let first = Self::failure(steps.next()?);
        Some(steps.fold(first, Self::also))
    }

    /// A fault under the driver library, in a step that no call tests. It explains every failure above it.
    pub fn beneath(machine: &Machine, step: StepId, evidence: impl Into<String>) -> Self {
        let explains =
            machine.failures().filter(|failed| !failed.id.is_tool()).map(|failed| (failed.id, failed.device)).collect();
        let seen = machine.first_failure().map(describe);
        Self { step: Some(step), explains, ..Self::new(Severity::Error) }.evidence(evidence).evidence_from(seen)
    }

    /// Something installed or set here will fail when it is used.
    pub fn warning(evidence: impl Into<String>) -> Self {
        Self::new(Severity::Warning).evidence(evidence)
    }

    pub fn info(evidence: impl Into<String>) -> Self {
        Self::new(Severity::Info).evidence(evidence)
    }

    /// The platform's stock state.
    pub fn routine(evidence: impl Into<String>) -> Self {
        Self { routine: true, ..Self::info(evidence) }
    }

    fn new(severity: Severity) -> Self {
        Self {
            cause: "",
            severity,
            possible: false,
            routine: false,
            accepted: false,
            excuses: false,
            step: None,
            device: None,
            explains: Vec::new(),
            evidence: Vec::new(),
            remedies: Vec::new(),
        }
    }

    /// Explains this step too.
    pub fn also(mut self, step: &Step) -> Self {
        self.explains.push((step.id, step.device));
        self.device = self.device.filter(|_| self.device == step.device);
        self.evidence(describe(step))
    }

    /// A stock limit stays a note even when a probe reproduces it.
    pub fn only_info(self) -> Self {
        Self { severity: Severity::Info, ..self }
    }

    /// A trial settles a possible cause: it is confirmed if a fix works, and dropped if none does.
    pub fn possible_if(self, possible: bool) -> Self {
        Self { possible, ..self }
    }

    pub fn evidence(mut self, line: impl Into<String>) -> Self {
        self.evidence.push(line.into());
        self
    }

    pub fn evidence_from(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(lines);
        self
    }

    pub fn fix(self, remedy: Remedy) -> Self {
        self.fixes([remedy])
    }

    pub fn fixes(mut self, remedies: impl IntoIterator<Item = Remedy>) -> Self {
        self.remedies.extend(remedies);
        self
    }

    pub fn covers(&self, step: &Step) -> bool {
        self.explains.contains(&(step.id, step.device))
    }
}

fn describe(step: &Step) -> String {
    match (step.id, step.device) {
        (StepId::LibraryUnversioned, _) if step.fault() != Some(Fault::NotFound) => {
            format!("Through the name libcuda.so, {}", step.detail)
        }
        (_, Some(index)) => format!("{}, GPU {index}: {}", step.id.label(), step.detail),
        (_, None) => step.detail.clone(),
    }
}
