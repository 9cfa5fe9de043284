//! One pass over a log, in constant memory.
//!
//! An automaton is fed only the letters and digits, and keeps its state from line to line, so a
//! phrase is found however it was wrapped. Regular expressions run only where their phrase occurs.

use std::sync::OnceLock;

use aho_corasick::Anchored;
use aho_corasick::automaton::{Automaton, StateID};
use aho_corasick::dfa::DFA;
use regex::Regex;

use super::{Clue, Hit, Log, codes};
use crate::report::{Quote, secrets};

/// A longer line is taken in pieces, like a wrapped one.
const LONGEST_LINE: usize = 2000;

pub struct Dictionary {
    automaton: DFA,
    /// One for each of the automaton's phrases.
    entries: Vec<Entry>,
}

enum Entry {
    Phrase(Clue, codes::Context),
    Pattern(Clue, &'static str, OnceLock<Regex>),
    Number,
}

impl Dictionary {
    pub fn new(clues: impl IntoIterator<Item = Clue>) -> Self {
        let mut known = Vec::new();
        clues.into_iter().for_each(|clue| flatten(clue, &mut known));
        let mut entries: Vec<_> =
            codes::phrases().into_iter().map(|(text, clue, context)| (text, Entry::Phrase(clue, context))).collect();
        entries.extend(codes::NUMBER_ANCHORS.iter().map(|anchor| (anchor.to_string(), Entry::Number)));
        for clue in known {
            match clue {
                Clue::Says(texts) => {
                    entries.extend(texts.iter().map(|text| (text.to_string(), Entry::Phrase(clue, |_| true))))
                }
                Clue::Near(anchors, pattern) => {
                    entries.extend(
                        anchors.iter().map(|text| (text.to_string(), Entry::Pattern(clue, pattern, OnceLock::new()))),
                    );
                }
                _ => {}
            }
        }
        let letters = |text: &str| {
            text.bytes().filter(u8::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase()).collect::<Vec<_>>()
        };
        let automaton = DFA::builder().prefilter(false).build(entries.iter().map(|(text, _)| letters(text)));
        Self {
            automaton: automaton.expect("the phrases are few"),
            entries: entries.into_iter().map(|(_, entry)| entry).collect(),
        }
    }

    #[cfg(test)]
    pub fn compile_every_pattern(&self) -> usize {
        let patterns = self
            .entries
            .iter()
            .filter_map(|entry| if let Entry::Pattern(_, text, _) = entry { Some(compile(text)) } else { None });
        patterns.count()
    }
}

fn flatten(clue: Clue, known: &mut Vec<Clue>) {
    match clue {
        Clue::Any(clues) => clues.iter().for_each(|clue| flatten(*clue, known)),
        Clue::Where(clue, _) => flatten(*clue, known),
        _ if known.iter().any(|it| it.is(clue)) => {}
        _ => known.push(clue),
    }
}

fn compile(pattern: &str) -> Regex {
    Regex::new(&pattern.replace(' ', "")).expect("a test compiles every pattern")
}

pub struct Scanner<'a> {
    dictionary: &'a Dictionary,
    state: StateID,
    unfinished: Vec<u8>,
    number: usize,
    /// The line before, the line in hand, and the one after, each with its number.
    window: [(usize, String); 3],
    is_settled: Vec<bool>,
    log: Log,
}

impl<'a> Scanner<'a> {
    pub fn new(dictionary: &'a Dictionary) -> Self {
        Self {
            dictionary,
            state: dictionary.automaton.start_state(Anchored::No).expect("the automaton is unanchored"),
            unfinished: Vec::new(),
            number: 1,
            window: Default::default(),
            is_settled: vec![false; dictionary.entries.len()],
            log: Log::default(),
        }
    }

    /// Takes UTF-8 in pieces of any size.
    pub fn feed(&mut self, bytes: &[u8]) {
        for piece in
            bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')).flat_map(|line| line.chunks(LONGEST_LINE))
        {
            self.unfinished.extend_from_slice(piece);
            if matches!(piece.last(), Some(b'\n' | b'\r')) || self.unfinished.len() >= LONGEST_LINE {
                self.end_line();
            }
            self.number += usize::from(piece.ends_with(b"\n"));
        }
    }

    pub fn finish(mut self) -> Log {
        self.end_line();
        self.advance(String::new());
        self.log
    }

    fn end_line(&mut self) {
        // The oldest line's buffer is used again: a log can have millions of short lines.
        let line = self.unfinished.trim_ascii();
        if !line.is_empty() {
            let mut text = std::mem::take(&mut self.window[0].1);
            text.clear();
            text.push_str(&String::from_utf8_lossy(line));
            self.advance(if line.contains(&0x1b) { anstream::adapter::strip_str(&text).to_string() } else { text });
        }
        self.unfinished.clear();
    }

