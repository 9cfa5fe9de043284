//! The property that every parser is tested for: it reads a sample, and no damage to that sample makes it panic.

use std::fmt::Debug;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

const SPLINTERS: [&[u8]; 24] = [
    b"",
    b"\0",
    b"\r",
    b"\n",
    b"\\\n",
    b"\t",
    b" ",
    b"\"",
    b"'",
    b"\\",
    b"=",
    b":",
    b".",
    b",",
    b"-",
    b"[",
    b"]",
    b"${",
    b"\xff\xfe",
    b"\xef\xbb\xbf",
    "İ".as_bytes(),
    "：".as_bytes(),
    b"18446744073709551615",
    b"99999999999999999999999",
];

/// The same cases in every run, so that a failure is never a matter of luck.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7373), failure_persistence: None, ..Config::default() }
}

pub fn assert_sturdy_on_bytes<T: Debug>(sample: &[u8], parse: impl Fn(&[u8]) -> T) {
    assert_ne!(format!("{:?}", parse(sample)), format!("{:?}", parse(b"")), "nothing was read from the sample");
    let splinter =
        prop_oneof![select(&SPLINTERS[..]).prop_map(<[u8]>::to_vec), prop::collection::vec(any::<u8>(), 1..9)];
    let edit = (any::<Index>(), prop_oneof![4 => 0..4usize, 1 => 0..400usize], splinter);
    let outcome =
        TestRunner::new(Config { cases: 1000, ..seeded() }).run(&prop::collection::vec(edit, 1..5), |edits| {
            let mut bytes = sample.to_vec();
            for (place, length, splinter) in edits {
                let start = place.index(bytes.len() + 1);
                bytes.splice(start..bytes.len().min(start + length), splinter);
            }
            parse(&bytes);
            Ok(())
        });
    outcome.unwrap();
}

/// For text, Windows' line endings must also change nothing.
pub fn assert_sturdy<T: Debug>(sample: &str, parse: impl Fn(&str) -> T) {
    assert_eq!(format!("{:?}", parse(&sample.replace('\n', "\r\n"))), format!("{:?}", parse(sample)));
    assert_sturdy_on_bytes(sample.as_bytes(), |bytes| parse(&String::from_utf8_lossy(bytes)));
}
