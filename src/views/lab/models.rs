//! Each GPU's figures beside those of the same model.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;

use crate::gpu::bench::{MEASURES, Measure};
use crate::report::Benchmark;
use crate::report::units;
use crate::store::{HostState, MeasuredGpu};

/// A host's own page has all of its GPUs, however many.
const MOST_COLUMNS: usize = 16;
/// Cards of one model differ in their clocks and cooling, on top of a measure's own noise.
const BETWEEN_CARDS: f64 = 0.08;

pub struct Model<'a> {
    pub name: &'a str,
    pub count: usize,
    /// The odd ones first.
    pub gpus: Vec<Card<'a>>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy)]
pub struct Card<'a> {
    pub host: &'a HostState,
    pub device: u32,
    figures: &'a [Option<f64>],
    times: &'a [Option<Timestamp>],
}

pub struct Row {
    pub measure: &'static Measure,
    pub median: String,
    pub cells: Vec<Cell>,
}

pub struct Cell {
    pub figure: String,
    /// For an odd one, how much slower it is, in percent.
    pub shortfall: Option<u32>,
    /// When it was taken, if that was not in its GPU's last benchmark.
    pub earlier: Option<Timestamp>,
}

impl Card<'_> {
    /// When its last figure was taken.
    pub fn measured_at(&self) -> Option<Timestamp> {
        self.times.iter().flatten().max().copied()
    }
}

/// With `host`, only its models, and its GPUs first.
pub fn models<'a>(hosts: &[&'a HostState], host: Option<&str>) -> Vec<Model<'a>> {
    let mut by_model = by_model(hosts);
    by_model.retain(|_, gpus| host.is_none_or(|id| gpus.iter().any(|gpu| gpu.host.id == id)));
    by_model.into_iter().map(|(name, gpus)| model(name, gpus, host)).collect()
}

/// The ids of the hosts with a GPU that is slower than its like.
pub(super) fn odd_hosts<'a>(hosts: &[&'a HostState]) -> HashSet<&'a str> {
    let mut odd = HashSet::new();
    for gpus in by_model(hosts).values() {
        let norms = Norm::all(gpus);
        let is_odd = |gpu: &&Card| norms.iter().any(|norm| norm.shortfall(gpu).is_some());
        odd.extend(gpus.iter().filter(is_odd).map(|gpu| gpu.host.id.as_str()));
    }
    odd
}

fn by_model<'a>(hosts: &[&'a HostState]) -> BTreeMap<&'a str, Vec<Card<'a>>> {
    let mut by_model = BTreeMap::<_, Vec<_>>::new();
    for &host in hosts {
        for MeasuredGpu { model, device, figures, times } in host.gpus.iter() {
            by_model.entry(model.as_str()).or_default().push(Card { host, device: *device, figures, times });
        }
    }
    by_model
}

fn model<'a>(name: &'a str, mut gpus: Vec<Card<'a>>, first: Option<&str>) -> Model<'a> {
    let norms = Norm::all(&gpus);
    let count = gpus.len();
    gpus.sort_by_cached_key(|gpu| {
        (Some(gpu.host.id.as_str()) != first, Reverse(norms.iter().filter_map(|norm| norm.shortfall(gpu)).max()))
    });
    gpus.truncate(MOST_COLUMNS.max(gpus.iter().filter(|gpu| Some(gpu.host.id.as_str()) == first).count()));
    let row = |norm: &Norm| {
        let cell = |gpu: &Card| Cell {
            figure: gpu.figures[norm.index].map(units::significant).unwrap_or_default(),
            shortfall: norm.shortfall(gpu),
            earlier: gpu.times[norm.index].filter(|&time| Some(time) != gpu.measured_at()),
        };
        let cells = gpus.iter().map(cell).collect();
        Row { measure: norm.measure, median: units::significant(norm.median), cells }
    };
    Model { name, count, rows: norms.iter().map(row).collect(), gpus }
}

struct Norm {
    /// The measure's place in [`MEASURES`].
    index: usize,
    measure: &'static Measure,
    median: f64,
    /// What each card is held against. Of two, the median would hide half of a loss, so it is the faster.
    usual: f64,
    /// None where no card can be called odd.
    usual_loss: Option<f64>,
}

impl Norm {
    fn all(gpus: &[Card]) -> Vec<Self> {
        (0..MEASURES.len()).filter_map(|index| Self::of(index, gpus)).collect()
    }

    fn of(index: usize, gpus: &[Card]) -> Option<Self> {
        let mut values: Vec<f64> = gpus.iter().filter_map(|gpu| gpu.figures[index]).collect();
        let (measure, count) = (&MEASURES[index], values.len());
        let middle = [count.checked_sub(1)? / 2, count / 2];
        let [low, high] = middle.map(|place| *values.select_nth_unstable_by(place, f64::total_cmp).1);
        let (median, faster) =
            (f64::midpoint(low, high), if Benchmark::loss(measure.unit, low, high) > 0.0 { high } else { low });
        let usual_loss = Benchmark::noise_of(measure.name).map(|noise| noise + BETWEEN_CARDS);
        Some(Self { index, measure, median, usual: if count == 2 { faster } else { median }, usual_loss })
    }

    fn shortfall(&self, gpu: &Card) -> Option<u32> {
        let loss = Benchmark::loss(self.measure.unit, gpu.figures[self.index]?, self.usual);
        (loss > self.usual_loss?).then(|| (loss * 100.0).round() as u32)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::host;
    use super::*;

    fn odd_ones(measure: &str, gpus: &[(&str, f64)]) -> Vec<u32> {
        let card = |model: &str, value| {
            serde_json::from_value(json!({"id": "", "number": 0, "model": model, "figures": {measure: [value, null]}}))
                .unwrap()
        };
        let measured = |&(model, value): &(&str, f64)| HostState {
            gpus: [MeasuredGpu::of(&card(model, value))].into(),
            ..host("box", "ok", &[("GPU", model)])
        };
        let hosts: Vec<_> = gpus.iter().map(measured).collect();
        let models = models(&hosts.iter().collect::<Vec<_>>(), None);
        models.iter().flat_map(|model| &model.rows[0].cells).filter_map(|cell| cell.shortfall).collect()
    }

    #[test]
    fn only_a_clear_loss_against_others_of_the_same_model_is_odd() {
        assert_eq!(odd_ones("copy", &[("A", 100.0), ("A", 101.0), ("A", 60.0), ("B", 10.0)]), [40]);
        assert_eq!(odd_ones("launch-wait", &[("A", 10.0), ("A", 10.0), ("A", 1.0), ("A", 100.0)]), [90]);
        assert!(odd_ones("copy", &[("A", 100.0), ("A", 110.0), ("A", 85.0)]).is_empty());
        assert_eq!(odd_ones("copy", &[("A", 100.0), ("A", 40.0)]), [60]);
        assert!(odd_ones("copy", &[("A", 100.0), ("A", 85.0)]).is_empty());
    }
}
