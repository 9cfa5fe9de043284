//! Sequences of runs on a simulated host. The oracle knows the true faults, and what each run has looked at.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::report::standing::Ledger;
use crate::report::testing::report;
use crate::report::{Report, SubjectKind};

const MEASURES: [&str; 3] = ["copy", "triad", "burn"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    /// In a measure, on a GPU.
    Miscomputes(usize, u32),
    Slow(usize, u32),
    /// The probe's own kernel is wrong on this GPU.
    BadKernel(u32),
    Program(u32),
    Service(u32),
    /// Only a deep probe runs the compiler.
    Compiler,
}

#[derive(Clone, Debug)]
enum Event {
    Toggle(Fault),
    /// With whether the GPUs are busy, and the one GPU that CUDA is allowed to see.
    Probe {
        is_deep: bool,
        is_busy: bool,
        only: Option<u32>,
    },
    Bench {
        measures: BTreeSet<usize>,
        is_contended: bool,
        only: Option<u32>,
    },
    Run(u32),
    ProbeService(u32),
    TakeOut(u32),
    DeleteProgram(u32),
    AcceptCompiler,
}

fn any_event() -> impl Strategy<Value = Event> {
    let fault = prop_oneof![
        (0..3usize, 0..2u32).prop_map(|(measure, gpu)| Fault::Miscomputes(measure, gpu)),
        (0..3usize, 0..2u32).prop_map(|(measure, gpu)| Fault::Slow(measure, gpu)),
        (0..2u32).prop_map(Fault::BadKernel),
        (0..2u32).prop_map(Fault::Program),
        (0..2u32).prop_map(Fault::Service),
        Just(Fault::Compiler),
    ];
    let (only, seldom) = (|| prop::option::weighted(0.3, 0..2u32), || prop::bool::weighted(0.25));
    prop_oneof![
        14 => fault.prop_map(Event::Toggle),
        8 => (seldom(), seldom(), only()).prop_map(|(is_deep, is_busy, only)| Event::Probe { is_deep, is_busy, only }),
        10 => (prop::collection::btree_set(0..3usize, 1..3), seldom(), only())
            .prop_map(|(measures, is_contended, only)| Event::Bench { measures, is_contended, only }),
        4 => (0..2u32).prop_map(Event::Run),
        4 => (0..2u32).prop_map(Event::ProbeService),
        1 => prop_oneof![Just(Event::TakeOut(0)), (0..2u32).prop_map(Event::DeleteProgram), Just(Event::AcceptCompiler)],
    ]
}

#[derive(Default)]
struct Host {
    faults: BTreeSet<Fault>,
    taken_out: Option<u32>,
    deleted: BTreeSet<u32>,
    accepts_compiler: bool,
    /// What must stand.
    expected: BTreeSet<Fault>,
    /// Of the run that is being made.
    steps: Vec<Value>,
    findings: Vec<Value>,
}

impl Host {
    /// A check has looked at this very fault. Returns whether it is there.
    fn look_at(&mut self, fault: Fault) -> bool {
        let is_there = self.faults.contains(&fault);
        if is_there {
            self.expected.insert(fault)
        } else {
            self.expected.remove(&fault)
        };
        is_there
    }

    fn step(&mut self, id: &str, device: Option<usize>, failure: Option<(&str, &str)>) {
        let (status, detail) = (if failure.is_some() { "failed" } else { "passed" }, format!("{id} on {device:?}"));
        self.steps.push(json!({"id": id, "device": device, "status": status, "detail": detail}));
        self.findings.extend(failure.map(|(cause, severity)| {
            json!({"cause": cause, "severity": severity, "step": id, "device": device, "evidence": [detail], "accepted": severity == "info"})
        }));
    }

    fn cards(&self) -> Vec<u32> {
        (0..2).filter(|&gpu| Some(gpu) != self.taken_out).collect()
    }

    /// CUDA numbers from 0 whichever GPUs it sees. Returns those on which a kernel was verified, with their numbers.
    fn probe_shell(&mut self, visible: &[u32], is_busy: bool) -> Vec<(usize, u32)> {
        let taken_out = self.taken_out;
        self.expected.retain(|fault| !matches!(fault, Fault::Miscomputes(_, gpu) | Fault::Slow(_, gpu) | Fault::BadKernel(gpu) if Some(*gpu) == taken_out));
        self.step("init", None, None);
        let mut verified = Vec::new();
        for (device, &gpu) in visible.iter().enumerate().filter(|_| !is_busy) {
            let is_bad = self.look_at(Fault::BadKernel(gpu));
            self.step("kernel", Some(device), is_bad.then_some(("wrong-results", "error")));
            verified.extend((!is_bad).then_some((device, gpu)));
        }
        verified
    }

    fn measure(&mut self, measure: usize, (device, gpu): (usize, u32), is_contended: bool) -> Value {
        let (wrong, slow) = (Fault::Miscomputes(measure, gpu), Fault::Slow(measure, gpu));
        let mut figure =
            json!({"name": MEASURES[measure], "device": device, "unit": "GB/s", "status": "failed", "value": null});
        if self.faults.contains(&wrong) {
            self.look_at(wrong);
            self.step("bench", Some(device), Some(("wrong-results", "error")));
            return figure;
        }
        let is_slow = !is_contended && (self.look_at(wrong) || self.look_at(slow));
        self.findings.extend(is_slow.then(|| json!({"cause": "slower-than-before", "severity": "warning"})));
        (figure["status"], figure["baseline"]) = ("passed".into(), 100.into());
        (figure["value"], figure["contended"]) = (if is_slow { 50 } else { 100 }.into(), is_contended.into());
        figure
    }

