//! What a check says: the cause holds, it does not, or there is no telling.
//!
//! `?` on a fact that could not be read gives [`Miss::Unreadable`], so nothing is ruled out by a timeout.

use super::claim::Claim;
use crate::report::Unknown;

pub type Answer<T = Claim> = Result<T, Miss>;

/// Each holds a sentence for the user.
#[derive(Clone, Debug, PartialEq)]
pub enum Miss {
    /// What was seen that rules the cause out.
    No(String),
    /// What kept the check from looking.
    CannotTell(String),
    /// The same, where that was a fact that could not be read.
    Unreadable(String),
}

impl Miss {
    /// For several ways that a cause could have held, none of which did. One doubt outweighs the others' "no".
    pub fn of_all(misses: impl IntoIterator<Item = Self>) -> Self {
        let doubts_first = |miss: &Self| matches!(miss, Self::No(_));
        misses.into_iter().min_by_key(doubts_first).unwrap_or(Self::CannotTell("Nothing was checked.".to_owned()))
    }
}

impl From<Unknown> for Miss {
    fn from(unknown: Unknown) -> Self {
        match unknown {
            Unknown::Unreadable(reason) => Self::Unreadable(reason),
            Unknown::NotThere(reason) => Self::CannotTell(reason),
        }
    }
}

pub fn no<T>(seen: impl Into<String>) -> Answer<T> {
    Err(Miss::No(seen.into()))
}

pub fn cannot_tell<T>(reason: impl Into<String>) -> Answer<T> {
    Err(Miss::CannotTell(reason.into()))
}

/// Rules the cause out unless the condition holds.
pub fn require(holds: bool, otherwise: impl Into<String>) -> Answer<()> {
    if holds { Ok(()) } else { no(otherwise) }
}

/// The first of several ways for a cause to hold. It is ruled out only if each of them is.
pub fn any_of<T>(answers: impl IntoIterator<Item = Answer<T>>, if_none: &str) -> Answer<T> {
    let mut misses = Vec::new();
    for answer in answers {
        match answer {
            Ok(found) => return Ok(found),
            Err(miss) => misses.push(miss),
        }
    }
    if misses.is_empty() { cannot_tell(if_none) } else { Err(Miss::of_all(misses)) }
}

/// An `Option` does not say why it is empty, so a check must.
pub trait Expected<T> {
    fn or_no(self, seen: impl Into<String>) -> Answer<T>;
    fn or_cannot_tell(self, reason: impl Into<String>) -> Answer<T>;
}

impl<T> Expected<T> for Option<T> {
    fn or_no(self, seen: impl Into<String>) -> Answer<T> {
        self.map_or_else(|| no(seen), Ok)
    }

    fn or_cannot_tell(self, reason: impl Into<String>) -> Answer<T> {
        self.map_or_else(|| cannot_tell(reason), Ok)
    }
}
