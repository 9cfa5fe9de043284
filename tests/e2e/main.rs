//! The real binary and real HTTP, against a fake driver and inside look-alike machines.
//! The ignored tests need an NVIDIA GPU; `docs/testing.md` has the command.

#![allow(clippy::unwrap_used)]

mod bench;
mod cli;
mod explain;
mod faults;
mod gpu;
mod history;
mod lab;
mod machines;
mod run;
mod service;
mod sharing;
mod support;
mod tools;
mod workers;
