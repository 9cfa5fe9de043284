//! Sets each figure beside its GPU's established level: the best that it has held, whatever the environment.
//!
//! A level never sinks by itself, so neither a slow decline nor a lasting loss becomes the new normal. Each run
//! carries the level that it was judged by, and so the level outlasts the runs that set it.

use anyhow::Result;

use crate::report::Benchmark;
use crate::store::{Filter, Store};

const RUNS_SEARCHED: u32 = 200;
/// A level is the median of this many figures in a row, so that one odd run does not raise it.
const IN_A_ROW: usize = 5;

pub fn attach(store: &Store, host: &str, benchmarks: &mut [Benchmark]) -> Result<()> {
    if benchmarks.is_empty() {
        return Ok(());
    }
    let filter = Filter { host: Some(host.to_owned()), limit: Some(RUNS_SEARCHED), ..Filter::default() };
    let (runs, accepted_levels) = (store.measured(&filter)?.0, store.accepted_levels(host)?);
    let pinned = store.pinned(host)?.map(|run| run.report.benchmarks).unwrap_or_default();
    for now in benchmarks.iter_mut().filter(|it| it.value.is_some() && Benchmark::noise_of(&it.name).is_some()) {
        let accepted = accepted_levels.iter().find_map(|it| Some((it.after_run, like(now, &it.figures)?)));
        if let (None, Some(pinned)) = (accepted, like(now, &pinned)) {
            now.baseline = pinned.value;
            continue;
        }
        let counted = runs.iter().filter(|it| accepted.is_none_or(|(after_run, _)| it.run.seq > after_run));
        let mut earlier: Vec<_> = counted.filter_map(|run| like(now, &run.benchmarks)).cloned().collect();
        earlier.extend(accepted.map(|(_, figure)| Benchmark { baseline: None, ..figure.clone() }));
        now.baseline = level(&now.unit, &earlier);
    }
    Ok(())
}

fn like<'a>(now: &Benchmark, figures: &'a [Benchmark]) -> Option<&'a Benchmark> {
    figures.iter().find(|then| then.counts() && then.is_comparable_with(now) && !then.is_above_peak())
}

fn level(unit: &str, earlier: &[Benchmark]) -> Option<f64> {
    let faster_last = |a: &f64, b: &f64| Benchmark::loss(unit, *b, *a).total_cmp(&0.0);
    let figures: Vec<_> = earlier.iter().filter_map(|then| then.value).collect();
    let median = |row: &[f64]| {
        let mut row = row.to_vec();
        row.sort_by(f64::total_cmp);
        row[if unit == Benchmark::MICROSECONDS { row.len() / 2 } else { (row.len() - 1) / 2 }]
    };
    let held = figures.windows(figures.len().clamp(1, IN_A_ROW)).map(median);
    held.chain(earlier.iter().filter_map(|then| then.baseline)).max_by(faster_last)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn copy(value: f64) -> Benchmark {
        let device_uuid = Some("GPU-1".to_owned());
        Benchmark { name: "copy".into(), device_uuid, value: Some(value), bytes: Some(1000), ..Benchmark::default() }
    }

    #[test]
    fn only_like_is_compared_with_like() {
        let earlier = [
            Benchmark { contended: true, ..copy(1.0) },
            Benchmark { device_uuid: Some("GPU-2".into()), ..copy(2.0) },
            Benchmark { bytes: Some(100), ..copy(3.0) },
            Benchmark { peak: Some(500.0), ..copy(900.0) },
            Benchmark { device: 1, ..copy(450.0) },
        ];
        assert_eq!(like(&copy(400.0), &earlier), earlier.last());
    }

    #[test]
    fn the_first_releases_transfers_still_count_and_its_tensor_figure_does_not() {
        let figure = |name: &str, bytes| Benchmark { name: name.into(), bytes, ..copy(50.0) };
        assert!(figure("h2d-pinned", Some(256 << 20)).is_comparable_with(&figure("h2d-pinned", Some(64 << 20))));
        assert!(!figure("fp16-tensor", None).is_comparable_with(&figure("fp16-tensor", Some(24 << 10))));
    }

    #[test]
    fn one_odd_run_does_not_move_the_level() {
        assert_eq!(level("GB/s", &[450.0, 90.0, 452.0].map(copy)), Some(450.0));
        assert_eq!(level("GB/s", &[450.0, 450.0, 900.0, 450.0, 450.0, 450.0].map(copy)), Some(450.0));
    }

    #[test]
    fn a_level_outlasts_the_figures_that_set_it_and_a_latency_is_best_when_low() {
        let carrying = |value, level| Benchmark { baseline: Some(level), ..copy(value) };
        assert_eq!(level("GB/s", &[carrying(300.0, 450.0)]), Some(450.0));
        assert_eq!(level(Benchmark::MICROSECONDS, &[carrying(30.0, 8.0)]), Some(8.0));
        assert_eq!(level("GB/s", &[]), None);
    }
}
