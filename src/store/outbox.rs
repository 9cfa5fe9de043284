//! What this host keeps for each viewer that it reports to: its credentials, and the runs that are still to send.

use anyhow::Result;
use rusqlite::{OptionalExtension, Row, params};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::stored_run::load;
use super::{Store, StoredRun};

/// It is on disk before any of it is sent, so that a crash leads to a repeat and never to a second host.
#[derive(Clone)]
pub struct Membership {
    pub viewer: String,
    pub token: String,
    /// Of the check-in to send next.
    pub turn: u32,
    pub nonce: String,
    joined_with: Option<Vec<u8>>,
}

impl Membership {
    pub fn new(viewer: &str) -> Self {
        Self { viewer: viewer.to_owned(), token: new_secret(), turn: 1, nonce: new_secret(), joined_with: None }
    }

    pub fn has_joined(&self) -> bool {
        self.joined_with.is_some()
    }

    pub fn has_joined_with(&self, enrolment_token: &str) -> bool {
        self.joined_with == Some(hash(enrolment_token))
    }

    /// What follows a check-in that has been answered.
    pub fn next(&self, is_clone: bool) -> Self {
        let token = if is_clone { &self.nonce } else { &self.token };
        Self { token: token.clone(), turn: self.turn + 1, nonce: new_secret(), ..self.clone() }
    }
}

/// It has 244 random bits, so a plain hash protects it.
pub fn new_secret() -> String {
    format!("cudoctor_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}

pub fn hash(secret: &str) -> Vec<u8> {
    Sha256::digest(secret.trim()).to_vec()
}

impl Store {
    pub fn memberships(&self) -> Result<Vec<Membership>> {
        let read = |row: &Row| {
            let (viewer, token, turn, nonce, joined_with) = row.try_into()?;
            Ok(Membership { viewer, token, turn, nonce, joined_with })
        };
        self.with(|it| Ok(it.prepare("SELECT * FROM viewers")?.query_map([], read)?.collect::<Result<_, _>>()?))
    }

    pub fn keep_membership(&self, it: &Membership) -> Result<()> {
        let keep = "INSERT INTO viewers VALUES (?1, ?2, ?3, ?4, ?5) \
                    ON CONFLICT DO UPDATE SET token = ?2, turn = ?3, nonce = ?4, joined_with = ?5";
        self.execute(keep, params![it.viewer, it.token, it.turn, it.nonce, it.joined_with])
    }

    /// Queues the runs that were made before, too: the viewer needs the last one that worked.
    pub fn note_joining(&self, membership: &mut Membership, enrolment_token: &str) -> Result<()> {
        let (viewer, joined_with) = (&membership.viewer, hash(enrolment_token));
        self.change(|connection| {
            connection.execute("UPDATE viewers SET joined_with = ? WHERE url = ?", params![joined_with, viewer])?;
            Ok(connection
                .execute("INSERT OR IGNORE INTO outbox SELECT ?, seq FROM runs WHERE NOT imported", [viewer])?)
        })?;
        membership.joined_with = Some(joined_with);
        Ok(())
    }

    pub fn move_viewer(&self, membership: &mut Membership, to: &str) -> Result<()> {
        self.execute(
            "UPDATE OR REPLACE viewers SET url = ?1 WHERE url = ?2 AND url != ?1",
            params![to, membership.viewer],
        )?;
        to.clone_into(&mut membership.viewer);
        Ok(())
    }

    pub fn leave_viewer(&self, viewer: &str) -> Result<()> {
        self.execute("DELETE FROM viewers WHERE url = ?", params![viewer])
    }

    /// The oldest run after `seq` that the viewer has not acknowledged.
    pub fn next_to_send(&self, viewer: &str, seq: i64) -> Result<Option<StoredRun>> {
        let query = "SELECT seq FROM outbox WHERE viewer = ? AND seq > ? ORDER BY seq";
        self.with(|connection| {
            let found = connection.prepare_cached(query)?.query_row(params![viewer, seq], |row| row.get(0));
            found.optional()?.map(|seq| load(connection, seq)).transpose()
        })
    }

    pub fn note_sent(&self, viewer: &str, seq: i64) -> Result<()> {
        self.execute("DELETE FROM outbox WHERE viewer = ? AND seq = ?", params![viewer, seq])
    }
}
