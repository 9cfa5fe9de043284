//! Large bodies are read into a fixed amount of memory, and one that finds no room is refused at once.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::Problem;
use crate::history::LARGEST_REPORT;
use crate::logs::{LARGEST_LOG, Refusal};

/// Two of the largest logs still leave room for many short ones.
pub static LOGS: Room = Room::new("logs", LARGEST_LOG, 160 << 20, || Refusal::TooLarge.to_string());
/// A form wraps its report in a few lines.
pub static REPORTS: Room = Room::new("reports", LARGEST_REPORT + (64 << 10), 64 << 20, || {
    format!("the body is over the limit of {} MiB for a report", LARGEST_REPORT >> 20)
});

const SOON: Duration = Duration::from_secs(2);

/// The memory that the bodies of one kind share.
pub struct Room {
    kind: &'static str,
    largest: usize,
    too_large: fn() -> String,
    total: usize,
    free: Semaphore,
}

/// Bytes that keep their place in a room until the last of them is dropped, also in work whose client has gone.
struct Placed {
    bytes: Bytes,
    _place: Arc<SemaphorePermit<'static>>,
}

impl AsRef<[u8]> for Placed {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Reads the request's body before its route sees it.
pub async fn admit(State(room): State<&'static Room>, request: Request, next: Next) -> Result<Response, Problem> {
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    let (head, body) = request.into_parts();
    let (bytes, place) = match room.read(body).await {
        Ok((bytes, place)) => (bytes, Arc::new(place)),
        Err(refusal) => return Ok(*refusal),
    };
    let placed = |bytes| Body::from(Bytes::from_owner(Placed { bytes, _place: Arc::clone(&place) }));
    // A page repeats the log that was pasted into it, so the answer takes the place over.
    let (head, answer) = next.run(Request::from_parts(head, placed(bytes))).await.into_parts();
    Ok(Response::from_parts(head, placed(to_bytes(answer, usize::MAX).await?)))
}

impl Room {
    const fn new(kind: &'static str, largest: usize, total: usize, too_large: fn() -> String) -> Self {
        Self { kind, largest, too_large, total, free: Semaphore::const_new(total) }
    }

    /// The announced length is taken first, so that of many bodies at once some arrive whole. One that announces none
    /// takes its room as it comes.
    async fn read(&'static self, body: Body) -> Result<(Bytes, SemaphorePermit<'static>), Box<Response>> {
        let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        let mut place = match self.take(0, announced) {
            Ok(place) => place,
            Err(problem) => return Err(refuse(body, problem, SOON).into()),
        };
        let mut bytes = Vec::with_capacity(announced);
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            // Such a body is worth sending again, unlike one that was wrong.
            let broke_off = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the request's body stalled or broke off");
            let chunk = chunk.map_err(|error| Box::new(broke_off(error).into_response()))?;
            match self.take(place.num_permits(), bytes.len() + chunk.len()) {
                Ok(more) => place.merge(more),
                Err(problem) => return Err(refuse(Body::from_stream(chunks), problem, SOON).into()),
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes.into(), place))
    }

    /// What a body of `length` bytes needs beyond those that it holds.
    fn take(&'static self, held: usize, length: usize) -> Result<SemaphorePermit<'static>, Problem> {
        let Self { kind, largest, too_large, total, free } = self;
        if length > *largest {
            return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, too_large()));
        }
        free.try_acquire_many(length.saturating_sub(held) as u32).map_err(|_| {
            let reason = format!("the service holds {} MiB of {kind} at a time; try again soon", total >> 20);
            Problem::new(StatusCode::TOO_MANY_REQUESTS, reason)
        })
    }
}

/// Answers at once, and throws the rest of the body away as it comes, until its deadline. Most clients read no answer
/// before they have sent it all, and would see only a broken connection.
pub fn refuse(body: Body, problem: Problem, wait: Duration) -> Response {
    tokio::spawn(async move {
        let mut chunks = body.into_data_stream();
        while let Some(Ok(_)) = chunks.next().await {}
    });
    match problem.status {
        StatusCode::TOO_MANY_REQUESTS => ([(header::RETRY_AFTER, wait.as_secs())], problem).into_response(),
        _ => problem.into_response(),
    }
}
