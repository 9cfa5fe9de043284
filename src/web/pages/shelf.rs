//! Keeps the answer to a form in memory for a while. It then has an address, to which a browser can go back.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const KEPT_FOR: Duration = Duration::from_secs(60 * 60);
const MOST_KEPT: usize = 32;
const MOST_BYTES: usize = 16 << 20;

/// The newest comes first.
pub struct Shelf<T>(Mutex<VecDeque<Kept<T>>>);

struct Kept<T> {
    id: String,
    since: Instant,
    bytes: usize,
    answer: Arc<T>,
}

impl<T> Shelf<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(VecDeque::new()))
    }

    /// Returns its id. The newest stays, however large.
    pub fn put(&self, answer: T, bytes: usize) -> String {
        let (mut all, id) = (self.current(), uuid::Uuid::new_v4().to_string());
        all.push_front(Kept { id: id.clone(), since: Instant::now(), bytes, answer: answer.into() });
        all.truncate(MOST_KEPT);
        while all.len() > 1 && all.iter().map(|kept| kept.bytes).sum::<usize>() > MOST_BYTES {
            all.pop_back();
        }
        id
    }

    pub fn get(&self, id: &str) -> Option<Arc<T>> {
        self.current().iter().find(|kept| kept.id == id).map(|kept| Arc::clone(&kept.answer))
    }

    fn current(&self) -> MutexGuard<'_, VecDeque<Kept<T>>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|kept| kept.since.elapsed() < KEPT_FOR);
        all
    }
}
