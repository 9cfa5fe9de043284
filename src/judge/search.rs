//! The messages that point at a cause, and the causes that a message or a few words point at.

use super::ranking::{DICTIONARY, suspects_on};
use crate::causes::registry;
use crate::check::Cause;
use crate::check::signs::{Strength, UNIX, WINDOWS};
use crate::logs::{self, Refusal};

impl Cause {
    /// The most telling first.
    pub fn messages(&self) -> Vec<String> {
        let mut signs: Vec<_> = self.signs.iter().filter(|sign| sign.strength > Strength::Hint).collect();
        signs.sort_by_key(|sign| std::cmp::Reverse(sign.strength));
        let mut messages = Vec::new();
        for message in signs.iter().flat_map(|sign| sign.clue.wordings()) {
            if !messages.contains(&message) {
                messages.push(message);
            }
        }
        messages
    }
}

/// Those that the text would suggest as a log, then those whose own text has all its words.
pub fn search(text: &str) -> Result<Vec<&'static Cause>, Refusal> {
    // Whoever searches here asks about CUDA or NVML, so words that count only beside those names count.
    let log = logs::scan(&DICTIONARY, format!("CUDA error: {text}\nNVML: {text}").as_bytes())?;
    let mut found: Vec<_> = suspects_on(UNIX | WINDOWS, &log).into_iter().map(|suspect| suspect.cause).collect();
    let wanted = text.to_lowercase();
    for cause in registry::all() {
        let own_texts = [cause.id.as_str(), cause.title].map(str::to_owned).into_iter().chain(cause.messages());
        let mut own_texts = own_texts.map(|text| text.to_lowercase());
        let has_the_words = own_texts.any(|text| wanted.split_whitespace().all(|word| text.contains(word)));
        if has_the_words && found.iter().all(|other| other.id != cause.id) {
            found.push(cause);
        }
    }
    Ok(found)
}
