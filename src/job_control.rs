//! Whoever follows a job: told of its progress, and able to call it off.

pub trait JobControl: Sync {
    fn progress(&self, message: &str);
    fn is_cancelled(&self) -> bool;

    /// Like progress, for a wait on another job.
    fn waiting(&self, message: &str) {
        self.progress(message);
    }

    /// Like progress, for what is worth keeping in view until the report comes.
    fn result(&self, message: &str) {
        self.progress(message);
    }
}

#[cfg(unix)]
pub struct Unattended;

#[cfg(unix)]
impl JobControl for Unattended {
    fn progress(&self, _: &str) {}

    fn is_cancelled(&self) -> bool {
        false
    }
}
