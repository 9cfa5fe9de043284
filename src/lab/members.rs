//! The hosts that have joined this viewer, and how a clone is told from the host that it was copied from.
//!
//! Each check-in has a turn, one higher than the last that was answered, and a random nonce. A host sends a check-in
//! again until it is answered. So a turn that the viewer has seen with another nonce, or has left behind, comes from a
//! second machine with the same token, or else is an old message that has arrived late. Only a machine says it again
//! when it is told so.

use anyhow::{Result, ensure};
use rusqlite::{Connection, OptionalExtension, params};
use uuid::Uuid;

use super::tokens::new_id;
use super::{HostRequest, Lab, Outcome};
use crate::report::Host;
use crate::store::{TooMany, hash};

const MOST_MEMBERS: u32 = 12_000;

const WITH_ITS_CLONES: &str = "WITH RECURSIVE family (id) AS \
    (SELECT ?1 UNION SELECT host_id FROM members, family WHERE clone_of = family.id) SELECT id FROM family";

/// A host that asks to join.
pub struct Applicant<'a> {
    pub host: &'a Host,
    /// The token that it has made for itself.
    pub token: &'a str,
    /// The one that the viewer no longer takes.
    pub former_token: Option<&'a str>,
    /// The id of the enrolment token that it shows.
    pub enrolment: &'a str,
}

#[derive(Debug, thiserror::Error)]
#[error("this host was revoked or removed after that line was made. An admin can let it back, or make a new line")]
pub struct Banned;

/// What a check-in says of its host.
pub struct Contact<'a> {
    pub name: &'a str,
    pub agent_version: &'a str,
    pub turn: u32,
    pub nonce: &'a str,
    pub silent_after_seconds: u32,
    /// Its agent runs with `--once`.
    pub only_visits: bool,
    /// It has been told that this check-in is superseded.
    pub insists: bool,
}

