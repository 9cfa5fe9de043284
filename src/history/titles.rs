//! Tells hosts of one name apart.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use super::History;
use crate::store::HostState;

impl History {
    pub(super) fn titled_hosts(&self) -> Result<Vec<Arc<HostState>>> {
        let mut hosts = self.store()?.hosts()?;
        tell_apart(&mut hosts);
        Ok(hosts)
    }
}

/// Hosts of one title come from the store next to each other.
pub fn tell_apart(hosts: &mut [Arc<HostState>]) {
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
