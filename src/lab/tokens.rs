//! Who may use the service: tokens, and the browser sessions that they open.

use anyhow::{Result, ensure};

use super::Lab;
use crate::store::{ENROLMENT_SECONDS, Holder, NotFound, Role, Token};

impl Lab<'_> {
    /// Whom a token, or a session's secret, stands for.
    pub fn holder(&self, secret: &str) -> Result<Option<Holder>> {
        self.store()?.holder(secret)
    }

    pub fn open_session(&self, holder: &Holder, seconds: i64) -> Result<String> {
        self.store()?.open_session(holder, seconds)
    }

    pub fn close_session(&self, secret: &str) -> Result<()> {
        self.store()?.close_session(secret)
    }

    pub fn has_admin(&self) -> Result<bool> {
        Ok(self.store()?.tokens()?.iter().any(|token| token.role == Role::Admin))
    }

    /// The tokens with which hosts may join now.
    pub fn invitations(&self) -> Result<Vec<Token>> {
        Ok(self.store()?.tokens()?.into_iter().filter(|token| token.role == Role::Enrol).collect())
    }

    pub fn revoke_invitation(&self, id: &str) -> Result<()> {
        let is_one = self.invitations()?.iter().any(|token| token.id == id);
        ensure!(is_one, NotFound("no join line that still holds has that id".to_owned()));
        self.store()?.revoke_token(id)
    }

    /// A token with which hosts may join, and its secret.
    pub fn invite(&self) -> Result<(Token, String)> {
        self.store()?.create_token("a line to join", Role::Enrol, Some(ENROLMENT_SECONDS))
    }
}
