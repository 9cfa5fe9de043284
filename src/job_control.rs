//! Whoever follows a job: told of its progress, and able to call it off.

pub trait Watcher: Sync {
    fn progress(&self, message: &str);
    fn is_cancelled(&self) -> bool;

    /// Like progress, for what is worth keeping in view until the report comes.
    fn result(&self, message: &str) {
        self.progress(message);
    }
}

#[cfg(unix)]
pub struct Unwatched;

#[cfg(unix)]
impl Watcher for Unwatched {
    fn progress(&self, _: &str) {}

    fn is_cancelled(&self) -> bool {
        false
    }
}
