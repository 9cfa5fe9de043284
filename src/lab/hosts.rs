//! What a viewer does with its hosts.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{Lab, members};
use crate::history::{LONGEST_NAME, tell_apart};
use crate::report::profile;
use crate::request::BadRequest;
use crate::store::{Filter, HostState, Store, delete_host};

impl Lab<'_> {
    /// The hosts that need attention come first. A viewer with no GPU is not one of its own lab's machines.
    pub fn hosts(&self, is_viewer: bool) -> Result<Vec<Arc<HostState>>> {
        let (store, own_id) = (self.store()?, self.history.host().id);
        let mut hosts = store.hosts()?;
        let is_bare = |host: &Arc<HostState>| {
            host.id == own_id && host.agent_version.is_none() && host.fact(profile::GPU).is_empty()
        };
        if (is_viewer || hosts.len() > 1) && hosts.iter().any(is_bare) && !has_ever_worked(store, &own_id)? {
            hosts.retain(|host| !is_bare(host));
        }
        tell_apart(&mut hosts);
        hosts.sort_by_cached_key(|host| {
            let verdict = host.verdict.as_str();
            let place = ["broken", "warning", "unknown", "inconclusive", "ok"].iter().position(|it| *it == verdict);
            (host.revoked, verdict != "broken", !host.silent, place)
        });
        Ok(hosts)
    }

    pub fn host_named(&self, name: &str) -> Result<HostState> {
        self.store()?.host(name)
    }

    /// An empty label removes the label.
    pub fn label_host(&self, name: &str, label: &str) -> Result<HostState> {
        let (store, label) = (self.store()?, label.trim());
        ensure!(
            label.chars().count() <= LONGEST_NAME,
            BadRequest(format!("a label has at most {LONGEST_NAME} characters"))
        );
        let host = store.host(name)?;
        let is_taken = label.eq_ignore_ascii_case("all") || store.host(label).is_ok_and(|other| other.id != host.id);
        ensure!(
            label.is_empty() || !is_taken,
            BadRequest(format!("{label:?} means another host already, or all of them"))
        );
        store.set_label(&host.id, Some(label).filter(|label| !label.is_empty()))?;
        store.host(&host.id)
    }

    /// With all its runs. Only a join line that is made later lets it back. Returns its id.
    pub fn remove_host(&self, name: &str) -> Result<String> {
        let id = self.host_named(name)?.id;
        self.store()?.change(|connection| members::ban(connection, &id).and_then(|()| delete_host(connection, &id)))?;
        Ok(id)
    }

    /// The hosts that a request for `name`, or for `all`, goes to.
    pub(super) fn addressees(&self, name: &str) -> Result<Vec<Arc<HostState>>> {
        let store = self.store()?;
        let mut hosts = if name.eq_ignore_ascii_case("all") { store.hosts()? } else { vec![store.host(name)?.into()] };
        hosts.retain(|host| host.takes_requests());
        ensure!(
            !hosts.is_empty(),
            BadRequest("only a host that has joined, and is not revoked, can be asked".to_owned())
        );
        Ok(hosts)
    }
}

fn has_ever_worked(store: &Store, host: &str) -> Result<bool> {
    let any = |verdict: &str| {
        let filter = Filter {
            host: Some(host.to_owned()),
            verdict: Some(verdict.to_owned()),
            limit: Some(1),
            ..Filter::default()
        };
        anyhow::Ok(!store.list(&filter)?.0.is_empty())
    };
    Ok(any("ok")? || any("warning")?)
}