/// What a host says of its requests when it checks in.
pub enum Visit<'a> {
    /// On the request with this id.
    Working(&'a str),
    /// With how its last request ended, if it knows.
    Idle(Option<&'a Outcome>),
}

#[derive(Debug, PartialEq)]
pub enum Standing {
    Current,
    Superseded,
    /// Its token is this check-in's nonce from now on.
    Clone,
}

impl Lab<'_> {
    /// The host keeps the id that it has for itself, and so its history, unless that id is in use: by a host with
    /// another token, revoked or not, or by the viewer when the agent is not its own. A repeat is harmless.
    pub fn admit(&self, Applicant { host, token, former_token, enrolment }: Applicant) -> Result<()> {
        let is_viewers =
            host.id == self.store()?.host_id()? && !self.store()?.memberships()?.iter().any(|own| own.token == token);
        let former_token = former_token.map(hash);
        self.store()?.change(|connection| {
            if is_known(connection, token)? {
                return Ok(());
            }
            let revoked =
                "SELECT host_id FROM tokens JOIN members USING (host_id) WHERE sha256 = ? AND revoked_with NOT NULL";
            let former_id: Option<String> =
                connection.query_row(revoked, [&former_token], |row| row.get(0)).optional()?;
            let id = former_id.as_ref().unwrap_or(&host.id);
            let ban = "SELECT 1 FROM bans WHERE enrolment = ? AND (host_id = ? OR token_sha256 = ?)";
            ensure!(!connection.prepare(ban)?.exists(params![enrolment, id, former_token])?, Banned);

            // A clone has its original's id, and a token that the viewer may have forgotten.
            let in_use = "SELECT 1 FROM members LEFT JOIN tokens USING (host_id) \
                          WHERE host_id = ? AND (tokens.id NOT NULL OR ? NOT NULL)";
            let is_taken =
                former_id.is_none() && (is_viewers || connection.prepare(in_use)?.exists(params![id, former_token])?);
            let id = if is_taken { Uuid::new_v4().to_string() } else { id.clone() };
            add(connection, &id, &host.name, token, None)
        })
    }

    /// Notes a contact, and returns the host's next request if it is free for one.
    pub fn check_in(&self, host: &str, contact: &Contact, visit: Visit) -> Result<(Standing, Option<HostRequest>)> {
        let standing = self.note_contact(host, contact)?;
        if standing != Standing::Current {
            return Ok((standing, None));
        }
        let next = match visit {
            Visit::Working(request) => self.prolong_request(host, request, contact.silent_after_seconds).map(|()| None),
            Visit::Idle(outcome) => self.end_requests(host, outcome).and_then(|()| self.next_request(host)),
        };
        Ok((standing, next?))
    }

    fn note_contact(&self, host: &str, contact: &Contact) -> Result<Standing> {
        let work = |connection: &Connection| {
            if is_known(connection, contact.nonce)? {
                return Ok(Standing::Clone);
            } else if note(connection, host, contact)? {
                return Ok(Standing::Current);
            } else if !contact.insists {
                return Ok(Standing::Superseded);
            }
            let clone = Uuid::new_v4().to_string();
            add(connection, &clone, contact.name, contact.nonce, Some(host))?;
            note(connection, &clone, contact).map(|_| Standing::Clone)
        };
        // Only one that insists can add a host. Losing any other leaves the viewer a turn behind, which does no harm.
        if contact.insists { self.store()?.change(work) } else { self.store()?.change_unsynced(work) }
    }

    /// The turn of the host's last check-in.
    pub fn turn_of(&self, host: &str) -> Result<u32> {
        let query = "SELECT turn FROM members WHERE host_id = ?";
        self.store()?.with(|connection| {
            Ok(connection.query_row(query, [host], |row| row.get(0)).optional()?.unwrap_or_default())
        })
    }

    /// Keeps the host and its clones out, and returns their ids. Their runs stay.
    pub fn revoke_host(&self, name: &str) -> Result<Vec<String>> {
        let host = &self.host_named(name)?.id;
        self.store()?.change(|connection| {
            let mut family = connection.prepare(WITH_ITS_CLONES)?;
            let family: Vec<String> = family.query_map([host], |row| row.get(0))?.collect::<Result<_, _>>()?;
            for id in &family {
                let suspend = "UPDATE members SET revoked_with = coalesce(revoked_with, ?) WHERE host_id = ?";
                connection.execute(suspend, [host, id])?;
                ban(connection, id)?;
                end_waiting_requests(connection, id)?;
            }
            Ok(family)
        })
    }

    /// With the clones that were revoked along with it. Returns its id.
    pub fn let_back(&self, name: &str) -> Result<String> {
        let host = &self.host_named(name)?.id;
        let members = "FROM members WHERE host_id = ?1 OR revoked_with = ?1";
        self.store()?.change(|connection| {
            connection.execute(&format!("DELETE FROM bans WHERE host_id IN (SELECT host_id {members})"), [host])?;
            let restore = format!("UPDATE members SET revoked_with = NULL WHERE host_id IN (SELECT host_id {members})");
            Ok(connection.execute(&restore, [host]).map(|_| host.clone())?)
        })
    }

    /// For a host that goes of its own accord, and may come back with any line.
    pub fn end_membership(&self, host: &str) -> Result<()> {
        self.store()?.change(|connection| {
            connection.execute("DELETE FROM tokens WHERE host_id = ?", [host])?;
            end_waiting_requests(connection, host)
        })
    }

    pub fn has_members(&self) -> Result<bool> {
        self.store()?.with(|connection| Ok(connection.prepare_cached("SELECT 1 FROM members")?.exists([])?))
    }
}

pub(super) fn ban(connection: &Connection, host: &str) -> Result<()> {
    let ban = "INSERT OR IGNORE INTO bans SELECT id, ?1, (SELECT sha256 FROM tokens WHERE host_id = ?1) \
               FROM tokens WHERE host_id IS NULL AND role = 'enrol'";
    Ok(connection.prepare_cached(ban)?.execute([host]).map(drop)?)
}

fn end_waiting_requests(connection: &Connection, host: &str) -> Result<()> {
    Ok(connection.execute("UPDATE requests SET expires_at = 0 WHERE host_id = ?", [host]).map(drop)?)
}

fn is_known(connection: &Connection, token: &str) -> Result<bool> {
    Ok(connection.prepare_cached("SELECT 1 FROM tokens WHERE sha256 = ?")?.exists([hash(token)])?)
}

