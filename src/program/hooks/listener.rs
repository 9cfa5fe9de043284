//! The thread that takes in notes while a program runs, and looks from outside at processes that send none.

use std::fs::{self, File};
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::Mode;

use super::notes::Reader;
use super::tally::Tally;
use super::{Sightings, library, marks};
use crate::child::Environment;
use crate::program::running;
use crate::program::usage::Sampler;

/// The most that a user may ask for by default.
const PIPE_BYTES: i32 = 1 << 20;
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// Looking from outside gets a hundredth of one core.
const PAUSE_FOR_EACH_LOOK: u32 = 100;
/// On a busy machine a look takes long, and a framework must still be seen.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub struct Listener {
    thread: JoinHandle<()>,
    heard: Arc<Mutex<Heard>>,
    /// The thread finishes once this is closed.
    program_runs: PipeWriter,
}

struct Heard {
    tally: Tally,
    sampler: Sampler,
}

impl Listener {
    pub fn start(folder: &Path, sampler: Sampler) -> io::Result<Self> {
        fs::write(folder.join("marks"), marks::text())?;
        let path = folder.join("notes");
        nix::unistd::mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR)?;
        // Open for writing too, it does not end between two writers.
        let pipe = File::options().read(true).write(true).open(path)?;
        let _ = fcntl(&pipe, FcntlArg::F_SETPIPE_SZ(PIPE_BYTES));
        let (end, program_runs) = io::pipe()?;
        let heard = Arc::new(Mutex::new(Heard { tally: Tally::default(), sampler }));
        let shared = heard.clone();
        Ok(Self { thread: thread::Builder::new().spawn(move || listen(&pipe, &end, &shared))?, heard, program_runs })
    }

    pub fn so_far(&self) -> Sightings {
        sightings(&self.heard, false)
    }

    pub fn finish(self, has_failed: bool) -> Sightings {
        drop(self.program_runs);
        let _ = self.thread.join();
        sightings(&self.heard, has_failed)
    }
}

fn sightings(heard: &Mutex<Heard>, has_failed: bool) -> Sightings {
    let heard = heard.lock().unwrap_or_else(PoisonError::into_inner);
    Sightings { usage: heard.sampler.usage(), ..heard.tally.clone().finish(has_failed) }
}

fn listen(pipe: &File, end: &PipeReader, heard: &Mutex<Heard>) {
    let mut reader = Reader::default();
    let mut next_look = Instant::now() + SHORTEST_PAUSE;
    loop {
        let mut waited_for = [pipe.as_fd(), end.as_fd()].map(|it| PollFd::new(it, PollFlags::POLLIN));
        let patience = next_look.saturating_duration_since(Instant::now()) + Duration::from_millis(1);
        let _ = poll(&mut waited_for, PollTimeout::try_from(patience).unwrap_or(PollTimeout::MAX));
        let has_ended = waited_for[1].any() == Some(true);

        // Only what is queued is read, since a child that outlives the program may go on writing.
        let mut queued = Vec::new();
        let _ = pipe.take(crate::os::ioctl::queued_bytes(pipe).unwrap_or(0) as u64).read_to_end(&mut queued);
        let Heard { tally, sampler } = &mut *heard.lock().unwrap_or_else(PoisonError::into_inner);
        reader.feed(&queued, |note| tally.take(note));
        if has_ended {
            return;
        }
        let now = Instant::now();
        if now >= next_look {
            let processes = sampler.without_its_worker(running::descendants(std::process::id()));
            look_from_outside(tally, &processes);
            sampler.sample(&processes, tally.look_for_contexts());
            next_look = Instant::now() + (PAUSE_FOR_EACH_LOOK * now.elapsed()).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        }
    }
}

/// A static or a Go program starts its children without the C library, and so without handing on the hook.
fn look_from_outside(tally: &mut Tally, processes: &[u32]) {
    for &pid in processes {
        if !tally.is_seen_from_inside(pid)
            && let Ok(mut process) = running::own_process(pid)
            && !process.libraries.iter().any(|path| library::is_it(path))
        {
            if !process.libraries.iter().any(|path| marks::is_of_interest(path)) {
                process.libraries.clear();
            }
            // The kernel places each library below the one before.
            process.libraries.reverse();
            process.environment = marks::variables_over(&process.environment, &Environment::default());
            tally.take_from_outside(pid, process);
        }
    }
}
