//! This host's standing with one viewer: joining, checking in and uploading.

use anyhow::{Context, Result, anyhow, ensure};

use super::protocol::{Answer, CheckIn, Joining, Offer, PROTOCOL};
use super::viewer::{Refusal, Viewer};
use super::{Fatal, say};
use crate::doctor::Doctor;
use crate::store::{Membership, Outcome};

/// How a host gets in where it has no token of its own yet.
pub struct Credentials {
    pub enrolment_token: Option<String>,
    /// The address under which it has one.
    pub moved_from: Option<String>,
}

pub struct Link<'a> {
    doctor: &'a Doctor,
    viewer: Viewer,
    membership: Membership,
    enrolment_token: Option<String>,
    silent_after_seconds: u32,
    /// The viewer has accepted a nonce that no copy of this machine can have.
    is_identified: bool,
    /// The last run that the viewer has answered for. Those that it refused are offered again at the next start.
    offered_through: i64,
    /// It goes out with the next check-in.
    pub outcome: Option<Outcome>,
}

impl<'a> Link<'a> {
    pub fn new(
        doctor: &'a Doctor,
        viewer: Viewer,
        credentials: Credentials,
        silent_after_seconds: u32,
    ) -> Result<Self> {
        let Credentials { enrolment_token, moved_from } = credentials;
        let known = doctor.store()?.memberships()?;
        let former = known.iter().find(|it| it.has_joined() && Some(&it.viewer) == moved_from.as_ref());
        let membership = former.or(known.iter().find(|it| it.viewer == viewer.url)).cloned();
        if !membership.as_ref().is_some_and(Membership::has_joined) {
            let other = known.iter().find(|it| it.has_joined()).map(|Membership { viewer, .. }| {
                format!(
                    ". It has joined {viewer}: if that is the same viewer, stay one host with --moved-from {viewer}"
                )
            });
            let unjoined = format!("this host has not joined {}", viewer.url);
            let may_join = enrolment_token.is_some() && moved_from.is_none();
            ensure!(may_join, "{unjoined}{}", other.unwrap_or("; paste the line from its Hosts page".to_owned()));
            other.inspect(|other| say(&format!("So far {unjoined}{other}")));
        }
        Ok(Self {
            membership: membership.unwrap_or_else(|| Membership::new(&viewer.url)),
            doctor,
            viewer,
            enrolment_token,
            silent_after_seconds,
            is_identified: false,
            offered_through: 0,
            outcome: None,
        })
    }

    /// Joins if need be, and settles whether this is the host or a clone of it, before anything is filed under it.
    pub fn identify(&mut self) -> Result<()> {
        if self.is_identified {
            return Ok(());
        } else if !self.membership.has_joined() {
            self.join().context("this host has not joined yet")?;
        }
        // This one was prepared before the start, so a copy of this machine has it too.
        if let Err(error) = self.check_in(0) {
            // A revoked host stays out until someone gives it a new token.
            let has_new_token = self.enrolment_token.as_ref().is_some_and(|it| !self.membership.has_joined_with(it));
            if !(error.is::<Fatal>() && has_new_token) {
                return Err(error);
            }
            self.membership = Membership::new(&self.viewer.url);
            return self.identify();
        }
        self.check_in(0)?;
        // Only now, so that a mistyped address changes nothing.
        self.doctor.store()?.move_viewer(&mut self.membership, &self.viewer.url)?;
        self.is_identified = true;
        say(&format!("Reporting to {}", self.viewer.url));
        Ok(())
    }

    fn join(&mut self) -> Result<()> {
        let enrolment_token = self.enrolment_token.as_deref().unwrap_or_default();
        self.doctor.store()?.keep_membership(&self.membership)?;
        let joining = Joining { protocol: PROTOCOL, host: self.doctor.host(), token: self.membership.token.clone() };
        self.viewer.call("join", enrolment_token, &joining).map_err(|error| {
            if Refusal::is_among(&error, &[401, 403]) { anyhow!(Fatal(error.to_string())) } else { error }
        })?;
        self.doctor.store()?.note_joining(&mut self.membership, enrolment_token)
    }

    /// Returns the viewer's next request, waiting up to `wait_seconds` for one.
    pub fn check_in(&mut self, wait_seconds: u32) -> Result<Option<Offer>> {
        let check_in = CheckIn {
            protocol: PROTOCOL,
            name: self.doctor.host().name,
            agent_version: env!("CARGO_PKG_VERSION").to_owned(),
            turn: self.membership.turn,
            nonce: self.membership.nonce.clone(),
            wait_seconds,
            silent_after_seconds: self.silent_after_seconds,
            outcome: self.outcome.clone(),
            insists: false,
        };
        let answer = match self.call("check-in", &check_in) {
            Err(error) if Refusal::is_among(&error, &[409]) => {
                self.call("check-in", &CheckIn { insists: true, ..check_in })
            }
            answer => answer,
        };
        let answer: Answer = serde_json::from_value(answer?)?;
        let next = self.membership.next(answer.clone);
        self.doctor.store()?.keep_membership(&next)?;
        (self.membership, self.outcome) = (next, None);
        if answer.clone {
            say("This machine is a copy of another host. The viewer lists it as a clone from now on");
        }
        Ok(answer.request)
    }

    /// Gives up this host's token, so that it is the same host if it joins again. Returns whether the viewer heard.
    pub fn leave(self) -> Result<bool> {
        let was_heard = self.is_identified && self.call("leave", &()).is_ok();
        self.doctor.store()?.leave_viewer(&self.membership.viewer).map(|()| was_heard)
    }

    /// False if the request has expired meanwhile, as when this machine slept.
    pub fn start(&self, offer: &Offer) -> Result<bool> {
        match self.call("start", &serde_json::json!({"request": offer.id})) {
            Err(error) if Refusal::is_among(&error, &[409]) => Ok(false),
            answer => answer.map(|_| true),
        }
    }

    /// Oldest first, which is how the viewer orders them whatever their dates say.
    pub fn upload(&mut self) -> Result<()> {
        let store = self.doctor.store()?;
        while let Some(run) = store.next_to_send(&self.viewer.url, self.offered_through)? {
            match self.call("runs", &run.json) {
                Err(error) if Refusal::is_among(&error, &[400, 413]) => {
                    say(&format!("Run {} stays on this host, since {error}", run.entry.short_id()));
                }
                answer => {
                    answer?.get("id").filter(|id| **id == run.entry.id).context("the answer acknowledges no run")?;
                    store.note_sent(&self.viewer.url, run.entry.seq)?;
                }
            }
            self.offered_through = run.entry.seq;
        }
        Ok(())
    }

    fn call(&self, route: &str, message: &impl serde::Serialize) -> Result<serde_json::Value> {
        self.viewer.call(route, &self.membership.token, message).map_err(|error| {
            let revoked =
                "the viewer has revoked or removed this host, or never knew it. To join, paste a new line from its Hosts page";
            if Refusal::is_among(&error, &[401]) { anyhow!(Fatal(revoked.to_owned())) } else { error }
        })
    }
}
