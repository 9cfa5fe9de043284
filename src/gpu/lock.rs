//! One GPU job at a time, across every cudoctor process that shares a data folder.

use std::fs::{self, File, TryLockError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::data_dir::DataDir;
use crate::job_control::JobControl;
use crate::report::Kind;

const FILE: &str = "gpu.lock";
/// Apart, since on Windows nobody else can read a locked file.
const HOLDER_FILE: &str = "gpu-holder";

/// Released when dropped, or when its process dies.
pub struct GpuLock {
    _file: File,
}

#[derive(Debug, thiserror::Error)]
#[error("the GPU is still in use by {0}; try again when that has ended")]
pub struct StillHeld(String);

impl GpuLock {
    /// `Ok(Err(_))` is a lock that cannot be used at all, which is no reason to refuse a diagnosis.
    pub fn acquire(
        folder: &DataDir,
        purpose: &str,
        patience: Duration,
        control: &dyn JobControl,
    ) -> Result<Result<Self>> {
        let file = match folder.file(FILE) {
            Ok(file) => file,
            Err(error) => return Ok(Err(error)),
        };
        let deadline = Instant::now() + patience;
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Ok(Err(error.into())),
                Err(TryLockError::WouldBlock) => {}
            }
            let holder = holder(folder);
            if control.is_cancelled() {
                bail!("the run was cancelled");
            } else if Instant::now() > deadline {
                return Err(StillHeld(holder).into());
            }
            control.waiting(&format!("Waiting for {holder}"));
            thread::sleep(Duration::from_millis(20));
        }
        // The name only helps whoever waits, so a full disk must not stop the job.
        let name = format!("a cudoctor {purpose} (process {})", std::process::id());
        let _ = folder.replace(HOLDER_FILE, name.as_bytes());
        Ok(Ok(Self { _file: file }))
    }

    /// The job that has it now, as in "a cudoctor benchmark (process 12)".
    pub fn holder(folder: &DataDir) -> Option<String> {
        let file = File::open(folder.path(FILE)).ok()?;
        matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)).then(|| holder(folder))
    }

    /// Whether someone who asks for it now would wait for more than a quick probe.
    pub fn is_held_for_long(folder: &DataDir) -> bool {
        Self::holder(folder).is_some_and(|holder| !holder.starts_with(&format!("a cudoctor {} (", Kind::Quick.noun())))
    }
}

fn holder(folder: &DataDir) -> String {
    let holder = fs::read_to_string(folder.path(HOLDER_FILE)).ok().filter(|holder| !holder.is_empty());
    holder.unwrap_or_else(|| "another cudoctor job".to_owned())
}
