//! Who may use the service. Only a token's hash is stored.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Lab;
use crate::report::wire_name;
use crate::store::{NotFound, hash, moment, new_secret};

/// How long an enrolment token lasts unless its maker says otherwise.
pub const ENROLMENT_SECONDS: i64 = 24 * 60 * 60;

const IS_CURRENT: &str = "(expires_at IS NULL OR expires_at > unixepoch())";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Sees everything, and starts and changes things
    Admin,
    /// Sees everything
    Read,
    /// Lets hosts join
    #[value(alias = "enroll")]
    Enrol,
    #[value(skip)]
    Host,
}

#[derive(Serialize)]
pub struct Token {
    pub id: String,
    pub name: String,
    pub role: Role,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

/// Whoever has shown a valid token.
#[derive(Clone)]
pub struct Holder {
    pub token_id: String,
    pub role: Role,
    pub host: Option<String>,
}

impl FromSql for Role {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_value(value.as_str()?.into()).map_err(FromSqlError::other)
    }
}

impl Token {
    const COLUMNS: &str = "id, name, role, created_at, expires_at";

    fn read(row: &Row) -> rusqlite::Result<Self> {
        let (id, name, role, created_at, expires_at): (_, _, _, _, Option<i64>) = row.try_into()?;
        Ok(Self { id, name, role, created_at: moment(created_at), expires_at: expires_at.map(moment) })
    }
}

pub(super) fn new_id() -> String {
    Uuid::new_v4().simple().to_string()[..12].to_owned()
}

impl Lab<'_> {
    /// The secret cannot be had again.
    pub fn create_token(&self, name: &str, role: Role, lifetime_seconds: Option<i64>) -> Result<(Token, String)> {
        let insert = format!(
            "INSERT INTO tokens (id, sha256, role, name, expires_at) VALUES (?, ?, ?, ?, unixepoch() + ?) RETURNING {}",
            Token::COLUMNS
        );
        let secret = new_secret();
        let values = params![new_id(), hash(&secret), wire_name(role), name, lifetime_seconds];
        Ok((self.store()?.change(|connection| Ok(connection.query_one(&insert, values, Token::read)?))?, secret))
    }

    /// A secret of its own for a browser. It ends when the holder's token does, if that is sooner.
    pub fn open_session(&self, holder: &Holder, lifetime_seconds: i64) -> Result<String> {
        let insert = "INSERT INTO tokens (id, sha256, role, parent, expires_at) SELECT ?1, ?2, role, id, \
                      min(unixepoch() + ?3, coalesce(expires_at, unixepoch() + ?3)) FROM tokens WHERE id = ?4";
        let secret = new_secret();
        self.store()?.execute(&format!("DELETE FROM tokens WHERE NOT {IS_CURRENT}"), &[])?;
        self.store()?.execute(insert, params![new_id(), hash(&secret), lifetime_seconds, holder.token_id])?;
        Ok(secret)
    }

    pub fn close_session(&self, secret: &str) -> Result<()> {
        self.store()?.execute("DELETE FROM tokens WHERE sha256 = ? AND parent NOT NULL", params![hash(secret)])
    }

    pub fn holder(&self, secret: &str) -> Result<Option<Holder>> {
        let query = format!(
            "SELECT id, role, host_id FROM tokens LEFT JOIN members USING (host_id) \
             WHERE sha256 = ? AND {IS_CURRENT} AND revoked_with IS NULL"
        );
        let holder = |row: &Row| row.try_into().map(|(token_id, role, host)| Holder { token_id, role, host });
        self.store()?
            .with(|connection| Ok(connection.prepare_cached(&query)?.query_row([hash(secret)], holder).optional()?))
    }

    /// Those that people made, and that still hold.
    pub fn tokens(&self) -> Result<Vec<Token>> {
        let columns = Token::COLUMNS;
        let query = format!("SELECT {columns} FROM tokens WHERE coalesce(parent, host_id) IS NULL AND {IS_CURRENT}");
        self.store()?
            .with(|connection| Ok(connection.prepare(&query)?.query_map([], Token::read)?.collect::<Result<_, _>>()?))
    }

    pub fn has_admin(&self) -> Result<bool> {
        Ok(self.tokens()?.iter().any(|token| token.role == Role::Admin))
    }

    /// The tokens with which hosts may join now.
    pub fn invitations(&self) -> Result<Vec<Token>> {
        Ok(self.tokens()?.into_iter().filter(|token| token.role == Role::Enrol).collect())
    }

    pub fn revoke_invitation(&self, id: &str) -> Result<()> {
        let is_one = self.invitations()?.iter().any(|token| token.id == id);
        ensure!(is_one, NotFound("no join line that still holds has that id".to_owned()));
        self.revoke_token(id)
    }

    /// Also ends the sessions that were opened with it.
    pub fn revoke_token(&self, id: &str) -> Result<()> {
        let count = self.store()?.with(|it| Ok(it.execute("DELETE FROM tokens WHERE id = lower(trim(?))", [id])?))?;
        ensure!(count > 0, NotFound("no token has that id; `cudoctor token list` shows them".to_owned()));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lab::temporary;

    #[test]
    fn a_token_and_its_sessions_end_when_it_expires_or_is_revoked() {
        let (_folder, history) = temporary();
        let lab = history.lab();
        let (_, expired) = lab.create_token("", Role::Enrol, Some(0)).unwrap();
        assert!(lab.holder(&expired).unwrap().is_none());

        let (token, secret) = lab.create_token("ann", Role::Read, None).unwrap();
        let session = lab.open_session(&lab.holder(&format!(" {secret}\r\n")).unwrap().unwrap(), 60).unwrap();
        assert_eq!((lab.holder(&session).unwrap().unwrap().role, lab.tokens().unwrap().len()), (Role::Read, 1));
        lab.revoke_token(&token.id).unwrap();
        assert!(lab.holder(&secret).unwrap().is_none() && lab.holder(&session).unwrap().is_none());
    }
}
