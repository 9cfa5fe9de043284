use std::fmt::Display;
use std::io;

use serde::{Deserialize, Serialize};

/// Something asked of the machine. Unknown is neither healthy nor broken, so it has its own state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Fact<T> {
    Present {
        value: T,
    },
    #[default]
    Absent,
    Unreadable {
        reason: String,
    },
}

impl<T> Fact<T> {
    pub fn present(value: T) -> Self {
        Self::Present { value }
    }

    pub fn unreadable(reason: impl Display) -> Self {
        Self::Unreadable { reason: reason.to_string() }
    }

    pub fn get(&self) -> Option<&T> {
        match self {
            Self::Present { value } => Some(value),
            _ => None,
        }
    }

    pub fn into_option(self) -> Option<T> {
        match self {
            Self::Present { value } => Some(value),
            _ => None,
        }
    }

    pub fn is_present(&self) -> bool {
        self.get().is_some()
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Fact<U> {
        self.and_then(|value| Fact::present(convert(value)))
    }

    pub fn and_then<U>(self, convert: impl FnOnce(T) -> Fact<U>) -> Fact<U> {
        match self {
            Self::Present { value } => convert(value),
            Self::Absent => Fact::Absent,
            Self::Unreadable { reason } => Fact::Unreadable { reason },
        }
    }
}

impl<T: Copy> Fact<T> {
    pub fn value(&self) -> Option<T> {
        self.get().copied()
    }
}

impl<T> Fact<Vec<T>> {
    /// The items known to be there: none when the list is absent or unreadable.
    pub fn items(&self) -> &[T] {
        self.get().map_or(&[], Vec::as_slice)
    }
}

impl<T> From<Option<T>> for Fact<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Self::present)
    }
}

impl<T> From<io::Result<T>> for Fact<T> {
    fn from(result: io::Result<T>) -> Self {
        match result {
            Ok(value) => Self::present(value),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                Self::Absent
            }
            Err(error) => Self::unreadable(error),
        }
    }
}
