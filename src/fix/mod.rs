//! Fixing: what a fix is, how it is verified, how a plan is made, and how that is applied and taken back.

pub mod action;
pub mod apply;
pub mod offer;
pub mod plan;
pub mod verify;
