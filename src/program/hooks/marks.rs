//! Which libraries make a process one of interest, and which of its variables are noted.

use std::path::Path;
use std::sync::LazyLock;

use crate::child::Environment;
use crate::facts::lookup::{binary, file_name};
use crate::program::ENGINES;
use crate::report::variables;

const CUDA_LIBRARIES: [&str; 8] =
    ["libcuda.so", "libcudart.", "libcublas", "libcudnn", "libcufft", "libcusparse", "libnvrtc", "libnccl."];
/// These decide which build of a framework a Python finds.
const PYTHONS_VARIABLES: [&str; 4] = ["PYTHONPATH=", "PYTHONHOME=", "PYTHONUSERBASE=", "PYTHONNOUSERSITE="];

static VARIABLES: LazyLock<Vec<String>> =
    LazyLock::new(|| variables::starts_of_assignments().chain(PYTHONS_VARIABLES.map(String::from)).collect());

fn libraries() -> impl Iterator<Item = &'static str> {
    ENGINES.iter().flat_map(|engine| engine.libraries).copied().chain(CUDA_LIBRARIES)
}

/// As `library/watch.c` reads them.
pub fn text() -> String {
    format!("{}:\n{}:\n", libraries().collect::<Vec<_>>().join(":"), VARIABLES.join(":"))
}

pub fn is_of_interest(library: &str) -> bool {
    libraries().any(|start| file_name(library).starts_with(start))
}

pub fn is_the_driver(library: &str) -> bool {
    file_name(library).starts_with("libcuda.so")
}

/// The libraries of interest that a file links to.
pub fn needed_by(file: &Path) -> Vec<String> {
    let mut needed = binary::read(file).unwrap_or_default().needed;
    needed.retain(|name| is_of_interest(name));
    needed
}

/// The marked variables of `seen`, and all others of `rest`.
pub fn variables_over(seen: &Environment, rest: &Environment) -> Environment {
    let is_marked = |name: &str| VARIABLES.iter().any(|start| format!("{name}=").starts_with(start));
    let mut environment = rest.clone();
    let (unset, set) = rest.differences(seen);
    unset.iter().filter(|name| is_marked(name)).for_each(|name| environment.unset(name));
    set.iter().filter(|(name, _)| is_marked(name)).for_each(|(name, value)| environment.set(name, value));
    environment.folder.clone_from(&seen.folder);
    environment.address_space_limit = seen.address_space_limit;
    environment
}
