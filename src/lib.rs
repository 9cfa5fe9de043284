//! cudoctor finds out why CUDA fails, on WSL2 first, and proves the fix.
//!
//! Its interface is the command line and the HTTP API; `docs/architecture.md` maps the code.

mod agent;
mod causes;
mod child;
mod cli;
mod data_dir;
mod doctor;
mod facts;
mod fixes;
mod frameworks;
#[allow(unsafe_code)]
mod gpu;
mod knowledge;
mod logs;
#[cfg(test)]
mod mangling;
mod mcp;
mod mending;
mod os;
mod program;
mod report;
mod store;
mod target;
mod terminal;
mod tools;
mod views;
mod watcher;
mod web;

pub use cli::main;
