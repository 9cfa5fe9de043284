//! The environment and the Python that the pages follow, and what is known of this machine in them.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::History;
use crate::facts::python;
use crate::report::{EnvironmentSource, wire_name};
use crate::request::{BadRequest, Request};
use crate::store::Filter;

const SETTING: &str = "pages";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PageSettings {
    pub environment: EnvironmentSource,
    /// The id of an interpreter. Empty for the active one.
    pub python: String,
}

impl Default for PageSettings {
    /// A service's own environment goes stale.
    fn default() -> Self {
        Self { environment: EnvironmentSource::FreshShell, python: String::new() }
    }
}

impl History {
    pub fn page_settings(&self) -> PageSettings {
        let saved = self.store().and_then(|store| store.setting(SETTING)).unwrap_or_default();
        let mut choice: PageSettings = serde_json::from_str(&saved.unwrap_or_default()).unwrap_or_default();
        if !self.pythons().iter().any(|(id, _)| *id == choice.python) {
            choice.python.clear();
        }
        choice
    }

    pub fn save_page_settings(&self, choice: &PageSettings) -> Result<()> {
        self.store()?.set(SETTING, &serde_json::to_string(choice)?)
    }

    /// The id and the path of each interpreter that a probe has found here, and that is still there.
    pub fn pythons(&self) -> Vec<(String, PathBuf)> {
        let mut found = self.store().and_then(|store| store.pythons()).unwrap_or_default();
        found.retain(|(_, path)| path.exists());
        found
    }

    /// A Python is picked from those that were found, since no route takes a path.
    pub fn as_chosen(&self, usual: &Request, choice: &PageSettings) -> Result<Request> {
        let request = Request { environment: choice.environment, ..usual.clone() };
        if choice.python.is_empty() {
            return Ok(request);
        }
        let mut found = self.pythons();
        found.extend(python::find_all(&usual.target.environment).into_iter().map(|it| (it.id, it.path)));
        let unknown = "python must be an id from a report's readings.pythons, of an interpreter that is still there";
        let (_, path) = found.into_iter().find(|(id, _)| *id == choice.python).ok_or(BadRequest(unknown.to_owned()))?;
        Ok(request.with_python(Some(path)))
    }

    /// The id of this machine's last run in an environment, or in any.
    pub fn last_run_in(&self, environment: Option<EnvironmentSource>) -> Option<String> {
        let environment = environment.map(wire_name);
        let filter = Filter { host: Some(self.host().id), environment, ..Filter::default() };
        let (runs, _) = self.store().ok()?.list(&filter).ok()?;
        runs.into_iter().find(|run| !run.imported).map(|run| run.id)
    }

    pub fn last_run_as_chosen(&self) -> Option<String> {
        self.last_run_in(Some(self.page_settings().environment))
    }
}
