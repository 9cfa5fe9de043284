//! How much each host may upload. Its agent keeps a run that is refused, and sends it later.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::access::Caller;
use super::{Problem, bodies};

/// More than a year of hourly probes, so that a host that joins late can bring its history along.
const BYTES_A_DAY: u32 = 256 << 20;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Each run costs rows and a sync of the disk, however short it is.
const LEAST_CHARGE: usize = 16 << 10;
/// An agent sends one at a time, and its last may still be dying with a broken connection.
const UPLOADS_AT_ONCE: usize = 2;

static ACCOUNTS: Mutex<BTreeMap<String, Account>> = Mutex::new(BTreeMap::new());

struct Account {
    /// When it will have its whole allowance again, which comes back evenly.
    whole_at: Instant,
    places: Arc<Semaphore>,
}

pub async fn admit(Extension(caller): Extension<Caller>, request: Request, next: Next) -> Response {
    match with_account(&caller.host, |account| account.open_upload(Instant::now())) {
        Ok(_place) => next.run(request).await,
        Err((reason, wait)) => {
            bodies::refuse(request.into_body(), Problem::new(StatusCode::TOO_MANY_REQUESTS, reason), wait)
        }
    }
}

/// For an upload that has arrived, whatever becomes of it.
pub fn charge(host: &str, bytes: usize) {
    with_account(host, |account| account.charge(bytes, Instant::now()));
}

fn with_account<T>(host: &str, work: impl FnOnce(&mut Account) -> T) -> T {
    let mut accounts = ACCOUNTS.lock().unwrap_or_else(PoisonError::into_inner);
    work(accounts.entry(host.to_owned()).or_insert_with(|| Account::new(Instant::now())))
}

impl Account {
    fn new(now: Instant) -> Self {
        Self { whole_at: now, places: Arc::new(Semaphore::new(UPLOADS_AT_ONCE)) }
    }

    /// Or why not, and how long to wait.
    fn open_upload(&self, now: Instant) -> Result<OwnedSemaphorePermit, (String, Duration)> {
        let second = Duration::from_secs(1);
        if let Some(overdrawn) = self.whole_at.checked_duration_since(now + DAY) {
            return Err((format!("a host may upload {} MiB a day", BYTES_A_DAY >> 20), overdrawn + second));
        }
        let place = Arc::clone(&self.places).try_acquire_owned();
        place.map_err(|_| (format!("a host may upload {UPLOADS_AT_ONCE} runs at a time"), second))
    }

    fn charge(&mut self, bytes: usize, now: Instant) {
        let share = bytes.max(LEAST_CHARGE) as f64 / f64::from(BYTES_A_DAY);
        self.whole_at = self.whole_at.max(now) + DAY.mul_f64(share);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn uploads_taken(account: &mut Account, bytes: usize, now: Instant) -> usize {
        (0..100_000).take_while(|_| account.open_upload(now).map(|_| account.charge(bytes, now)).is_ok()).count()
    }

    #[test]
    fn an_allowance_runs_out_comes_back_evenly_and_is_not_saved_up() {
        let start = Instant::now();
        let mut account = Account::new(start);
        assert_eq!(uploads_taken(&mut account, 2 << 20, start), 128);
        assert_eq!(uploads_taken(&mut account, 2 << 20, start + DAY / 4), 32);
        assert_eq!(uploads_taken(&mut account, 1, start + DAY * 9), 16_384);

        let now = start + DAY * 9;
        let (_, wait) = account.open_upload(now).unwrap_err();
        assert!(account.open_upload(now + wait).is_ok());
    }
}
