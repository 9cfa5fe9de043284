//! Every host's state, kept in memory. Reading and parsing them all for each page would take a large lab too long.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use anyhow::Result;
use rusqlite::{Connection, Row};

use super::{HostState, MeasuredGpu, RunSummary, moment};
use crate::report::profile::{GPU, Profile, WSL_NAME};

const MEMBERS: &str = "SELECT host_id, agent_version, last_contact, clone_of, silent_from < unixepoch(), \
    tokens.rowid IS NULL OR revoked_with NOT NULL FROM members LEFT JOIN tokens USING (host_id)";

#[derive(Default)]
pub struct Roster {
    /// Without their membership, which changes with every check-in.
    hosts: HashMap<String, HostState>,
    /// Hosts that are set up alike share one copy of their facts.
    profiles: HashSet<Arc<Profile>>,
    last_change: i64,
}

impl Roster {
    pub fn all(&mut self, connection: &Connection) -> Result<Vec<HostState>> {
        let mut changes =
            connection.prepare_cached("SELECT number, host_id FROM host_changes WHERE number > ? ORDER BY number")?;
        for change in changes.query_map([self.last_change], |row| <(i64, String)>::try_from(row))? {
            let (number, id) = change?;
            match without_membership(connection, &id)? {
                Some(host) => {
                    let facts = self.shared(host.facts);
                    self.hosts.insert(id, HostState { facts, ..host })
                }
                None => self.hosts.remove(&id),
            };
            self.last_change = number;
        }
        self.profiles.retain(|facts| Arc::strong_count(facts) > 1);

        let mut hosts: Vec<_> = self.hosts.values().cloned().collect();
        let places: HashMap<_, _> = self.hosts.keys().map(String::as_str).zip(0..).collect();
        let mut members = connection.prepare_cached(MEMBERS)?;
        let mut members = members.query([])?;
        while let Some(member) = members.next()? {
            if let Some(&place) = places.get(member.get_ref(0)?.as_str()?) {
                add_membership(&mut hosts[place], member)?;
            }
        }
        Ok(hosts)
    }

    fn shared(&mut self, facts: Arc<Profile>) -> Arc<Profile> {
        self.profiles.insert(Arc::clone(&facts));
        self.profiles.get(&facts).cloned().unwrap_or(facts)
    }
}

pub fn one(connection: &Connection, id: &str) -> Result<Option<HostState>> {
    let Some(mut host) = without_membership(connection, id)? else { return Ok(None) };
    if let Some(member) = connection.prepare_cached(&format!("{MEMBERS} WHERE host_id = ?"))?.query([id])?.next()? {
        add_membership(&mut host, member)?;
    }
    Ok(Some(host))
}

fn without_membership(connection: &Connection, id: &str) -> Result<Option<HostState>> {
    let query =
        "SELECT name, label, latest, profile, figures, figure_times, slowdowns, unmeasured FROM hosts WHERE id = ?";
    let mut query = connection.prepare_cached(query)?;
    let mut rows = query.query([id])?;
    let Some(row) = rows.next()? else { return Ok(None) };
    let text = |column: usize| anyhow::Ok(row.get_ref(column)?.as_str()?);
    let facts: Profile = serde_json::from_str(text(3)?)?;
    Ok(Some(HostState {
        id: id.to_owned(),
        name: row.get(0)?,
        label: row.get(1)?,
        latest: row.get::<_, Option<i64>>(2)?.map(|seq| RunSummary::at(connection, seq)).transpose()?.map(Arc::new),
        likeness: likeness(&facts),
        gpus: MeasuredGpu::all(&serde_json::from_str(text(4)?)?, facts.get(GPU).map_or("", String::as_str)),
        facts: Arc::new(facts),
        figure_times: text(5)?.into(),
        slowdowns: serde_json::from_str(text(6)?)?,
        unmeasured: row.get(7)?,
        ..HostState::default()
    }))
}

fn add_membership(host: &mut HostState, member: &Row) -> Result<()> {
    host.agent_version = Some(member.get(1)?);
    host.last_contact = Some(moment(member.get(2)?));
    host.clone_of = member.get(3)?;
    host.revoked = member.get(5)?;
    host.silent = !host.revoked && member.get(4)?;
    Ok(())
}

/// Equal for hosts whose facts differ at most in the name of their distro.
pub fn likeness(facts: &Profile) -> u64 {
    let mut hasher = DefaultHasher::new();
    facts.iter().filter(|(label, _)| *label != WSL_NAME).for_each(|fact| fact.hash(&mut hasher));
    hasher.finish()
}
