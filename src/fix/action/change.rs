use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::child::Environment;
use crate::facts::variables::Variables;

/// A change to what one shell hands to its programs. A trial makes the same change for a child.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    Set {
        name: String,
        value: String,
    },
    Unset {
        name: String,
    },
    /// Puts a folder first in a list.
    Prepend {
        name: String,
        folder: String,
    },
    /// In bytes. None lifts the limit.
    LimitAddressSpace(Option<u64>),
}

impl Change {
    pub fn set(name: &str, value: &str) -> Self {
        Self::Set { name: name.to_owned(), value: value.to_owned() }
    }

    pub fn unset(name: &str) -> Self {
        Self::Unset { name: name.to_owned() }
    }

    pub fn prepend(name: &str, folder: &str) -> Self {
        Self::Prepend { name: name.to_owned(), folder: folder.to_owned() }
    }

    /// None for a limit.
    pub fn variable(&self) -> Option<&str> {
        match self {
            Self::Set { name, .. } | Self::Unset { name } | Self::Prepend { name, .. } => Some(name),
            Self::LimitAddressSpace(_) => None,
        }
    }

    pub fn apply(&self, environment: &mut Environment) {
        match self {
            Self::Set { name, value } => environment.set(name, value),
            Self::Unset { name } => environment.unset(name),
            Self::Prepend { name, folder } => environment.prepend(name, Path::new(folder)),
            Self::LimitAddressSpace(bytes) => environment.address_space_limit = *bytes,
        }
    }

    pub fn apply_all(changes: &[Self], environment: &Environment) -> Environment {
        let mut changed = environment.clone();
        changes.iter().for_each(|change| change.apply(&mut changed));
        changed
    }

    pub fn inverse(&self, before: &Variables) -> Self {
        let Some(name) = self.variable() else {
            return Self::LimitAddressSpace(before.address_space_limit_bytes);
        };
        match before.get(name) {
            Some(value) => Self::set(name, value),
            None => Self::unset(name),
        }
    }
}
