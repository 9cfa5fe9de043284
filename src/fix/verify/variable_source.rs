//! The variables that count once a start-up file has changed.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::child::Environment;
use crate::report::variables::bears_on_cuda;
use crate::terminal;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum VariableSource {
    /// The target's own.
    Target,
    /// Those of a new terminal, in which the user has activated the same Python environment again.
    NewTerminal,
    /// The target's own, but for those in which a new terminal now differs from this earlier one.
    Following(Environment),
}

impl VariableSource {
    pub fn environment(&self, own: &Environment) -> Result<Environment> {
        let earlier = match self {
            Self::Target => return Ok(own.clone()),
            Self::NewTerminal => return terminal::reactivated(own),
            Self::Following(earlier) => earlier,
        };
        let (mut followed, now) = (own.clone(), terminal::reactivated(own)?);
        let (unset, set) = earlier.differences(&now);
        unset.iter().filter(|name| bears_on_cuda(name)).for_each(|name| followed.unset(name));
        set.iter().filter(|(name, _)| bears_on_cuda(name)).for_each(|(name, value)| followed.set(name, value));
        if earlier.address_space_limit != now.address_space_limit {
            followed.address_space_limit = now.address_space_limit;
        }
        Ok(followed)
    }
}
