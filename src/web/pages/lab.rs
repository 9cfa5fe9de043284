//! The lab's page, and the line with which hosts join.

use std::collections::HashMap;
use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::{Html, IntoResponse};
use serde::{Deserialize, Serialize};

use super::shelf::Shelf;
use super::{PageResult, go_to, show};
use crate::lab::{HostRequest, Token};
use crate::report::profile::{DRIVER, GPU};
use crate::store::HostState;
use crate::views::Site;
use crate::views::lab::{self, CauseGroup, Grid, Model, Tally};
use crate::web::lab::Invitation;
use crate::web::{Problem, Service};

const HOSTS_ON_A_PAGE: usize = 100;

static INVITATIONS: Shelf<Invitation> = Shelf::new();

#[derive(Template)]
#[template(path = "lab.html")]
struct LabPage<'a> {
    site: Site,
    tally: Tally,
    narrowing: &'a Narrowing,
    /// One page of those that match.
    hosts: &'a [&'a HostState],
    matches: usize,
    is_empty: bool,
    invitations: Vec<Token>,
    has_members: bool,
    any_works: bool,
    open_requests: u32,
    /// By host.
    failed_requests: HashMap<String, HostRequest>,
    causes: Vec<CauseGroup<'a>>,
    grid: Grid<'a>,
    models: Vec<Model<'a>>,
}

#[derive(Template)]
#[template(path = "invitation.html")]
struct InvitationPage {
    site: Site,
    invitation: Arc<Invitation>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Narrowing {
    cause: Option<String>,
    /// Part of a host's name, label, verdict, cause, GPU or driver.
    #[serde(default)]
    q: String,
    /// How many of the hosts that match come before this page.
    #[serde(default)]
    skip: usize,
}

impl Narrowing {
    fn matches(&self, host: &HostState, lower_case_words: &str) -> bool {
        let has =
            |cause: &String| host.cause.as_ref() == Some(cause) || host.standing.iter().any(|it| it.cause == *cause);
        if self.cause.as_ref().is_some_and(|cause| !has(cause)) {
            return false;
        } else if lower_case_words.is_empty() {
            return true;
        }
        let state = if host.revoked {
            "revoked"
        } else if host.silent {
            "silent"
        } else {
            ""
        };
        let texts = [
            host.title(),
            &host.name,
            host.verdict.as_str(),
            host.cause.as_deref().unwrap_or_default(),
            state,
            host.fact(GPU),
            host.fact(DRIVER),
        ];
        texts.iter().any(|text| text.to_lowercase().contains(lower_case_words))
    }

    fn query_from(&self, skip: usize) -> String {
        serde_urlencoded::to_string(Self { skip, ..self.clone() }).unwrap_or_default()
    }
}

impl LabPage<'_> {
    fn previous(&self) -> Option<String> {
        let skip = self.narrowing.skip;
        (skip > 0).then(|| self.narrowing.query_from(skip.saturating_sub(HOSTS_ON_A_PAGE)))
    }

    fn next(&self) -> Option<String> {
        let skip = self.narrowing.skip.saturating_add(HOSTS_ON_A_PAGE);
        (skip < self.matches).then(|| self.narrowing.query_from(skip))
    }
}

pub async fn overview(State(service): State<Service>, site: Site, Query(narrowing): Query<Narrowing>) -> PageResult {
    let all = service.hosts().await?;
    let page = service.ask(move |doctor| {
        let all: Vec<&HostState> = all.iter().map(Arc::as_ref).collect();
        let words = narrowing.q.trim().to_lowercase();
        let is_chosen = |host: &&HostState| narrowing.matches(host, &words);
        let current: Vec<_> = all.iter().copied().filter(|host| !host.revoked).collect();
        let chosen: Vec<_> = all.iter().copied().filter(is_chosen).collect();
        let from_this_page = chosen.get(narrowing.skip..).unwrap_or_default();
        let mut failed_requests = doctor.history.lab().failed_requests()?;
        all.iter().filter(|host| host.revoked).for_each(|host| _ = failed_requests.remove(&host.id));
        let page = LabPage {
            invitations: if site.is_reader { Vec::new() } else { doctor.history.lab().invitations()? },
            site,
            tally: Tally::of(&current),
            narrowing: &narrowing,
            hosts: &from_this_page[..from_this_page.len().min(HOSTS_ON_A_PAGE)],
            matches: chosen.len(),
            is_empty: all.is_empty(),
            has_members: all.iter().copied().any(HostState::takes_requests),
            any_works: all.iter().copied().any(lab::is_a_yardstick),
            open_requests: doctor.history.lab().open_requests()?,
            failed_requests,
            causes: lab::causes(&current),
            grid: lab::grid(current.iter().copied().filter(|host| host.works() || is_chosen(host))),
            models: lab::models(&current, None),
        };
        Ok(page.render()?)
    });
    Ok(Html(page.await?).into_response())
}

pub async fn invite(State(service): State<Service>, headers: HeaderMap) -> PageResult {
    go_to(&format!("/invite/{}", INVITATIONS.put(service.invite(&headers).await?, 0)))
}

pub async fn invitation(site: Site, Path(id): Path<String>) -> PageResult {
    let gone = "that line is no longer shown, though it may still work. \"Add hosts\" on the Hosts page makes another";
    show(&InvitationPage { site, invitation: INVITATIONS.get(&id).ok_or_else(|| Problem::not_found(gone))? })
}

pub async fn revoke_invitation(State(service): State<Service>, Path(id): Path<String>) -> PageResult {
    service.ask(move |doctor| doctor.history.lab().revoke_invitation(&id)).await?;
    go_to("/hosts")
}
