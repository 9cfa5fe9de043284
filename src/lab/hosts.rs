//! What a viewer does with its hosts.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::diagnose::Doctor;
use crate::history::LONGEST_NAME;
use crate::report::{Host, profile};
use crate::request::BadRequest;
use crate::store::{Filter, HostState, Store};

impl Doctor {
    /// The hosts that need attention come first. A viewer with no GPU is not one of its own lab's machines.
    pub fn lab(&self, is_viewer: bool) -> Result<Vec<Arc<HostState>>> {
        let (store, own_id) = (self.store()?, self.host().id);
        let mut hosts = store.hosts()?;
        let is_bare = |host: &Arc<HostState>| {
            host.id == own_id && host.agent_version.is_none() && host.fact(profile::GPU).is_empty()
        };
        if (is_viewer || hosts.len() > 1) && hosts.iter().any(is_bare) && !has_ever_worked(store, &own_id)? {
            hosts.retain(|host| !is_bare(host));
        }
        tell_apart(&mut hosts);
        hosts.sort_by_cached_key(|host| {
            let verdict = host.verdict();
            let place = ["broken", "warning", "unknown", "inconclusive", "ok"].iter().position(|it| *it == verdict);
            (host.revoked, verdict != "broken", !host.silent, place)
        });
        Ok(hosts)
    }

    pub fn titled_hosts(&self) -> Result<Vec<Arc<HostState>>> {
        let mut hosts = self.store()?.hosts()?;
        tell_apart(&mut hosts);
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

    /// The hosts that a request for `name`, or for `all`, goes to.
    pub fn addressees(&self, name: &str) -> Result<Vec<Host>> {
        let store = self.store()?;
        let hosts = if name.eq_ignore_ascii_case("all") { store.hosts()? } else { vec![store.host(name)?.into()] };
        let hosts: Vec<_> = hosts
            .iter()
            .filter(|it| it.takes_requests())
            .map(|it| Host { id: it.id.clone(), name: it.name.clone() })
            .collect();
        ensure!(
            !hosts.is_empty(),
            BadRequest("only a host that has joined, and is not revoked, can be asked".to_owned())
        );
        Ok(hosts)
    }
}

/// Hosts of one title come from the store next to each other.
fn tell_apart(hosts: &mut [Arc<HostState>]) {
    let neighbours = hosts.chunk_by_mut(|a, b| a.plain_title().eq_ignore_ascii_case(b.plain_title()));
    for namesakes in neighbours.filter(|hosts| hosts.len() > 1) {
        qualify(namesakes);
        namesakes.sort_by_cached_key(|host| host.title().to_lowercase());
    }
}

/// The distros of one Windows machine share its name, and clones may share the distro's too.
fn qualify(hosts: &mut [Arc<HostState>]) {
    let qualifiers: [fn(&HostState) -> String; 2] =
        [|host| host.distro().to_owned(), |host| host.id.chars().take(6).collect()];
    for qualifier in qualifiers {
        let mut counts = HashMap::<_, u32>::new();
        hosts.iter().for_each(|host| *counts.entry(host.title()).or_default() += 1);
        let shared: Vec<_> = (0..hosts.len()).filter(|&index| counts[hosts[index].title()] > 1).collect();
        if shared.is_empty() {
            return;
        }
        for index in shared {
            let host = Arc::make_mut(&mut hosts[index]);
            host.distinct_title = Some(format!("{} ({})", host.plain_title(), qualifier(host)));
        }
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
