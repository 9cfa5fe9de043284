//! Commands for the Python that was probed.

use super::word;
use crate::causes::{Answer, Machine, Remedy};
use crate::facts::python::Python;

pub const NAME_THE_PYTHON: &str = "Name the program's own Python with --python.";

impl Remedy {
    pub fn pip(self, machine: &Machine, python: &Python, arguments: &str) -> Self {
        match machine.on_windows() {
            true => self.powershell(format!("& {} -m pip {arguments}", crate::causes::ps(&python.interpreter))),
            false => self.bash(format!("{} -m pip {arguments}", word(machine, &python.interpreter))),
        }
    }
}

/// The log cannot come from this Python if it lacks the package.
pub fn elsewhere(machine: &Machine, package: &str) -> Option<Answer> {
    let lack = match machine.python() {
        Some(python) if python.has(package) => return None,
        Some(python) => format!("{} has no {}.", python.interpreter, package.trim_end_matches('*')),
        None => "No Python could be read.".to_owned(),
    };
    Some(Answer::possible(format!("{lack} {NAME_THE_PYTHON}")))
}

/// The index of the PyTorch wheels that suit this GPU and this driver.
fn torch_index(machine: &Machine) -> &'static str {
    let oldest = machine.architectures().map(|(_, architecture)| architecture).min();
    let newest = machine.architectures().map(|(_, architecture)| architecture).max();
    match machine.driver_cuda().map(|version| version[0]) {
        Some(..=11) => "cu118",
        Some(13..) if oldest >= Some(75) => "cu130",
        _ if newest >= Some(100) => "cu128",
        _ => "cu126",
    }
}

pub fn reinstall_torch(machine: &Machine, python: &Python) -> Remedy {
    let index = torch_index(machine);
    let names: Vec<_> = ["torch", "torchvision", "torchaudio"].into_iter().filter(|name| python.has(name)).collect();
    let names = names.join(" ");
    Remedy::new(format!("Replace PyTorch with its {index} build, which suits this GPU and driver."))
        .pip(machine, python, &format!("uninstall {names}"))
        .pip(machine, python, &format!("install {names} --index-url https://download.pytorch.org/whl/{index}"))
        .side_effect("The version may change, and extensions built for the old one need rebuilding. Under conda, uv or Poetry, make the change there.")
}
