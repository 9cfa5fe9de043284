//! Windows cannot show one process other files than the rest.

use std::time::Instant;

use anyhow::{Result, bail};

use super::VariableSource;
use crate::check::Machine;
use crate::fix::action::Change;
use crate::fix::apply::Overlay;
use crate::gpu::Supervisor;
use crate::job_control::JobControl;
use crate::target::Target;
use crate::terminal::State;

pub fn rehearse(
    _: Supervisor,
    _: &Overlay,
    _: &Target,
    _: &VariableSource,
    _: &[Change],
    _: Instant,
) -> Result<Machine> {
    bail!("Windows has no private namespaces")
}

pub fn open_a_terminal(_: &Overlay, _: &Target, _: Instant, _: &dyn JobControl) -> Result<Result<State, String>> {
    bail!("Windows has no private namespaces")
}
