use crate::causes::advice::{libraries, packages};
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::facts::loader::{Candidate, LibraryKind};
use crate::report::StepId;

pub static CAUSE: Cause = Cause {
    id: "linux-driver-in-wsl",
    title: "A Linux NVIDIA driver is installed inside WSL",
    explanation: "In WSL the Windows driver is the only driver, and lends its libraries through /usr/lib/wsl/lib. \
        A Linux driver brings libraries of the same names, which look for a kernel module that WSL does \
        not have. Often they capture just one name, so that PyTorch and nvidia-smi work while Numba \
        finds no GPU. Packages such as cuda and nvidia-cuda-toolkit pull such a driver in.",
    not_this: "The container toolkit, cuda-toolkit-X-Y and cuda-driver-dev are not drivers, and a removed \
        package that left only its settings does no harm.",
    fix: "Purge the driver's packages by name and run ldconfig. For a compiler, install cuda-toolkit-X-Y, \
        which brings no driver.",
    avoid: &[
        "Do not install nvidia-utils, nvidia-driver or a .run driver inside WSL, even when the shell \
        suggests it.",
        "Do not purge '*nvidia*': that also removes the container toolkit.",
    ],
    signs: &[
        sign(64, NO_DEVICE).on(WSL),
        sign(60, SMI_FAILS).on(WSL),
        sign(70, Any(&[Nvml(18), Cuda(803), Cuda(221)])).on(WSL),
        sign(72, Says(&["Module nvidia not found", "You do not appear to have an NVIDIA GPU supported"])).on(WSL),
        sign(44, GPU_UNUSED).on(WSL),
        sign(18, SEGFAULT).on(WSL),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    machine.wsl()?;
    let names = machine.facts.packages.as_ref().map(|packages| packages.driver_names()).unwrap_or_default();
    let installed = (!names.is_empty()).then(|| format!("Driver packages installed: {}", names.join(", ")));
    // A package database may not say who owns a file, and then its place has to do.
    let is_linux_driver = |winner: &Candidate| {
        winner.kind == LibraryKind::LinuxDriver
            || (winner.kind == LibraryKind::Other && installed.is_some() && libraries::is_system_folder(winner))
    };
    let captures = libraries::captures(machine, |winner, _| is_linux_driver(winner));
    let foreign_jit =
        machine.facts.driver.mapped_files.iter().find(|it| it.contains("ptxjit") && !it.starts_with("/usr/lib/wsl/"));

    let claim = match (libraries::claim(machine, &captures), machine.failure_at(StepId::Jit).zip(foreign_jit)) {
        (Some(claim), _) => claim.fixes(libraries::ways_past(machine, &captures)),
        (None, Some((failure, file))) => Claim::failure(failure).evidence(format!("The JIT compiler in use is {file}")),
        (None, None) if installed.is_some() => {
            Claim::info("None of its files wins in this environment, but they may under sudo or in a service")
        }
        (None, None) => return None,
    };
    let removal = packages::remove_driver(machine).or_else(|| libraries::set_aside(machine, &captures));
    Some(claim.evidence_from(installed).fixes(removal))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    const LINUX_LIBCUDA: &str = "/usr/lib/x86_64-linux-gnu/libcuda.so.535.183.01";

    fn captured(library: Library) -> Machine {
        wsl()
            .loading(library, LINUX_LIBCUDA, cache(None))
            .with_packages(&[("libnvidia-compute-535", true), ("nvidia-container-toolkit", false)])
            .with(|it| it.facts.packages.as_mut().unwrap().removed_with_driver = vec!["nvidia-cuda-toolkit".into()])
    }

    #[test]
    fn fires() {
        assert_fires!(captured(Library::Cuda).failing_at_init(100));
    }

    #[test]
    fn capturing_only_the_unversioned_name_is_a_warning() {
        let machine = captured(Library::CudaUnversioned).failing(StepId::LibraryUnversioned, "cuInit", 100);
        assert_eq!(claim(&CAUSE, &machine).severity, Severity::Warning);
    }

    #[test]
    fn a_runfile_driver_is_moved_aside() {
        assert_fires!(captured(Library::Cuda).with_packages(&[]).failing_at_init(100));
    }

    #[test]
    fn the_container_toolkit_and_a_containers_mounted_libraries_are_no_driver() {
        assert_silent(&CAUSE, &wsl().with_packages(&[("libnvidia-container1", false)]).failing_at_init(100));
        assert_silent(&CAUSE, &container_on_wsl().failing_at_init(100));
    }

    #[test]
    fn the_purge_silences_it() {
        assert_silent(
            &CAUSE,
            &captured(Library::Cuda).with_packages(&[]).loading(Library::Cuda, WSL_LIBCUDA, cache(None)),
        );
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WSL, "numba failed at start: cuInit gave CUDA_ERROR_NO_DEVICE");
    }
}
