//! The geometry of a chart of one measure on one GPU. Runs are evenly spaced, in their order of arrival.

use crate::report::text::shortened;
use crate::report::{Benchmark, units};
use crate::store::Measured;

pub const LEFT: f64 = 56.0;
pub const RIGHT: f64 = 410.0;
pub const TOP: f64 = 26.0;
pub const BOTTOM: f64 = 150.0;
/// This many characters fit into half the chart.
const LONGEST_LABEL: usize = 24;

pub struct Chart<'a> {
    /// The newest figure that counts, or else the newest.
    pub latest: &'a Benchmark,
    /// What tells its GPU from another that has had the same number.
    pub uuid: Option<String>,
    pub points: Vec<Point<'a>>,
    /// The height and the label of each line across.
    pub ticks: Vec<(f64, String)>,
    pub peak: Option<(f64, String)>,
    pub marks: Vec<Mark>,
    /// The height of the established level, while the newest figure is below it.
    pub level: Option<f64>,
}

/// Where the driver or the toolkit changed, or a slowdown began.
pub struct Mark {
    pub x: f64,
    pub label: String,
    pub is_slowdown: bool,
}

impl Mark {
    /// A label runs towards the wider side.
    pub fn is_on_the_left(&self) -> bool {
        self.x < LEFT.midpoint(RIGHT)
    }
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
    let figures = || runs.iter().flat_map(|run| &run.benchmarks);
    for figure in figures().filter(|it| it.counts()).chain(figures().filter(|it| it.value.is_some())) {
        if !charts.iter().any(|chart| chart.latest.is_same_series(figure)) {
            charts.push(chart(runs, figure));
        }
    }
    charts
}

fn chart<'a>(runs: &'a [Measured], latest: &'a Benchmark) -> Chart<'a> {
    let in_run = |at: &'a Measured| {
        at.benchmarks.iter().find_map(|it| Some((at, it, it.value.filter(|_| it.is_same_series(latest))?)))
    };
    let series: Vec<_> = runs.iter().rev().filter_map(in_run).collect();
    // From zero, so that noise looks as small as it is.
    let top = series
        .iter()
        .map(|(.., value)| *value)
        .chain(latest.peak)
        .chain(latest.baseline)
        .fold(f64::MIN_POSITIVE, f64::max);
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

    let is_namesake = |other: &Benchmark| other.device == latest.device && other.device_uuid != latest.device_uuid;
    let uuid = latest.device_uuid.as_deref().unwrap_or_default();
    Chart {
        latest,
        uuid: runs.iter().flat_map(|run| &run.benchmarks).any(is_namesake).then(|| shortened(uuid, 13)),
        ticks: [(0.0, "0".to_owned()), (top / 2.0, tick(top / 2.0)), (top, tick(top))]
            .map(|(value, label)| (height(value), label))
            .into(),
        peak: latest.peak.map(|peak| (height(peak), format!("peak {}", units::significant(peak)))),
        marks: marks(&points),
        level: latest.slowdown().and(latest.baseline).map(height),
        points,
    }
}

/// The margin has room for six characters.
fn tick(value: f64) -> String {
    let plain = units::significant(value);
    if plain.len() <= 6 { plain } else { format!("{value:.1e}") }
}

fn marks(points: &[Point]) -> Vec<Mark> {
    let (mut marks, mut was_slow) = (Vec::new(), points.first().is_some_and(|it| it.figure.slowdown().is_some()));
    for (before, after) in points.iter().zip(points.iter().skip(1)) {
        let x = (before.x.midpoint(after.x) * 10.0).round() / 10.0;
        let changes =
            [("driver", &before.at.driver, &after.at.driver), ("toolkit", &before.at.toolkit, &after.at.toolkit)];
        for (what, then, now) in changes {
            if let Some(version) = now
                && then != now
            {
                marks.push(Mark {
                    x,
                    label: shortened(&format!("{what} {version}"), LONGEST_LABEL),
                    is_slowdown: false,
                });
            }
        }
        if after.figure.counts() {
            let is_slow = after.figure.slowdown().is_some();
            marks.extend((is_slow && !was_slow).then(|| Mark {
                x,
                label: "slower from here".to_owned(),
                is_slowdown: true,
            }));
            was_slow = is_slow;
        }
    }
    marks
}
