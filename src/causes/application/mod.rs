//! Faults of the program itself. The set-up is not to blame, and the finding says so.

mod application_crashes;
mod application_device_assert;
mod application_illegal_address;
mod application_invalid_call;
mod fork_after_cuda_init;
mod out_of_memory;
use super::{Answer, Machine};
use crate::logs::Log;

super::family! {
    "application", "The program itself", Machine::probe_outcome;
    out_of_memory,
    fork_after_cuda_init,
    application_device_assert,
    application_illegal_address,
    application_invalid_call,
    application_crashes,
}

/// A probe that passes leaves only the program.
fn when_cuda_works(machine: &Machine, _: &Log) -> Option<Answer> {
    machine
        .works()
        .then(|| Answer::confirmed("CUDA works on this machine, so the fault is in the program and not in the set-up"))
}

/// Whether the log has one of the cause's strong signs, and not just one that it shares with other causes.
fn is_plain(cause: &super::Cause, log: &Log) -> bool {
    cause.signs.iter().any(|sign| sign.weight >= super::explain::STRONG && log.find(sign.clue).is_some())
}
