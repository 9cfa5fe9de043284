//! The geometry of a chart of one measure on one GPU. Runs are evenly spaced, in their order of arrival.

use crate::report::{Benchmark, units};
use crate::store::Measured;

pub const LEFT: f64 = 46.0;
pub const RIGHT: f64 = 410.0;
pub const TOP: f64 = 26.0;
pub const BOTTOM: f64 = 150.0;

pub struct Chart<'a> {
    pub latest: &'a Benchmark,
    pub points: Vec<Point<'a>>,
    /// The height and the label of each line across.
    pub ticks: Vec<(f64, String)>,
    pub peak: Option<(f64, String)>,
    /// Where the driver or the toolkit changed, and to what.
    pub marks: Vec<(f64, String)>,
}

pub struct Point<'a> {
    pub x: f64,
    pub y: f64,
    pub at: &'a Measured,
    pub figure: &'a Benchmark,
}

impl Chart<'_> {
    /// The figures that count, as the `points` of a polyline.
    pub fn line(&self) -> String {
        self.points
            .iter()
            .filter(|point| !point.figure.contended)
            .map(|point| format!("{},{} ", point.x, point.y))
            .collect()
    }
}

/// `runs` is newest first.
pub fn charts(runs: &[Measured]) -> Vec<Chart<'_>> {
    let mut charts: Vec<Chart> = Vec::new();
    for figure in runs.iter().flat_map(|run| &run.benchmarks).filter(|figure| figure.value.is_some()) {
        if !charts.iter().any(|chart| is_same_series(chart.latest, figure)) {
            charts.push(chart(runs, figure));
        }
    }
    charts
}

fn is_same_series(a: &Benchmark, b: &Benchmark) -> bool {
    a.name == b.name && a.device_uuid == b.device_uuid && (a.device_uuid.is_some() || a.device == b.device)
}

fn chart<'a>(runs: &'a [Measured], latest: &'a Benchmark) -> Chart<'a> {
    let in_run = |at: &'a Measured| {
        at.benchmarks.iter().find_map(|it| Some((at, it, it.value.filter(|_| is_same_series(it, latest))?)))
    };
    let series: Vec<_> = runs.iter().rev().filter_map(in_run).collect();
    // From zero, so that noise looks as small as it is.
    let top = series.iter().map(|(.., value)| *value).chain(latest.peak).fold(f64::MIN_POSITIVE, f64::max);
    let tenth = |value: f64| (value * 10.0).round() / 10.0;
    let height = |value: f64| tenth(BOTTOM - (value / top).clamp(0.0, 1.0) * (BOTTOM - TOP));
    let step = (RIGHT - LEFT) / series.len() as f64;
    let place = |(index, (at, figure, value)): (usize, _)| Point {
        x: tenth(LEFT + step * (index as f64 + 0.5)),
        y: height(value),
        at,
        figure,
    };
    let points: Vec<_> = series.into_iter().enumerate().map(place).collect();

    let mark = |pair: &[Point]| {
        let (before, after) = (pair[0].at, pair[1].at);
        let changes = [("driver", &before.driver, &after.driver), ("toolkit", &before.toolkit, &after.toolkit)];
        let changed = changes
            .into_iter()
            .filter(|(_, then, now)| then != now)
            .filter_map(|(what, _, now)| Some(format!("{what} {}", now.as_ref()?)));
        changed.reduce(|all, next| format!("{all}, {next}")).map(|label| (tenth(pair[0].x.midpoint(pair[1].x)), label))
    };
    Chart {
        latest,
        ticks: [(0.0, "0".to_owned()), (top / 2.0, units::significant(top / 2.0)), (top, units::significant(top))]
            .map(|(value, label)| (height(value), label))
            .into(),
        peak: latest.peak.map(|peak| (height(peak), format!("peak {}", units::significant(peak)))),
        marks: points.windows(2).filter_map(mark).collect(),
        points,
    }
}
