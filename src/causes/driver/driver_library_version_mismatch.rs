use crate::causes::advice::libraries;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine, Remedy};
use crate::facts::loader::{Candidate, LibraryKind};
use crate::report::{Need, Step};

pub static CAUSE: Cause = Cause {
    id: "driver-library-version-mismatch",
    title: "The driver's libraries and its kernel module are different versions",
    explanation: "An update has replaced the libraries while the old module is still loaded, or two ways of \
        installing the driver are mixed.",
    not_this: "A cuda-compat library differs on purpose, and WSL numbers its files apart.",
    fix: "Restart the machine. If that does not help, remove all but one installation of the driver, and \
        rebuild the initramfs.",
    avoid: &["Do not purge anything before trying the restart, and leave the toolkit alone."],
    signs: &[
        sign(93, Nvml(18)).on(LINUX | CONTAINER),
        sign(95, Says(&["NVRM: API mismatch", "does not match DSO version"])),
        sign(70, Cuda(803)).on(LINUX),
        sign(58, Any(&[Cuda(803), Cuda(804)])).on(LINUX | CONTAINER),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let module = machine.platform().kernel_module.get()?;
    let differs = |winner: &Candidate, _: &Step| {
        winner.kind == LibraryKind::LinuxDriver && crate::facts::loader::driver_version(&winner.file) != Some(module)
    };
    let claim = libraries::claim(machine, &libraries::captures(machine, differs))?
        .evidence(format!("The loaded module is {module}"));
    Some(claim.fix(Remedy::new("Restart the machine, which loads the installed module.").needs(Need::Reboot)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn loaded(version: &str) -> Machine {
        linux().with(|it| it.facts.platform.kernel_module = text(version))
    }

    #[test]
    fn fires() {
        assert_fires!(loaded("575.57.08").failing_at_init(803));
    }

    #[test]
    fn the_restart_silences_it() {
        assert_silent(&CAUSE, &loaded("580.95.05").failing_at_init(803));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "nvmlInit: NVML_ERROR_LIB_RM_VERSION_MISMATCH");
    }
}
