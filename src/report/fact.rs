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

/// A sentence that says what is not known, and why.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unknown {
    /// Another look may read it.
    #[error("{0}")]
    Unreadable(String),
    #[error("{0}")]
    NotThere(String),
}

impl<T> Fact<T> {
    pub fn present(value: T) -> Self {
        Self::Present { value }
    }

    pub fn unreadable(reason: impl Display) -> Self {
        Self::Unreadable { reason: reason.to_string() }
    }

    /// What a run holds for a fact that its version of cudoctor did not keep.
    pub fn not_recorded() -> Self {
        Self::unreadable("this run does not record it")
    }

    /// The value, or `None` for what is known to be absent. `what` names the fact for the user.
    pub fn read(&self, what: &str) -> Result<Option<&T>, Unknown> {
        match self {
            Self::Present { value } => Ok(Some(value)),
            Self::Absent => Ok(None),
            Self::Unreadable { reason } => {
                Err(Unknown::Unreadable(format!("cudoctor could not read {what}: {}.", reason.trim_end_matches('.'))))
            }
        }
    }

    /// For a fact without which nothing can be said, even if it is absent.
    pub fn need(&self, what: &str) -> Result<&T, Unknown> {
        self.read(what)?.ok_or_else(|| Unknown::NotThere(format!("cudoctor could not find {what}.")))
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

impl<T> Fact<Vec<T>> {
    /// A list that is absent is empty.
    pub fn list(&self, what: &str) -> Result<&[T], Unknown> {
        Ok(self.read(what)?.map_or(&[], Vec::as_slice))
    }
}

/// Ways to read a fact that take "unreadable" for "absent". They are for code that judges nothing, so no cause
/// imports them.
pub trait Lossy<T>: Sized {
    fn get(&self) -> Option<&T>;
    fn into_option(self) -> Option<T>;

    fn is_present(&self) -> bool {
        self.get().is_some()
    }

    fn value(&self) -> Option<T>
    where
        T: Copy,
    {
        self.get().copied()
    }

    fn items<'a, Item>(&'a self) -> &'a [Item]
    where
        T: AsRef<[Item]> + 'a,
    {
        self.get().map_or(&[], AsRef::as_ref)
    }
}

impl<T> Lossy<T> for Fact<T> {
    fn get(&self) -> Option<&T> {
        match self {
            Self::Present { value } => Some(value),
            _ => None,
        }
    }

    fn into_option(self) -> Option<T> {
        match self {
            Self::Present { value } => Some(value),
            _ => None,
        }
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

/// For `#[serde(with)]` on a whole section of facts, which JSON has as the bare value, or null when absent.
pub mod section {
    use serde::de::DeserializeOwned;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use serde_json::Value;

    use super::Fact;

    pub fn serialize<T: Serialize, S: Serializer>(fact: &Fact<T>, serializer: S) -> Result<S::Ok, S::Error> {
        match fact {
            Fact::Present { value } => value.serialize(serializer),
            Fact::Absent => serializer.serialize_none(),
            Fact::Unreadable { .. } => fact.serialize(serializer),
        }
    }

    /// A section in a form that this version does not know costs only that section.
    pub fn deserialize<'de, T: DeserializeOwned, D: Deserializer<'de>>(deserializer: D) -> Result<Fact<T>, D::Error> {
        let json = Value::deserialize(deserializer)?;
        if json.is_null() {
            return Ok(Fact::Absent);
        }
        let read =
            if json.get("state").is_some() { Fact::deserialize(json) } else { T::deserialize(json).map(Fact::present) };
        Ok(read.unwrap_or_else(|error| Fact::unreadable(format!("this run has it in an unknown form ({error})"))))
    }
}
