//! A viewer's dealings with the agents of its hosts.

use anyhow::Result;
use serde_json::Value;

use super::Lab;
use crate::store::{Applicant, Contact, HostRequest, Outcome, Standing};

/// What a host says of its requests when it checks in.
pub enum Visit<'a> {
    /// On the request with this id.
    Working(&'a str),
    /// With how its last request ended, if it knows.
    Idle(Option<&'a Outcome>),
}

impl Lab<'_> {
    pub fn has_members(&self) -> Result<bool> {
        self.store()?.has_members()
    }

    pub fn admit(&self, applicant: Applicant) -> Result<()> {
        self.store()?.join(applicant)
    }

    /// Revokes a host with its clones, or removes it with its runs. Returns their ids, its own first.
    pub fn dismiss(&self, name: &str, remove: bool) -> Result<Vec<String>> {
        let store = self.store()?;
        let id = store.host(name)?.id;
        if remove { store.remove_host(&id).map(|()| vec![id]) } else { store.revoke_host(&id) }
    }

    /// Returns its id.
    pub fn let_back(&self, name: &str) -> Result<String> {
        let store = self.store()?;
        let id = store.host(name)?.id;
        store.let_back(&id).map(|()| id)
    }

    pub fn end_membership(&self, host: &str) -> Result<()> {
        self.store()?.end_membership(host)
    }

    pub fn turn_of(&self, host: &str) -> Result<u32> {
        self.store()?.turn_of(host)
    }

    pub fn has_running_request(&self, host: &str) -> Result<bool> {
        self.store()?.has_running_request(host)
    }

    /// Notes a contact, and returns the host's next request if it is free for one.
    pub fn check_in(&self, host: &str, contact: &Contact, visit: Visit) -> Result<(Standing, Option<HostRequest>)> {
        let store = self.store()?;
        let standing = store.check_in(host, contact)?;
        if standing != Standing::Current {
            return Ok((standing, None));
        }
        let next = match visit {
            Visit::Working(request) => {
                store.prolong_request(host, request, contact.silent_after_seconds).map(|()| None)
            }
            Visit::Idle(outcome) => store.end_requests(host, outcome).and_then(|()| store.next_request(host)),
        };
        Ok((standing, next?))
    }

    /// Asks one host, or `all`, for a job.
    pub fn request(&self, name: &str, job: &Value, expiry_seconds: Option<u32>) -> Result<Vec<HostRequest>> {
        self.store()?.request(&self.addressees(name)?, job, expiry_seconds)
    }

    pub fn next_request(&self, host: &str) -> Result<Option<HostRequest>> {
        self.store()?.next_request(host)
    }

    /// False if it is no longer waiting.
    pub fn start_request(&self, host: &str, id: &str, seconds: u32) -> Result<bool> {
        self.store()?.start_request(host, id, seconds)
    }

    pub fn find_request(&self, id: &str) -> Result<HostRequest> {
        self.store()?.find_request(id)
    }

    pub fn open_requests(&self) -> Result<u32> {
        self.store()?.open_requests()
    }

    pub fn recent_requests(&self, host: &str) -> Result<Vec<HostRequest>> {
        self.store()?.recent_requests(host)
    }
}
