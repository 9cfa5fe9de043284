//! Which GPUs a host has, and the last figures of each.

use serde_json::Value;

use super::Look;
use crate::gpu::bench::Measure;
use crate::report::standing::{Card, Check, Ledger};
use crate::report::text::shortened;
use crate::report::{Benchmark, StandingFinding, Status, StepId};

const MOST_CARDS: usize = 64;
const LONGEST_TEXT: usize = 200;
const NO_GPU: &str = "no-nvidia-gpu";

impl Look<'_> {
    fn gpus(&self) -> impl Iterator<Item = &Value> {
        self.report.facts["gpus"].as_array().into_iter().flatten().take(MOST_CARDS)
    }

    /// The id of the GPU that has this number in CUDA.
    pub(super) fn gpu_id(&self, device: u32) -> Option<String> {
        self.gpus().find(|gpu| gpu["index"] == device).map(id_of)
    }

    /// NVML lists every GPU whatever the variables say, but a service or a container may be given only some.
    fn lists_every_gpu(&self) -> bool {
        let is_listed = self.report.steps.iter().any(|step| step.id == StepId::Nvml && step.passed())
            && self.gpus().all(|gpu| gpu["uuid"]["value"].is_string());
        let has_none = self.report.headline().is_some_and(|finding| finding.cause == NO_GPU && !finding.possible);
        self.subject.is_shell() && (is_listed || has_none)
    }

    fn place_in_nvml(&self, id: &str) -> Option<u32> {
        let mut listed = self.report.readings["gpus"].as_array()?.iter().take(MOST_CARDS);
        listed.position(|gpu| gpu["uuid"]["value"] == id).map(|place| place as u32)
    }
}

fn id_of(gpu: &Value) -> String {
    gpu["uuid"]["value"].as_str().map_or_else(|| gpu["index"].to_string(), |uuid| shortened(uuid, LONGEST_TEXT))
}

impl Ledger {
    pub(super) fn update_cards(&mut self, look: &Look) {
        let is_whole = look.lists_every_gpu();
        if is_whole {
            self.cards.retain(|card| look.gpus().any(|gpu| id_of(gpu) == card.id));
        }
        for gpu in look.gpus() {
            let (id, index) = (id_of(gpu), gpu["index"].as_u64());
            let number = look.place_in_nvml(&id).or(index.map(|index| index as u32)).unwrap_or_default();
            if self.cards.len() < MOST_CARDS && self.cards.iter().all(|card| card.id != id) {
                self.cards.push(Card { id: id.clone(), number, ..Card::default() });
            }
            let Some(card) = self.cards.iter_mut().find(|card| card.id == id) else { continue };
            if is_whole {
                card.number = number;
            }
            if let Some(model) = gpu["name"]["value"].as_str() {
                card.model = shortened(model, LONGEST_TEXT);
            }
            for benchmark in look.report.benchmarks.iter().filter(|it| Some(u64::from(it.device)) == index) {
                card.note(benchmark, look.report.created_at.as_second());
            }
        }
        self.cards.sort_by_key(|card| card.number);
    }

    /// A GPU's number changes when one before it is taken out.
    pub(super) fn follow_the_cards(&mut self) {
        for finding in self.findings.iter_mut().filter(|it| matches!(it.clears_with, Check::Measures { .. })) {
            if let Some(card) = self.cards.iter().find(|card| card.id == finding.subject.id) {
                finding.subject = card.subject();
            }
            finding.check_again = command_for(finding);
        }
    }
}

impl Card {
    fn note(&mut self, benchmark: &Benchmark, second: i64) {
        let is_compared = benchmark.counts() && Benchmark::noise_of(&benchmark.name).is_some();
        if let Some(value) = benchmark.value.filter(|&value| is_compared && value > 0.0) {
            self.figures.insert(benchmark.name.clone(), (value, Some(second)));
        } else if benchmark.status == Status::Failed {
            self.figures.remove(&benchmark.name);
        }
    }
}

/// The suite stands for a long list of its measures.
fn command_for(finding: &StandingFinding) -> String {
    let measures = finding.measures().filter_map(|(name, _)| Measure::named(name));
    let (usual, named): (Vec<_>, Vec<_>) = measures.partition(|measure| measure.default);
    let mut words = vec!["cudoctor", "bench"];
    match usual.len() {
        ..=3 => words.extend(usual.iter().map(|measure| measure.name)),
        _ => words.extend((!named.is_empty()).then_some("default")),
    }
    words.extend(named.iter().map(|measure| measure.name));
    words.join(" ")
}
