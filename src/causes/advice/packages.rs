//! Commands for this machine's package manager, with exact names and never a wildcard.

use crate::causes::remedy::sh;
use crate::causes::{Machine, Remedy};
use crate::facts::packages::Manager;

/// Packages are named as Debian and Ubuntu name them, so other systems get the name and no command.
pub fn install(machine: &Machine, remedy: Remedy, names: &str) -> Remedy {
    match machine.facts.packages.as_ref().map(|packages| packages.manager) {
        Some(Manager::Apt) => remedy.root(format!("apt-get install {names}")),
        _ => remedy.side_effect(format!("First install this system's package for {names}.")),
    }
}

/// The package manager shows its list and asks before it removes anything.
pub fn remove_driver(machine: &Machine) -> Option<Remedy> {
    let packages = machine.facts.packages.as_ref()?;
    let names = packages.driver_names().into_iter().map(sh).reduce(|all, name| format!("{all} {name}"))?;
    let command = match packages.manager {
        Manager::Apt => "apt-get purge",
        Manager::Pacman => "pacman -R",
        Manager::Rpm if machine.platform().distro.get().is_some_and(|distro| distro.id.contains("suse")) => {
            "zypper remove"
        }
        Manager::Rpm => "dnf remove",
    };
    let dependants = match packages.removed_with_driver.join(", ") {
        _ if packages.manager != Manager::Apt => {
            "Read the list that it shows: packages that depend on these go too.".to_owned()
        }
        none if none.is_empty() => "No other installed package depends on them.".to_owned(),
        names => {
            format!("This also removes what depends on them: {names}. A cuda-toolkit-X-Y package needs no driver.")
        }
    };
    Some(
        Remedy::new("Remove the Linux driver's packages.")
            .root(format!("{command} {names}"))
            .root("ldconfig")
            .side_effect(dependants),
    )
}
