//! Every host's state, kept in memory. Reading and parsing them all for each page would take a large lab too long.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, Row};

use super::{HostState, RunSummary, moment};
use crate::report::profile::{Profile, WSL_NAME};

const MEMBERS: &str = "SELECT host_id, agent_version, last_contact, clone_of, silent_from < unixepoch(), \
    tokens.rowid IS NULL OR revoked_with NOT NULL FROM members LEFT JOIN tokens USING (host_id)";

/// A page shares the hosts with it, and a host is copied only if it changes meanwhile.
#[derive(Default)]
pub struct Roster {
    /// By their titles in lower case, unless `is_disordered`.
    hosts: Vec<Arc<HostState>>,
    /// Where each id is among them.
    places: HashMap<String, usize>,
    is_disordered: bool,
    /// Hosts that are set up alike share one copy of their facts.
    profiles: HashSet<Arc<Profile>>,
    last_change: i64,
}

impl Roster {
    pub fn all(&mut self, connection: &Connection) -> Result<Vec<Arc<HostState>>> {
        self.read_changes(connection)?;
        if std::mem::take(&mut self.is_disordered) {
            self.hosts.sort_by_cached_key(|host| (host.plain_title().to_ascii_lowercase(), host.id.clone()));
            self.places = self.hosts.iter().map(|host| host.id.clone()).zip(0..).collect();
        }
        self.read_memberships(connection)?;
        Ok(self.hosts.clone())
    }

    fn read_changes(&mut self, connection: &Connection) -> Result<()> {
        let mut changes =
            connection.prepare_cached("SELECT number, host_id FROM host_changes WHERE number > ? ORDER BY number")?;
        for change in changes.query_map([self.last_change], |row| <(i64, String)>::try_from(row))? {
            let (number, id) = change?;
            match without_membership(connection, &id)? {
                Some(host) => self.put(host),
                None => self.remove(&id),
            }
            self.last_change = number;
        }
        self.profiles.retain(|facts| Arc::strong_count(facts) > 1);
        Ok(())
    }

    fn put(&mut self, host: HostState) {
        let host = Arc::new(HostState { facts: self.shared(host.facts), ..host });
        if let Some(&place) = self.places.get(&host.id) {
            self.is_disordered |= self.hosts[place].plain_title() != host.plain_title();
            self.hosts[place] = host;
            return;
        }
        self.places.insert(host.id.clone(), self.hosts.len());
        self.hosts.push(host);
        self.is_disordered = true;
    }

    fn remove(&mut self, id: &str) {
        let Some(place) = self.places.remove(id) else { return };
        self.hosts.swap_remove(place);
        if let Some(moved) = self.hosts.get(place) {
            self.places.insert(moved.id.clone(), place);
        }
        self.is_disordered = true;
    }

    /// They change with every check-in, and with time alone.
    fn read_memberships(&mut self, connection: &Connection) -> Result<()> {
        let mut members = connection.prepare_cached(MEMBERS)?;
        let mut members = members.query([])?;
        while let Some(member) = members.next()? {
            let Some(&place) = self.places.get(member.get_ref(0)?.as_str()?) else { continue };
            let (host, membership) = (&mut self.hosts[place], MemberRow::read(member)?);
            if !membership.is_that_of(host) {
                membership.give_to(Arc::make_mut(host));
            }
        }
        Ok(())
    }

    fn shared(&mut self, facts: Arc<Profile>) -> Arc<Profile> {
        self.profiles.insert(Arc::clone(&facts));
        self.profiles.get(&facts).cloned().unwrap_or(facts)
    }
}

pub fn one(connection: &Connection, id: &str) -> Result<Option<HostState>> {
    let Some(mut host) = without_membership(connection, id)? else { return Ok(None) };
    if let Some(member) = connection.prepare_cached(&format!("{MEMBERS} WHERE host_id = ?"))?.query([id])?.next()? {
        MemberRow::read(member)?.give_to(&mut host);
    }
    Ok(Some(host))
}

fn without_membership(connection: &Connection, id: &str) -> Result<Option<HostState>> {
    let query = "SELECT name, label, latest, profile, ledger, unmeasured, \
                 (SELECT seq FROM runs WHERE runs.id = ledger ->> '$.present.id') FROM hosts WHERE id = ?";
    let mut query = connection.prepare_cached(query)?;
    let mut rows = query.query([id])?;
    let Some(row) = rows.next()? else { return Ok(None) };
    let text = |column: usize| anyhow::Ok(row.get_ref(column)?.as_str()?);
    let run = |seq: Option<i64>| anyhow::Ok(seq.map(|seq| RunSummary::at(connection, seq)).transpose()?.map(Arc::new));
    let (facts, latest): (Profile, _) = (serde_json::from_str(text(3)?)?, run(row.get(2)?)?);
    let other = row.get::<_, Option<i64>>(6)?.filter(|&seq| latest.as_ref().is_none_or(|run| run.seq != seq));
    let mut host = HostState {
        id: id.to_owned(),
        name: row.get(0)?,
        label: row.get(1)?,
        present: run(other)?.or(latest.clone()),
        latest,
        likeness: likeness(&facts),
        facts: Arc::new(facts),
        unmeasured: row.get(5)?,
        ..HostState::default()
    };
    host.sum_up(&serde_json::from_str(text(4)?)?);
    Ok(Some(host))
}

#[derive(PartialEq)]
struct MemberRow<'a> {
    agent_version: Option<&'a str>,
    last_contact: Option<Timestamp>,
    clone_of: Option<&'a str>,
    revoked: bool,
    silent: bool,
}

impl<'a> MemberRow<'a> {
    fn read(member: &'a Row) -> Result<Self> {
        let revoked = member.get(5)?;
        Ok(Self {
            agent_version: Some(member.get_ref(1)?.as_str()?),
            last_contact: Some(moment(member.get(2)?)),
            clone_of: member.get_ref(3)?.as_str_or_null()?,
            revoked,
            silent: !revoked && member.get(4)?,
        })
    }

    fn is_that_of(&self, host: &HostState) -> bool {
        let HostState { last_contact, revoked, silent, .. } = *host;
        let (agent_version, clone_of) = (host.agent_version.as_deref(), host.clone_of.as_deref());
        *self == MemberRow { agent_version, last_contact, clone_of, revoked, silent }
    }

    fn give_to(self, host: &mut HostState) {
        host.agent_version = self.agent_version.map(str::to_owned);
        host.clone_of = self.clone_of.map(str::to_owned);
        (host.last_contact, host.revoked, host.silent) = (self.last_contact, self.revoked, self.silent);
    }
}

/// Equal for hosts whose facts differ at most in the name of their distro.
pub fn likeness(facts: &Profile) -> u64 {
    let mut hasher = DefaultHasher::new();
    facts.iter().filter(|(label, _)| *label != WSL_NAME).for_each(|fact| fact.hash(&mut hasher));
    hasher.finish()
}

#[cfg(test)]
mod tests {
    #[test]
    fn hosts_stay_in_order_as_they_come_are_renamed_and_go() {
        let (_folder, store) = crate::store::temporary();
        let ids = || store.hosts().unwrap().iter().map(|host| host.id.clone()).collect::<String>();
        store.execute("INSERT INTO hosts (id, name) VALUES ('1', 'c'), ('2', 'B'), ('3', 'a')", &[]).unwrap();
        assert_eq!(ids(), "321");
        store.change(|connection| crate::store::delete_host(connection, "3")).unwrap();
        store.set_label("1", Some("a")).unwrap();
        assert_eq!(ids(), "12");
    }
}
