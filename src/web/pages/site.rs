//! Gathers what every page shows around its own content.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use crate::diagnose::JobState;
use crate::history::PageSettings;
use crate::views::{Offer, RunningJob, Site};
use crate::web::access::Caller;
use crate::web::{Problem, Service};

impl Service {
    pub(super) async fn offer(&self) -> Result<Offer, Problem> {
        self.ask(|doctor| {
            let PageSettings { environment, python } = doctor.history.page_settings();
            Ok(Offer { environment, python, pythons: doctor.history.pythons() })
        })
        .await
    }

    pub async fn site(&self, caller: Option<&Caller>) -> Site {
        let Some(caller) = caller else { return Site { is_reader: true, ..Site::default() } };
        let mut jobs = Vec::new();
        for job in self.jobs.running() {
            if let JobState::Running(progress) = job.state() {
                jobs.push(RunningJob { id: job.id.clone(), noun: job.kind.noun(), progress, is_awaited: false });
            }
        }
        let holder = if jobs.is_empty() { self.ask(|doctor| Ok(doctor.gpu_holder())).await } else { Ok(None) };
        Site {
            is_reader: !caller.is_admin(),
            is_signed_in: caller.is_signed_in,
            jobs,
            other_job: holder.unwrap_or_default(),
        }
    }
}

impl FromRequestParts<Service> for Site {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self, Problem> {
        Ok(service.site(parts.extensions.get()).await)
    }
}