    fn advance(&mut self, next: String) {
        self.window.rotate_left(1);
        self.window[2] = (self.number, next);
        let automaton = &self.dictionary.automaton;
        let mut found = Vec::new();
        for byte in self.window[1].1.bytes().filter(u8::is_ascii_alphanumeric) {
            self.state = automaton.next_state(Anchored::No, self.state, byte.to_ascii_lowercase());
            if automaton.is_match(self.state) {
                let phrases =
                    (0..automaton.match_len(self.state)).map(|it| automaton.match_pattern(self.state, it).as_usize());
                found.extend(phrases.filter(|&phrase| !self.is_settled[phrase]));
            }
        }
        if !found.is_empty() {
            found.sort_unstable();
            found.dedup();
            self.examine(&found);
        }
    }

    fn examine(&mut self, phrases: &[usize]) {
        let [(_, before), (number, line), (_, after)] = &self.window;
        let squeeze = |text: &str| text.split_ascii_whitespace().collect::<String>().to_ascii_lowercase();
        let (mut squeezed, mut has_read_number) = (None, false);
        for &phrase in phrases {
            let found = match &self.dictionary.entries[phrase] {
                Entry::Phrase(clue, context) => context(line).then(|| (*clue, Vec::new())),
                Entry::Number if std::mem::replace(&mut has_read_number, true) => None,
                Entry::Number => codes::numbered(line).map(|clue| (clue, Vec::new())),
                Entry::Pattern(clue, pattern, regex) => {
                    let regex = regex.get_or_init(|| compile(pattern));
                    let texts = squeezed
                        .get_or_insert_with(|| [squeeze(line), squeeze(&[before.as_str(), line, after].concat())]);
                    let groups = texts.iter().filter(|text| regex.is_match(text)).find_map(|text| regex.captures(text));
                    groups.map(|groups| {
                        (*clue, groups.iter().skip(1).flatten().map(|it| it.as_str().to_owned()).collect())
                    })
                }
            };
            let Some((clue, captures)) = found else { continue };
            self.is_settled[phrase] = !matches!(self.dictionary.entries[phrase], Entry::Number);
            if self.log.find(clue).is_none() {
                self.log
                    .hits
                    .push((clue, Hit { quote: Quote { line: *number, text: secrets::quote(line) }, captures }));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::logs::{Refusal, scan};

    const LIBRARY: Clue = Clue::Near(&["cannot open shared"], r"(lib\w+\.so[.0-9]*): cannot open shared");

    fn read(text: impl AsRef<[u8]>) -> Log {
        scan(&Dictionary::new([LIBRARY]), text.as_ref()).unwrap()
    }

    #[test]
    fn one_error_is_known_in_all_its_spellings() {
        for text in [
            "CUDA_ERROR_NO_DEVICE",
            "status=cudaErrorNoDevice",
            "\x1b[31mno CUDA-\x1b[1mcapable\x1b[0m device",
            "12:00:01 worker: no CUDA-capa\r\nble device is detected",
            "cuInit(0) returned 100",
            "cudaGetDeviceCount failed with error code 100.",
            "CUDA driver error (100)",
            "cuda runtime error (38) : see above",
        ] {
            assert!(read(text).find(Clue::Cuda(100)).is_some(), "{text}");
        }
    }

    #[test]
    fn everyday_words_and_numbers_are_no_cuda_error() {
        for text in [
            "/opt/cuda/bin/java: out of memory",
            "device cuda:0 failed to parse: unknown error",
            "cudaMalloc_test exited with code 2",
            "make: *** [cudaGetVersion.o] Error 2",
            "cudaMalloc returned 0 after 100 ms",
            "cudaMalloc error 2.5%",
        ] {
            assert!(read(text).first_error().is_none(), "{text}");
        }
    }

    #[test]
    fn nvmls_errors_are_not_cudas() {
        let log = read("Failed to initialize NVML: Unknown Error\nnvmlInit returned 3");
        let found =
            [Clue::Nvml(999), Clue::Nvml(3), Clue::Cuda(999), Clue::Cuda(3)].map(|clue| log.find(clue).is_some());
        assert_eq!(found, [true, true, false, false]);
    }

    #[test]
    fn a_wrapped_line_from_powershell_keeps_its_name_and_its_number() {
        let text = "\u{feff}50%\r60%\r\n\r\nOSError: libcud\r\nnn.so.8: cannot open shared object\r\n";
        let log = read(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        assert_eq!((log.capture(LIBRARY), log.find(LIBRARY).unwrap().quote.line), (Some("libcudnn.so.8"), 4));
    }

    #[test]
    fn a_program_is_refused_and_a_stray_nul_is_not() {
        let program = std::fs::read("/proc/self/exe").unwrap();
        assert!(matches!(scan(&Dictionary::new([]), &program[..9000]), Err(Refusal::Binary)));
        assert!(read(b"caf\xe9 \0 then the run ended with CUDA_ERROR_UNKNOWN").first_error().is_some());
    }
}
