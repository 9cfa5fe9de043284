//! What several routes read alike: a JSON body, a filter of the history, the two ends of a diff.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Map;
use utoipa::IntoParams;

use super::Problem;
use crate::diagnose::Doctor;
use crate::history::Comparison;
use crate::store::Filter;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Ends {
    /// By default the host's pinned run, or else its last working one.
    from: Option<String>,
    /// By default the latest run.
    to: Option<String>,
}

impl Ends {
    pub fn or_to(self, run: Option<String>) -> Self {
        Self { to: self.to.or(run), ..self }
    }

    pub fn compare(&self, doctor: &Doctor) -> anyhow::Result<Comparison> {
        let [from, to] = [&self.from, &self.to].map(|name| name.as_deref().filter(|name| !name.is_empty()));
        doctor.history.compare(from, to)
    }
}

/// The body overrides the query. It is JSON under any content type, since `curl -d` calls it a form.
pub fn options<T: Serialize + DeserializeOwned>(query: T, body: &[u8]) -> Result<T, Problem> {
    let mut given: Map<_, _> = if body.trim_ascii().is_empty() { Map::new() } else { json_object(body)? };
    let mut all = serde_json::to_value(query)?;
    given.retain(|name, value| !value.is_null() || all.get(name).is_none());
    given.into_iter().for_each(|(name, value)| all[name] = value);
    json_object(all.to_string().as_bytes())
}

pub fn json_object<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    let object = serde_json::from_str::<Map<_, _>>(&encoding_rs::UTF_8.decode(body).0);
    object
        .and_then(T::deserialize)
        .map_err(|error| Problem::bad_request(format!("the body is not a JSON object of options: {error}")))
}

pub fn checked(filter: Filter) -> Result<Filter, Problem> {
    match filter.limit {
        Some(limit) if !(1..=Filter::LARGEST_PAGE).contains(&limit) => {
            Err(Problem::bad_request(format!("limit must be from 1 to {}", Filter::LARGEST_PAGE)))
        }
        _ => Ok(filter),
    }
}
