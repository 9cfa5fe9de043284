//! Runs in the background, each with an id, a state, progress and a way to cancel it.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

use anyhow::{Result, anyhow};
use tokio::sync::watch;

use super::{Doctor, OtherEnvironment};
use crate::job_control::JobControl;
use crate::report::{Kind, Report};
use crate::request::{Request, Work};
use crate::store::{JobRecord, NotFound, TooMany};

const MOST_UNFINISHED: usize = 8;
const MOST_REMEMBERED: usize = 32;
pub const INTERRUPTED: &str = "the service was stopped or restarted before this job ended, and nothing was stored";

pub struct Jobs {
    pub doctor: Arc<Doctor>,
    recent: Mutex<VecDeque<Arc<Job>>>,
}

pub struct Job {
    pub id: String,
    pub kind: Kind,
    /// None for a job of an earlier service.
    request: Option<Request>,
    state: watch::Sender<JobState>,
    stop: OnceLock<Stop>,
    other_environment: OnceLock<OtherEnvironment>,
}

#[derive(PartialEq)]
enum Stop {
    Cancelled,
    WithTheService,
}

#[derive(Clone)]
pub enum JobState {
    /// With what it is doing now.
    Running(String),
    Done(Arc<Report>),
    Failed(Arc<anyhow::Error>),
    Cancelled,
    /// The service stopped under it.
    Interrupted,
}

impl Jobs {
    pub fn new(doctor: Doctor) -> Self {
        Self { doctor: Arc::new(doctor), recent: Mutex::default() }
    }

    /// Joins an identical job that is under way, or starts a new one. With `tries_the_other`, a quick probe also looks at
    /// the other of the service's own environment and a fresh shell's.
    pub fn start(&self, request: Request, tries_the_other: bool) -> Result<Arc<Job>> {
        let mut recent = self.recent();
        let unfinished: Vec<_> = recent.iter().filter(|job| job.is_running()).collect();
        if let Some(&same) = unfinished.iter().find(|job| job.request.as_ref() == Some(&request) && !job.is_cancelled())
        {
            return Ok(Arc::clone(same));
        } else if unfinished.len() >= MOST_UNFINISHED {
            let reason =
                format!("{MOST_UNFINISHED} jobs are waiting for the GPU already; try again when they have ended");
            return Err(TooMany(reason).into());
        }
        let (id, starting) = (uuid::Uuid::new_v4().to_string(), JobState::Running("Starting".to_owned()));
        let job = Arc::new(Job { request: Some(request.clone()), ..Job::new(id, request.work.kind(), starting) });
        let (doctor, running) = (Arc::clone(&self.doctor), Arc::clone(&job));
        // A thread of its own: the kernel kills a worker when the thread that started it ends.
        thread::Builder::new().spawn(move || running.run(&doctor, &request, tries_the_other))?;
        if recent.len() >= MOST_REMEMBERED
            && let Some(oldest) = recent.iter().position(|job| !job.is_running())
        {
            recent.remove(oldest);
        }
        recent.push_back(Arc::clone(&job));
        Ok(job)
    }

    /// It may read the history.
    pub fn find(&self, id: &str) -> Result<Arc<Job>> {
        if let Some(job) = self.recent().iter().find(|job| job.id == id) {
            return Ok(Arc::clone(job));
        }
        let record = self.doctor.history.store().and_then(|store| store.job(id)).unwrap_or_default();
        let record = record.ok_or(NotFound("there is no such job; finished runs are in the history".to_owned()))?;
        let state = match (record.run, record.error) {
            (Some(run), _) => JobState::Done(Arc::new(self.doctor.history.stored_run(&run)?.report)),
            (None, Some(error)) => JobState::Failed(Arc::new(anyhow!(error))),
            (None, None) if record.is_cancelled => JobState::Cancelled,
            (None, None) => JobState::Interrupted,
        };
        Ok(Arc::new(Job::new(id.to_owned(), record.kind, state)))
    }

    /// Oldest first.
    pub fn running(&self) -> Vec<Arc<Job>> {
        self.recent().iter().filter(|job| job.is_running()).cloned().collect()
    }

    /// What the job that made this run saw in the other environment.
    pub fn other_environment_of(&self, run: &str) -> Option<OtherEnvironment> {
        let made_it = |job: &&Arc<Job>| matches!(job.state(), JobState::Done(report) if report.id == run);
        self.recent().iter().find(made_it)?.other_environment.get().cloned()
    }

    /// Stops every job, and returns when all have stopped their workers.
    pub async fn stop_all(&self) {
        let jobs = self.recent().clone();
        jobs.iter().for_each(|job| drop(job.stop.set(Stop::WithTheService)));
        for job in jobs {
            job.ended().await;
        }
    }

    fn recent(&self) -> MutexGuard<'_, VecDeque<Arc<Job>>> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Job {
    fn new(id: String, kind: Kind, state: JobState) -> Self {
        Self {
            id,
            kind,
            request: None,
            state: watch::Sender::new(state),
            stop: OnceLock::new(),
            other_environment: OnceLock::new(),
        }
    }

    pub fn state(&self) -> JobState {
        self.state.borrow().clone()
    }

    pub fn cancel(&self) {
        let _ = self.stop.set(Stop::Cancelled);
    }

    pub async fn ended(&self) -> JobState {
        // This job holds the sender, so the channel cannot close.
        let _ = self.state.subscribe().wait_for(|state| !matches!(state, JobState::Running(_))).await;
        self.state()
    }

    fn is_running(&self) -> bool {
        matches!(*self.state.borrow(), JobState::Running(_))
    }

    fn run(&self, doctor: &Doctor, request: &Request, tries_the_other: bool) {
        let mut record = JobRecord { kind: self.kind, ..JobRecord::default() };
        // A history that cannot be written shows in the job's report.
        let note = |record: &JobRecord| drop(doctor.history.store().and_then(|store| store.note_job(&self.id, record)));
        note(&record);
        let outcome = catch_unwind(AssertUnwindSafe(|| self.work(doctor, request, tries_the_other)));
        let state = match outcome.unwrap_or_else(|_| Err(anyhow!("the job met a bug in cudoctor"))) {
            Ok(report) => JobState::Done(Arc::new(report)),
            Err(_) if self.stop.get() == Some(&Stop::WithTheService) => JobState::Interrupted,
            Err(_) if self.is_cancelled() => JobState::Cancelled,
            Err(error) => JobState::Failed(Arc::new(error)),
        };
        match &state {
            JobState::Done(report) => record.run = Some(report.id.clone()),
            JobState::Failed(error) => record.error = Some(format!("{error:#}")),
            JobState::Cancelled => record.is_cancelled = true,
            JobState::Running(_) | JobState::Interrupted => {}
        }
        note(&record);
        self.state.send_replace(state);
    }

    fn work(&self, doctor: &Doctor, request: &Request, tries_the_other: bool) -> Result<Report> {
        let report = doctor.run(request, self)?;
        if tries_the_other
            && request.work == Work::Quick
            && let Ok(Some(other_environment)) = doctor.try_the_other_environment(&report, request, self)
        {
            let _ = self.other_environment.set(other_environment);
        }
        Ok(report)
    }
}

impl JobControl for Job {
    fn progress(&self, message: &str) {
        self.state.send_replace(JobState::Running(message.to_owned()));
    }

    fn is_cancelled(&self) -> bool {
        self.stop.get().is_some()
    }
}
