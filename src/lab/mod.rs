//! A lab: a viewer's hosts and tokens, and the agent that reports to it.

pub mod agent;
mod hosts;
mod members;
mod tokens;

pub use members::Visit;
