//! Finds known messages in a log of any size and tidiness. It knows nothing of what they mean.

mod clue;
mod codes;
mod scanner;

pub use clue::Clue;
pub use scanner::{Dictionary, Scanner};

use crate::report::Quote;

pub const LARGEST_LOG: usize = 64 << 20;

/// What a scan found: the first line for each clue.
#[derive(Clone, Debug, Default)]
pub struct Log {
    hits: Vec<(Clue, Hit)>,
}

#[derive(Clone, Debug)]
pub struct Hit {
    pub quote: Quote,
    /// The groups of a pattern, in lower case.
    pub captures: Vec<String>,
}

impl Log {
    pub fn find(&self, clue: Clue) -> Option<&Hit> {
        match clue {
            Clue::Any(clues) => clues.iter().find_map(|clue| self.find(*clue)),
            Clue::Where(clue, holds) => self.find(*clue).filter(|hit| holds(&hit.captures)),
            _ => self.hits.iter().find(|(known, _)| known.is(clue)).map(|(_, hit)| hit),
        }
    }

    /// Adds what was seen outside the log, and so has no line number.
    pub fn note(&mut self, seen: Self) {
        self.hits.extend(
            seen.hits.into_iter().map(|(clue, hit)| (clue, Hit { quote: Quote { line: 0, ..hit.quote }, ..hit })),
        );
    }

    /// The first group of a pattern.
    pub fn capture(&self, clue: Clue) -> Option<&str> {
        self.find(clue)?.captures.first().map(String::as_str)
    }

    /// The first CUDA or NVML error, whether or not a cause is known for it.
    pub fn first_error(&self) -> Option<&Hit> {
        let errors = self.hits.iter().filter(|(clue, _)| matches!(clue, Clue::Cuda(_) | Clue::Nvml(_)));
        errors.map(|(_, hit)| hit).min_by_key(|hit| hit.quote.line)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the log is over the limit of {} MiB; give its end, as `tail -c 50M` does", LARGEST_LOG >> 20)]
    TooLarge,
    #[error("this is a binary file, or UTF-16 without a byte-order mark, and not a log; unpack it or save it as UTF-8")]
    Binary,
}

pub fn scan(dictionary: &Dictionary, bytes: &[u8]) -> Result<Log, Refusal> {
    if bytes.len() > LARGEST_LOG {
        return Err(Refusal::TooLarge);
    }
    // A crash can leave a few NULs in a log, and an old code page a few bytes that are not UTF-8.
    let start = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(8 << 10)]).0;
    let is_noise = |c: &char| c.is_control() && !"\t\n\r\x07\x08\x0c\x1b".contains(*c);
    if start.chars().filter(is_noise).count() * 20 > start.chars().count() {
        return Err(Refusal::Binary);
    }
    let mut scanner = Scanner::new(dictionary);
    scanner.feed(encoding_rs::UTF_8.decode(bytes).0.as_bytes());
    Ok(scanner.finish())
}
