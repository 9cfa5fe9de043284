use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A version as it was written, compared by its leading numbers: 570.124 is above 570.26.
///
/// It also compares with an array, as in `version >= [2, 11]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Version {
    text: String,
    numbers: Vec<u64>,
}

impl Version {
    pub fn new(text: &str) -> Self {
        let numeric = text.trim().split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
        Self { text: text.to_owned(), numbers: numeric.split('.').map_while(|field| field.parse().ok()).collect() }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Empty for a text that does not start with a number.
    pub fn numbers(&self) -> &[u64] {
        &self.numbers
    }

    pub fn major(&self) -> u64 {
        self.numbers.first().copied().unwrap_or_default()
    }
}

impl From<String> for Version {
    fn from(text: String) -> Self {
        Self::new(&text)
    }
}

impl From<&str> for Version {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.text
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.numbers == other.numbers
    }
}

impl Eq for Version {}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.numbers.cmp(&other.numbers)
    }
}

impl<const N: usize> PartialEq<[u64; N]> for Version {
    fn eq(&self, other: &[u64; N]) -> bool {
        self.numbers == other
    }
}

impl<const N: usize> PartialOrd<[u64; N]> for Version {
    fn partial_cmp(&self, other: &[u64; N]) -> Option<Ordering> {
        self.numbers().partial_cmp(other)
    }
}

#[cfg(test)]
mod tests {
    use super::Version;
    use crate::testing::damage::assert_sturdy;

    #[test]
    fn versions_compare_by_number() {
        assert!(Version::new("570.124") > Version::new("570.26"));
        assert!(Version::new("2.11.0+cpu") >= [2, 11] && Version::new("2.9.1") < [2, 11]);
        assert_eq!(Version::new("5.10.16.3-microsoft-standard-WSL2"), [5, 10, 16, 3]);
        assert!(Version::new("rolling").numbers().is_empty());
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy("12.4.131-rc1", |text| Version::new(text).major());
    }
}
