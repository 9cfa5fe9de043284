//! The geometry of a chart of one measure on one GPU. Runs are evenly spaced, in their order of arrival.

use crate::report::standing::Ledger;
use crate::report::text::shortened;
use crate::report::{Benchmark, StandingFinding, units};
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
    /// What stands until this measure passes on this GPU.
    pub standing: Vec<&'a StandingFinding>,
    /// Its GPU has been taken out.
    pub is_gone: bool,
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

/// `runs` is newest first, and so are the `older` ones, which only say how the first point came about.
pub fn charts<'a>(runs: &'a [Measured], older: &'a [Measured], ledger: &'a Ledger) -> Vec<Chart<'a>> {
    let mut charts: Vec<Chart> = Vec::new();
    let figures = || runs.iter().flat_map(|run| &run.benchmarks);
    for figure in figures().filter(|it| it.counts()).chain(figures().filter(|it| it.value.is_some())) {
        if !charts.iter().any(|chart| chart.latest.is_same_series(figure)) {
            charts.push(chart(runs, older, figure, ledger));
        }
    }
    charts.sort_by_key(|chart| chart.is_gone);
    charts
}

fn chart<'a>(runs: &'a [Measured], older: &'a [Measured], latest: &'a Benchmark, ledger: &'a Ledger) -> Chart<'a> {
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
    let concerns_it = |it: &&StandingFinding| {
        !it.accepted && it.subject.id == uuid && it.measures().any(|(name, _)| *name == latest.name)
    };
    let before = older.iter().rev().filter_map(in_run).map(|(at, figure, _)| Point { x: LEFT, y: BOTTOM, at, figure });
    Chart {
        latest,
        standing: ledger.findings.iter().filter(concerns_it).collect(),
        is_gone: !uuid.is_empty() && ledger.cards.iter().all(|card| card.id != uuid),
        uuid: runs.iter().flat_map(|run| &run.benchmarks).any(is_namesake).then(|| shortened(uuid, 13)),
        ticks: [(0.0, "0".to_owned()), (top / 2.0, tick(top / 2.0)), (top, tick(top))]
            .map(|(value, label)| (height(value), label))
            .into(),
        peak: latest.peak.map(|peak| (height(peak), format!("peak {}", units::significant(peak)))),
        marks: marks(&Vec::from_iter(before), &points),
        level: latest.slowdown().and(latest.baseline).map(height),
        points,
    }
}

/// The margin has room for six characters.
fn tick(value: f64) -> String {
    let plain = units::significant(value);
    if plain.len() <= 6 { plain } else { format!("{value:.1e}") }
}

fn marks(before: &[Point], points: &[Point]) -> Vec<Mark> {
    // A version that could not be read is no change, so each is the last that is known.
    let (mut marks, mut versions, mut was_slow, mut last_x) = (Vec::new(), [None, None], None, LEFT);
    for (index, Point { x, at, figure, .. }) in before.iter().chain(points).enumerate() {
        let mut mark = |label: &str, is_slowdown| {
            let (x, label) = ((last_x.midpoint(*x) * 10.0).round() / 10.0, shortened(label, LONGEST_LABEL));
            marks.extend((index >= before.len()).then_some(Mark { x, label, is_slowdown }));
        };
        for (then, (what, now)) in versions.iter_mut().zip([("driver", &at.driver), ("toolkit", &at.toolkit)]) {
            if let Some(version) = now
                && then.replace(version).is_some_and(|then| then != version)
            {
                mark(&format!("{what} {version}"), false);
            }
        }
        let is_slow = figure.slowdown().is_some();
        if figure.counts() && was_slow.replace(is_slow) == Some(false) && is_slow {
            mark("slower from here", true);
        }
        last_x = *x;
    }
    marks
}
