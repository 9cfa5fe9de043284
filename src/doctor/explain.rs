//! Explains a log, or the end of a user's program.

use std::process::ExitStatus;

use anyhow::Result;

use super::{Diagnosis, Doctor, Request};
use crate::causes::signs::{self, Platforms};
use crate::causes::{self, Case, Suspect};
use crate::gpu::Watcher;
use crate::logs::{self, Log};
use crate::program::{Program, Watched};
use crate::report::{Explanation, Standing};

/// Every platform that this binary can be running on.
const HERE: Platforms = if cfg!(windows) { signs::WINDOWS } else { signs::UNIX };

/// Where a log from another machine was made.
#[derive(Clone, Copy, Debug, clap::ValueEnum, serde::Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Wsl,
    Linux,
    Container,
    Windows,
}

/// The suspects of one case, with the probe that they were checked against.
pub struct Inquiry {
    pub suspects: Vec<Suspect>,
    diagnosis: Option<Diagnosis>,
}

impl Origin {
    fn platforms(self) -> Platforms {
        match self {
            Self::Wsl => signs::WSL,
            Self::Linux => signs::LINUX,
            Self::Container => signs::CONTAINER,
            Self::Windows => signs::WINDOWS,
        }
    }
}

impl Inquiry {
    pub fn into_explanation(self) -> Explanation {
        let machine = self.diagnosis.as_ref().map(|diagnosis| &diagnosis.machine);
        let candidates = self.suspects.into_iter().map(|suspect| suspect.into_candidate(machine)).collect();
        Explanation {
            candidates,
            run: self.diagnosis.filter(|it| it.report.warnings.is_empty()).map(|it| it.report.id),
        }
    }
}

impl Doctor {
    /// With an `origin`, this machine is not consulted.
    pub fn explain(
        &self,
        log: &[u8],
        origin: Option<Origin>,
        probe: &Request,
        watcher: &dyn Watcher,
    ) -> Result<Explanation> {
        let log = logs::scan(&causes::DICTIONARY, log)?;
        let inquiry = match origin {
            Some(origin) => Inquiry { suspects: causes::suspects_on(origin.platforms(), &log), diagnosis: None },
            None if causes::suspects_on(HERE, &log).is_empty() => return Ok(Explanation::default()),
            None => self.inquire(Case { log: &log, program: None }, probe, watcher)?,
        };
        Ok(inquiry.into_explanation())
    }

    /// None when nothing points at CUDA, whatever the exit status.
    pub fn explain_end(
        &self,
        watched: Watched,
        program: Option<&Program>,
        probe: &Request,
        watcher: &dyn Watcher,
    ) -> Result<Option<Inquiry>> {
        let has_gpu_code = program.is_some_and(|program| !program.images.is_empty());
        let mut log = watched.log;
        if let Some(words) = last_words(watched.status).filter(|_| has_gpu_code || watched.used_cuda) {
            log.note(logs::scan(&causes::DICTIONARY, words.as_bytes())?);
        }
        let is_suspicious = has_failed(&log) || program.is_some_and(|it| !it.unresolved_libraries.is_empty());
        if watched.was_interrupted || !(is_suspicious || has_gpu_code) {
            return Ok(None);
        }
        // A launch that nobody checks fails without a word, so GPU code is inspected even after a clean end.
        let inquiry = self.inquire(Case { log: &log, program }, probe, watcher)?;
        let stands =
            |suspect: &Suspect| suspect.is_serious() && (has_failed(&log) || suspect.status == Standing::Confirmed);
        Ok(inquiry.suspects.iter().any(stands).then_some(inquiry))
    }

    fn inquire(&self, case: Case, probe: &Request, watcher: &dyn Watcher) -> Result<Inquiry> {
        let diagnosis = self.diagnose(probe, watcher)?;
        Ok(Inquiry {
            suspects: causes::suspects_here(&diagnosis.machine, &diagnosis.claims, case),
            diagnosis: Some(diagnosis),
        })
    }
}

pub fn has_failed(log: &Log) -> bool {
    causes::suspects_on(HERE, log).iter().any(Suspect::is_serious)
}

/// What a shell would have printed, for the ends that can have a CUDA cause.
fn last_words(status: ExitStatus) -> Option<&'static str> {
    #[cfg(unix)]
    if std::os::unix::process::ExitStatusExt::signal(&status) == Some(libc::SIGKILL) {
        return Some("Killed");
    }
    crate::child::is_bad_access(status).then_some("The CUDA program died of a segmentation fault")
}
