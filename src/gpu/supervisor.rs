//! Runs one worker under a deadline, and pins its death on the call that it was in.

use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::protocol::{Event, MARKER, Task};
use super::stuck::TIME_TO_EXIT;
use super::{StuckWorkers, WORKER};
use crate::child::{self, Child, Environment};
use crate::job_control::JobControl;
use crate::report::{Failure, Fault, Status, Step, StepId, secrets, units};

const TICK: Duration = Duration::from_millis(25);
const LONGEST_LINE: u64 = 256 << 10;
const MOST_OUTPUT_LINES: usize = 8;

#[derive(Clone, Copy)]
pub struct Supervisor<'a> {
    pub environment: &'a Environment,
    /// A call that takes longer than this has hung.
    pub call_limit: Duration,
    /// When to give up on a worker that is merely slow.
    pub give_up_at: Option<Instant>,
    /// Make no context on a GPU that another program is using.
    pub spares_busy_gpus: bool,
    pub control: &'a dyn JobControl,
    pub stuck: &'a StuckWorkers,
}

/// A line that the driver printed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DriverOutput {
    pub call: String,
    pub text: String,
}

#[derive(Default)]
pub(super) struct Transcript {
    pub steps: Vec<Step>,
    pub output: Vec<DriverOutput>,
}

enum Line {
    Event(Event),
    Printed(String),
}

enum End {
    Done,
    Died,
    Hung,
    OutOfTime,
}

impl Supervisor<'_> {
    /// `on_event` gets every event that is not about steps, and returns the reply if one is due.
    pub(super) fn run(&self, task: &Task, mut on_event: impl FnMut(Event) -> Option<String>) -> Result<Transcript> {
        self.stuck.wait_for_the_leaving();
        if let Some(step) = self.stuck.living() {
            return Ok(Transcript { steps: vec![step], output: Vec::new() });
        }
        let (mut worker, lines) = self.spawn().context("cannot start a worker process")?;
        let mut input = worker.take_stdin().context("the worker has no input")?;
        // A failed write means a dead worker, which the loop below finds and explains.
        let _ = writeln!(input, "{}", serde_json::to_string(task)?);

        let mut transcript = Transcript::default();
        let mut within = None;
        let mut call = String::from("the start of the worker");
        let mut heard_at = Instant::now();
        let mut exited_at = None;
        // On a GPU that takes one context at a time, the user's next command needs the worker gone.
        let mut may_linger = matches!(task, Task::Ladder);
        let end = loop {
            match lines.recv_timeout(TICK) {
                Ok(Line::Event(event)) => {
                    // Samples come from a thread of their own, and say nothing of the call in progress.
                    if !matches!(event, Event::Sampled(_)) {
                        heard_at = Instant::now();
                    }
                    match event {
                        Event::Within(id, device) => within = Some((id, device)),
                        Event::Calling(name) => call = name,
                        Event::Finished(step) => transcript.record(step),
                        Event::Done => break End::Done,
                        other => {
                            may_linger &= !matches!(&other, Event::Found(gpu) if gpu.is_exclusive());
                            if let Some(reply) = on_event(other) {
                                let _ = writeln!(input, "{reply}");
                                heard_at = Instant::now();
                            }
                        }
                    }
                }
                Ok(Line::Printed(text)) => transcript.note_output(&call, &text),
                Err(RecvTimeoutError::Disconnected) => break End::Died,
                Err(RecvTimeoutError::Timeout) => {}
            }
            if self.control.is_cancelled() {
                self.stop(&mut worker, within, &call);
                bail!("the run was cancelled");
            }
            // A helper that the driver forked can hold the pipe open after the worker has died.
            if worker.has_exited() && exited_at.get_or_insert_with(Instant::now).elapsed() > 20 * TICK {
                break End::Died;
            } else if heard_at.elapsed() > self.call_limit {
                break End::Hung;
            } else if self.give_up_at.is_some_and(|limit| Instant::now() > limit) {
                break End::OutOfTime;
            }
        };

        if matches!(end, End::Done) && may_linger && within.is_some() {
            self.stuck.see_off(worker);
            return Ok(transcript);
        } else if matches!(end, End::Done | End::Died) {
            worker.exits_by(Instant::now() + TIME_TO_EXIT);
        }
        let elapsed_ms = Some(units::milliseconds(heard_at.elapsed()));
        let ending = self.stop(&mut worker, within, &call);
        let Some((id, device)) = within else {
            let printed: Vec<_> = transcript.output.iter().map(|line| line.text.as_str()).collect();
            bail!("the worker process did not start ({}): {}", ending.unwrap_or_default(), printed.join("; "));
        };
        let unkillable = format!("; its process ({}) cannot be killed", worker.id());
        let hang = format!("did not return within {} s", self.call_limit.as_secs_f64());
        let failed = |fault, message: String| Step::failed(id, device, Failure::new(fault, &call, message));
        let step = match (end, ending) {
            (End::Done, _) => return Ok(transcript),
            (End::Hung, Some(_)) => failed(Fault::Hang, hang),
            (_, None) => failed(Fault::Hang, format!("did not return{unkillable}")),
            (End::Died, Some(ending)) => failed(Fault::Crash, format!("ended its process with {ending}")),
            (End::OutOfTime, _) => Step::new(id, device, Status::Skipped, format!("time ran out during {call}")),
        };
        transcript.record(Step { elapsed_ms, ..step });
        Ok(transcript)
    }

    fn spawn(&self) -> io::Result<(Child, Receiver<Line>)> {
        let (reader, writer) = io::pipe()?;
        let mut command = child::command(child::this_program(), self.environment);
        // A cached kernel would hide a broken JIT, and the cache is not ours to write to.
        command.arg(WORKER).env("CUDA_CACHE_DISABLE", "1");
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
        Ok((Child::spawn(&mut command)?, read_lines(reader)))
    }

    /// How the worker ended, or `None` if it cannot be killed.
    fn stop(&self, worker: &mut Child, within: Option<(StepId, Option<u32>)>, call: &str) -> Option<String> {
        let status = worker.stop();
        if status.is_none() {
            self.stuck.record(worker.id(), within.map_or(StepId::Init, |(id, _)| id), call);
        }
        status.map(child::describe_end)
    }
}

impl Transcript {
    fn record(&mut self, step: Step) {
        match self.steps.iter_mut().find(|known| (known.id, known.device) == (step.id, step.device)) {
            Some(known) => *known = step,
            None => self.steps.push(step),
        }
    }

    fn note_output(&mut self, call: &str, text: &str) {
        if self.output.len() < MOST_OUTPUT_LINES {
            let line = DriverOutput { call: call.to_owned(), text: secrets::quote(text) };
            if !line.text.is_empty() && !self.output.contains(&line) {
                self.output.push(line);
            }
        }
    }
}

fn read_lines(pipe: PipeReader) -> Receiver<Line> {
    let (sender, receiver) = mpsc::sync_channel(64);
    thread::spawn(move || {
        let mut pipe = BufReader::new(pipe);
        let mut bytes = Vec::new();
        while let Ok(1..) = pipe.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes) {
            let text = String::from_utf8_lossy(&bytes);
            let event = text.strip_prefix(MARKER).and_then(|json| serde_json::from_str(json).ok());
            let line = event.map_or_else(|| Line::Printed(text.into_owned()), Line::Event);
            let is_blank = matches!(&line, Line::Printed(text) if text.trim().is_empty());
            if !is_blank && sender.send(line).is_err() {
                return;
            }
            bytes.clear();
        }
    });
    receiver
}
