//! The real binary and real HTTP, against a fake driver and inside look-alike machines.
//! The ignored tests need an NVIDIA GPU; `docs/testing.md` has the command.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod bench;
mod cli;
mod explain;
mod faults;
mod formats;
mod gpu;
mod history;
mod lab;
mod machines;
mod manual;
mod run;
mod service;
mod sharing;
mod support;
mod tools;
mod windows;
mod workers;
