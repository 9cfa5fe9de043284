//! Finds the names in the paths of home folders. A Windows name may hold spaces and apostrophes, which each shell
//! writes in its own way.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::report::text::pattern;

/// What Windows allows in a name and no shell has to quote.
const LETTERS: &str = r#"[^\s/\\:;"'’`^,|=*?<>@&()\[\]%]+"#;
/// A quoted space or bracket, or an apostrophe with whatever quotes it.
const JOINT: &str = r#"(?:\\+[ ()&]|[`^] |%2[07]|" "|' '|\\*['"’]|&)+"#;
const QUOTES: [char; 2] = ['"', '\''];
/// That of a Windows account.
const LONGEST_NAME: usize = 20;
/// The words within a surname that have no capital.
const PARTICLES: [&str; 14] =
    ["al", "bin", "da", "de", "del", "den", "der", "di", "dos", "du", "la", "le", "van", "von"];

static HOMES: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?i)(?:/home/|(?<windows>[/\\]"?Users"?[/\\]+))["']?"#));
/// All that could be the name. Only a bare space may also be what ends it.
static CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
    let word = format!("{LETTERS}(?:{JOINT}{LETTERS})*");
    pattern(&format!(r"^{word}(?: {word}| \({word}\)){{0,4}}"))
});
static SPACE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{JOINT}|(?<bare> )")));
static BETWEEN_WORDS: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{JOINT}|[ ()]")));

/// Where each name stands, in order.
pub fn names_in(text: &str) -> Vec<Range<usize>> {
    let mut places: Vec<Range<usize>> = Vec::new();
    for folder in HOMES.captures_iter(text) {
        let start = folder.get_match().end();
        if let Some(length) = length_of_name(&text[start..], folder.name("windows").is_some()) {
            places.push(start..start + length);
        }
    }
    places
}

/// Where nothing marks the name's end, as in a sentence, its capitals do.
fn length_of_name(rest: &str, is_windows: bool) -> Option<usize> {
    let candidate = CANDIDATE.find(rest)?.as_str();
    let after = &rest[candidate.len()..];
    let is_folder = after.trim_start_matches(QUOTES).starts_with(['/', '\\']);
    let ends_entry = after.is_empty() || after.starts_with([':', ';', ',', ')', '`', '\r', '\n']);
    let is_closed = after.starts_with(QUOTES) || (ends_entry && candidate.chars().count() <= LONGEST_NAME);
    if is_folder || (is_windows && is_closed) {
        return Some(candidate.len());
    }
    let spaces = SPACE.captures_iter(candidate).filter_map(|space| Some(space.name("bare")?.start()));
    let ends: Vec<_> = spaces.chain([candidate.len()]).collect();
    let mut length = ends[0];
    for pair in ends.windows(2).take_while(|_| is_windows) {
        let word = &candidate[pair[0] + 1..pair[1]];
        if is_capitalised(word) {
            length = pair[1];
        } else if !PARTICLES.contains(&word) {
            break;
        }
    }
    Some(length)
}

/// A script without capitals counts too.
pub fn is_capitalised(word: &str) -> bool {
    word.starts_with(|first: char| first.is_alphabetic() && !first.is_lowercase())
}

pub fn words_of(name: &str) -> Vec<String> {
    BETWEEN_WORDS.split(name).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// A pattern for these words in a row.
pub fn in_any_quoting(words: &[String]) -> String {
    words.iter().map(|word| regex::escape(word)).collect::<Vec<_>>().join(&format!("(?:{JOINT}|[ (])+"))
}
