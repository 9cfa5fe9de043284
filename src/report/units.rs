//! Numbers as people read them.

use std::time::Duration;

pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;

pub fn bytes(count: u64) -> String {
    if count >= GIB { format!("{:.1} GiB", count as f64 / GIB as f64) } else { format!("{} MiB", count / MIB) }
}

/// At least three significant digits.
pub fn significant(value: f64) -> String {
    let decimals = match value.abs() {
        100.0.. => 0,
        10.0.. => 1,
        1.0.. => 2,
        0.0 | 0.1.. => 3,
        small => (2.0 - small.log10().floor()).min(9.0) as usize,
    };
    format!("{value:.decimals$}")
}

/// Milliseconds, rounded to a hundredth to keep reports short.
pub fn milliseconds(duration: Duration) -> f64 {
    (duration.as_secs_f64() * 1e5).round() / 100.0
}

pub fn duration(milliseconds: f64) -> String {
    match milliseconds {
        1000.0.. => format!("{:.1} s", milliseconds / 1000.0),
        1.0.. => format!("{milliseconds:.0} ms"),
        _ => "<1 ms".to_owned(),
    }
}

/// The driver's 1000 × major + 10 × minor as `major.minor`.
pub fn cuda_version(encoded: i32) -> String {
    format!("{}.{}", encoded / 1000, encoded % 1000 / 10)
}

/// The leading numbers of a version, to compare field by field: 570.124 is above 570.26.
pub fn version_fields(version: &str) -> Vec<u64> {
    let numeric = version.trim().split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
    numeric.split('.').map_while(|field| field.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mangling::assert_sturdy;

    #[test]
    fn versions_compare_by_field() {
        assert!(version_fields("570.124") > version_fields("570.26"));
        assert_eq!(version_fields("5.10.16.3-microsoft-standard-WSL2"), [5, 10, 16, 3]);
        assert!(version_fields("rolling").is_empty());
    }

    #[test]
    fn figures_keep_three_digits() {
        assert_eq!([4212.4, 65.61, 4.712, 0.0312].map(significant), ["4212", "65.6", "4.71", "0.0312"]);
        assert_eq!(cuda_version(12090), "12.9");
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy("12.4.131-rc1", super::version_fields);
    }
}