    fn meet(&mut self, event: &Event, id: usize) -> Option<Report> {
        let mut run = json!({"id": id.to_string(), "environment": {"user": "ann"}});
        let mut visible = self.cards();
        if let Event::Probe { only: Some(only), .. } | Event::Bench { only: Some(only), .. } = event {
            visible.retain(|gpu| gpu == only);
        }
        match *event {
            Event::Toggle(fault) => {
                return (self.faults.remove(&fault) || self.faults.insert(fault)).then_some(None)?;
            }
            Event::TakeOut(gpu) => return self.taken_out.replace(gpu).and(None),
            Event::DeleteProgram(program) => return self.deleted.insert(program).then_some(None)?,
            Event::AcceptCompiler => return std::mem::replace(&mut self.accepts_compiler, true).then_some(None)?,
            Event::Probe { is_deep, is_busy, .. } => {
                if !self.probe_shell(&visible, is_busy).is_empty() && is_deep {
                    let severity = if self.accepts_compiler { "info" } else { "warning" };
                    let fails = self.look_at(Fault::Compiler);
                    self.step("nvcc-build", None, fails.then_some(("host-gcc-too-new", severity)));
                    self.expected.retain(|fault| *fault != Fault::Compiler || severity != "info");
                    run["kind"] = "deep".into();
                }
            }
            Event::Bench { ref measures, is_contended, .. } => {
                let gpus = self.probe_shell(&visible, false);
                let pairs = gpus.iter().flat_map(|gpu| measures.iter().map(move |measure| (*measure, *gpu)));
                run["benchmarks"] = pairs.map(|(measure, gpu)| self.measure(measure, gpu, is_contended)).collect();
                run["kind"] = "bench".into();
            }
            Event::Run(program) => {
                self.deleted.remove(&program);
                let fails = self.look_at(Fault::Program(program));
                self.step("kernel", Some(0), None);
                self.findings.extend(fails.then(|| json!({"cause": "out-of-memory", "severity": "error"})));
                run["environment"]["source"] = "program".into();
                run["program"] = json!({"command": "train.py", "file": format!("/{program}"), "start": {}, "on_gpu": true, "has_failed": fails});
            }
            Event::ProbeService(service) => {
                let fails = self.look_at(Fault::Service(service));
                self.step("init", None, fails.then_some(("cuda-visible-devices-hides-gpu", "error")));
                run["environment"] = json!({"source": "service", "name": service.to_string()});
            }
        }
        self.step("nvml", None, None);
        self.expected.retain(|fault| !matches!(fault, Fault::Program(program) if self.deleted.contains(program)));
        let gpu =
            |gpu: &u32| json!({"index": visible.iter().position(|it| it == gpu), "uuid": {"value": gpu.to_string()}});
        run["facts"] = json!({"gpus": Vec::from_iter(self.cards().iter().map(gpu))});
        run["gone"] = self.deleted.iter().map(|program| format!("/{program}")).collect();
        (run["steps"], run["findings"]) = (self.steps.split_off(0).into(), self.findings.split_off(0).into());
        Some(report(run))
    }
}

fn faults_in(ledger: &Ledger) -> BTreeSet<Fault> {
    let mut faults = BTreeSet::new();
    for finding in ledger.findings.iter().filter(|finding| !finding.accepted) {
        let number = |text: &str| text.trim_start_matches('/').parse().unwrap();
        match (finding.subject.kind, finding.gpu()) {
            (SubjectKind::Gpu, Some(gpu)) => {
                let fault = if finding.cause == "wrong-results" { Fault::Miscomputes } else { Fault::Slow };
                let place = |name: &str| MEASURES.iter().position(|it| *it == name).unwrap();
                faults.extend(finding.measures().map(|(name, _)| fault(place(name), number(gpu))));
            }
            (SubjectKind::Program, _) => _ = faults.insert(Fault::Program(number(&finding.subject.id))),
            (SubjectKind::Service, _) => _ = faults.insert(Fault::Service(number(&finding.subject.id))),
            (_, gpu) => _ = faults.insert(gpu.map_or(Fault::Compiler, |gpu| Fault::BadKernel(number(gpu)))),
        }
    }
    faults
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(25), failure_persistence: None, ..ProptestConfig::with_cases(400) })]

    #[test]
    fn a_finding_goes_when_its_check_passes_it_is_accepted_or_its_subject_is_gone_and_only_then(
        events in prop::collection::vec(any_event(), 1..80)
    ) {
        let (mut host, mut ledger) = (Host::default(), Ledger::default());
        for (id, event) in events.iter().enumerate() {
            let Some(run) = host.meet(event, id) else { continue };
            ledger.take_in(&run);
            // As after a restart.
            ledger = serde_json::from_str(&serde_json::to_string(&ledger).unwrap()).unwrap();
            prop_assert_eq!(&faults_in(&ledger), &host.expected, "after event {}", id);
        }
    }
}
