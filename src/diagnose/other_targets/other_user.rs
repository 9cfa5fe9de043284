//! A service's settings are never run as root. A second cudoctor becomes the service's user, and hands its report back.

use std::ffi::CString;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::unistd::{Uid, User, initgroups, setgid, setuid};
use serde::{Deserialize, Serialize};

use super::PATIENCE;
use crate::child::errand;
use crate::diagnose::Doctor;
use crate::history::History;
use crate::job_control::{JobControl, Unattended};
use crate::program::Process;
use crate::report::{EnvironmentSource, Report, StepId};
use crate::request::{Request, Work};
use crate::target::Target;

/// The hidden first argument that selects the second cudoctor.
pub const AS_USER: &str = "__as-user";

/// It comes on standard input, so that none of the service's variables reaches a process that is still root.
#[derive(Serialize, Deserialize)]
struct Errand {
    user: String,
    target: Target,
    process: Option<Process>,
    is_deep: bool,
    framework: Option<StepId>,
    call_limit: Duration,
}

impl Doctor {
    pub fn as_user(
        &self,
        user: &str,
        process: Option<Process>,
        request: &Request,
        control: &dyn JobControl,
    ) -> Result<Report> {
        let _lock = self.lock(request, control, &mut Vec::new())?;
        control.progress(&format!("Probing as {user}"));
        let (target, is_deep) = (request.target.clone(), request.work == Work::Deep);
        let errand = Errand {
            user: user.to_owned(),
            target,
            process,
            is_deep,
            framework: request.work.framework(),
            call_limit: self.call_limit,
        };
        let report = errand::send(AS_USER, &errand, Instant::now() + PATIENCE, &|| control.is_cancelled());
        Ok(Report { host: self.history.host(), ..report.with_context(|| format!("cannot probe as {user}"))? })
    }
}

pub fn run_errand() -> ExitCode {
    errand::run(report_as_user)
}

fn report_as_user(Errand { user, mut target, mut process, is_deep, framework, call_limit }: Errand) -> Result<Report> {
    let account = match user.parse() {
        Ok(number) => User::from_uid(Uid::from_raw(number))?,
        Err(_) => User::from_name(&user)?,
    };
    let account = account.context("there is no such user while the service is stopped")?;
    initgroups(&CString::new(account.name.clone())?, account.gid)?;
    setgid(account.gid)?;
    setuid(account.uid)?;

    target.owner.user = account.name;
    if target.environment.get("HOME").is_none() {
        target.environment.set("HOME", account.dir);
    }
    if let Some(process) = &mut process {
        process.environment = target.environment.clone();
    }
    let request = Request {
        work: framework.map_or(Work::probe(is_deep), Work::Framework),
        ..Request::quick(target, EnvironmentSource::Caller)
    };
    Ok(Doctor::new(History::none(), call_limit).examine_unstored(process, &request, &Unattended)?.report)
}
