//! The lines of a program's usage, in the frame that `usage.html` draws.

use crate::report::{Usage, UsageSample};

/// Each line's class and points.
pub fn lines(usage: &Usage) -> [(&'static str, String); 3] {
    let line = |percent: fn(&UsageSample) -> Option<f64>| {
        let point = |sample: &UsageSample| {
            let (x, y) = (sample.seconds / usage.seconds(), percent(sample)?.clamp(0.0, 100.0));
            Some(format!("{:.1},{:.1} ", 44.0 + 370.0 * x, 130.0 - 1.2 * y))
        };
        usage.samples.iter().filter_map(point).collect()
    };
    [
        ("thread", line(|it| Some(it.busiest_thread_percent))),
        ("memory", line(|it| Some(100.0 * it.used_memory_bytes? as f64 / it.total_memory_bytes?.max(1) as f64))),
        ("load", line(|it| it.gpu_percent)),
    ]
}