fn add(connection: &Connection, id: &str, name: &str, token: &str, clone_of: Option<&str>) -> Result<()> {
    let count: u32 = connection.query_one("SELECT count(*) FROM members", [], |row| row.get(0))?;
    ensure!(count < MOST_MEMBERS, TooMany(format!("a viewer takes {MOST_MEMBERS} hosts; remove one first")));
    connection.execute("INSERT OR IGNORE INTO hosts (id, name) VALUES (?, ?)", [id, name])?;
    let member =
        "INSERT INTO members (host_id, clone_of) VALUES (?, ?) ON CONFLICT DO UPDATE SET turn = 0, revoked_with = NULL";
    connection.execute(member, params![id, clone_of])?;
    let insert = "INSERT OR REPLACE INTO tokens (id, sha256, role, host_id) VALUES (?, ?, 'host', ?)";
    Ok(connection.execute(insert, params![new_id(), hash(token), id]).map(drop)?)
}

/// False, with nothing changed, if the check-in has been superseded. A viewer that was restored from a backup is
/// behind its hosts, so any later turn will do.
fn note(connection: &Connection, host: &str, contact: &Contact) -> Result<bool> {
    let update = "UPDATE members SET turn = ?2, nonce_sha256 = ?3, agent_version = ?4, last_contact = unixepoch(), \
                  silent_from = unixepoch() + ?5, only_visits = ?6 \
                  WHERE host_id = ?1 AND (turn < ?2 OR (turn, nonce_sha256) = (?2, ?3))";
    let values = params![
        host,
        contact.turn,
        hash(contact.nonce),
        contact.agent_version,
        contact.silent_after_seconds,
        contact.only_visits
    ];
    let is_current = connection.prepare_cached(update)?.execute(values)? > 0;
    if is_current {
        let rename = "UPDATE hosts SET name = ?2 WHERE id = ?1 AND name != ?2";
        connection.prepare_cached(rename)?.execute([host, contact.name])?;
    }
    Ok(is_current)
}

#[cfg(test)]
impl<'a> Applicant<'a> {
    pub fn new(host: &'a Host, token: &'a str) -> Self {
        Self { host, token, former_token: None, enrolment: "" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lab::temporary;

    fn check_in(lab: Lab, token: &str, turn: u32, nonce: &str) -> bool {
        let host = lab.holder(token).unwrap().unwrap().host.unwrap();
        let contact = Contact {
            name: nonce,
            agent_version: "1",
            turn,
            nonce,
            silent_after_seconds: 60,
            only_visits: false,
            insists: false,
        };
        let count = lab.hosts(false).unwrap().len();
        match lab.note_contact(&host, &contact).unwrap() {
            Standing::Superseded => {
                assert_eq!(lab.hosts(false).unwrap().len(), count, "a late message alone makes no clone");
                lab.note_contact(&host, &Contact { insists: true, ..contact }).unwrap() == Standing::Clone
            }
            standing => standing == Standing::Clone,
        }
    }

    #[test]
    fn repeats_and_new_names_are_the_same_host_and_each_copy_becomes_one_clone() {
        let (_folder, history) = temporary();
        let lab = history.lab();
        (0..2).for_each(|_| lab.admit(Applicant::new(&Host { id: "h".into(), name: "box".into() }, "t")).unwrap());
        for (turn, nonce) in [(1, "a"), (1, "a"), (2, "b"), (9, "ahead of a backup")] {
            assert!(!check_in(lab, "t", turn, nonce));
        }
        assert_eq!(
            (lab.hosts(false).unwrap().len(), lab.host_named("h").unwrap().name.as_str()),
            (1, "ahead of a backup")
        );

        // Two copies of an image that was made at turn 2.
        assert!(check_in(lab, "t", 2, "b") && !check_in(lab, "b", 3, "first copy"));
        assert!(check_in(lab, "t", 2, "b") && check_in(lab, "b", 3, "second copy"));
        assert_eq!(lab.hosts(false).unwrap().len(), 3);
        assert_eq!(lab.host_named("first copy").unwrap().clone_of.as_deref(), Some("h"));
    }

    #[test]
    fn a_second_machine_that_joins_with_the_same_id_gets_another() {
        let (_folder, history) = temporary();
        let lab = history.lab();
        for token in ["one", "two"] {
            lab.admit(Applicant::new(&Host { id: "h".into(), name: "box".into() }, token)).unwrap();
        }
        assert_ne!(lab.holder("one").unwrap().unwrap().host, lab.holder("two").unwrap().unwrap().host);
        assert!(lab.host_named("BOX").err().unwrap().to_string().starts_with("several hosts"));

        let viewers = Host { id: history.host().id, name: "from the viewer's image".into() };
        lab.admit(Applicant::new(&viewers, "three")).unwrap();
        assert_ne!(lab.holder("three").unwrap().unwrap().host, Some(viewers.id));
    }
}
