//! Probes the machine as it would be with some files changed, from a second cudoctor in a private namespace.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::VariableSource;
use crate::check::Machine;
use crate::child::{self, errand};
use crate::data_dir::DataDir;
use crate::examine::examine;
use crate::fix::action::Change;
use crate::fix::apply::{Overlay, stage};
use crate::gpu::{StuckWorkers, Supervisor};
use crate::job_control::{JobControl, Unattended};
use crate::request::Work;
use crate::target::Target;
use crate::terminal::{self, State};

/// The hidden first argument that selects the second cudoctor.
pub const REHEARSE: &str = "__rehearse";
const ON_STAGE: &str = "on-stage";

#[derive(Serialize, Deserialize)]
struct Errand {
    overlay: Overlay,
    target: Target,
    scratch: PathBuf,
    task: Task,
}

#[derive(Serialize, Deserialize)]
enum Task {
    Probe {
        variables: VariableSource,
        changes: Vec<Change>,
        call_limit: Duration,
        spares_busy_gpus: bool,
        data_folder: Option<PathBuf>,
    },
    OpenATerminal,
}

/// `changes` come on top of what the variables give. The error says why there was no rehearsal.
pub fn rehearse(
    supervisor: Supervisor,
    overlay: &Overlay,
    target: &Target,
    variables: &VariableSource,
    changes: &[Change],
    deadline: Instant,
) -> Result<Machine> {
    let task = Task::Probe {
        variables: variables.clone(),
        changes: changes.to_vec(),
        call_limit: supervisor.call_limit,
        spares_busy_gpus: supervisor.spares_busy_gpus,
        data_folder: supervisor.stuck.folder().map(|folder| folder.root().to_owned()),
    };
    send(task, overlay, target, deadline, supervisor.control)
}

/// The inner error says why the shell did not start.
pub fn open_a_terminal(
    overlay: &Overlay,
    target: &Target,
    deadline: Instant,
    control: &dyn JobControl,
) -> Result<Result<State, String>> {
    send(Task::OpenATerminal, overlay, target, deadline, control)
}

fn send<T: DeserializeOwned>(
    task: Task,
    overlay: &Overlay,
    target: &Target,
    deadline: Instant,
    control: &dyn JobControl,
) -> Result<T> {
    control.progress("Rehearsing a fix in a private namespace");
    let scratch = tempfile::tempdir().context("there is no folder for temporary files")?;
    let errand = Errand { overlay: overlay.clone(), target: target.clone(), scratch: scratch.path().to_owned(), task };
    errand::send(REHEARSE, &errand, deadline, &|| control.is_cancelled())
}

pub fn run_errand(mut arguments: impl Iterator<Item = OsString>) -> ExitCode {
    errand::run(|errand: Errand| {
        if arguments.next().is_some() {
            return perform(errand);
        }
        stage::enter(&errand.overlay, &errand.scratch)?;
        // Starting again gives up the rights that a new user namespace comes with.
        Err(Command::new(child::this_program()).args([REHEARSE, ON_STAGE]).exec().into())
    })
}

fn perform(Errand { mut target, task, .. }: Errand) -> Result<Value> {
    let Task::Probe { variables, changes, call_limit, spares_busy_gpus, data_folder } = task else {
        return Ok(json!(terminal::state(&target.environment).map_err(|error| format!("{error:#}"))));
    };
    target.environment = Change::apply_all(&changes, &variables.environment(&target.environment)?);
    let supervisor = Supervisor {
        environment: &target.environment,
        call_limit,
        give_up_at: None,
        spares_busy_gpus,
        control: &Unattended,
        stuck: &StuckWorkers::new(data_folder.and_then(|folder| DataDir::open(Some(&folder)).ok())),
    };
    Ok(json!(examine(supervisor, &target, &Work::Quick)?))
}
