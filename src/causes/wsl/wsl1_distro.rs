use crate::causes::prelude::*;
use crate::facts::platform::Kind;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("wsl1-distro"),
    title: "This distro runs under WSL1, which has no GPU",
    explanation: "WSL1 translates Linux system calls and has no virtual machine, so there is no way to the GPU. \
        The version is a setting of each distro.",
    not_this: "A kernel named 4.19.128-microsoft-standard is WSL2, although its name does not say so.",
    fix: "Back the distro up, then convert it with wsl --set-version.",
    avoid: &[
        "wsl --set-default-version 2 changes only the distros that you install later.",
        "Kernel headers, DKMS and Linux drivers cannot help: WSL1 has no Linux kernel.",
    ],
    signs: &[
        sign(Common, Says(&["no adapters were found"])),
        sign(Specific, Near(&["4.4.0"], r"4\.4\.0-[0-9]{5}-microsoft")).with(ABOUT_CUDA),
        sign(Usual, NO_DRIVER).on(WSL),
        sign(Common, SMI_FAILS).on(WSL),
        sign(Rare, Cuda(35)).on(WSL),
        sign(Rare, NO_LIBCUDA).on(WSL),
    ],
    check: Some(check),
    occurs_on: WSL,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    require(machine.platform().kind == Kind::Wsl1, "This is not WSL1.")?;
    machine.start_failure()?;
    let summary = "Back this distro up, then convert it to WSL2. Its files stay.";
    let evidence = format!("The kernel is {}, which is how WSL1 names itself", machine.platform().release());
    let convert = windows::after_a_backup(machine, summary, WindowsStep::ConvertToWsl2);
    Ok(machine.fault_beneath(StepId::Platform, evidence).fix(convert))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn broken() -> Machine {
        wsl()
            .on_kernel("4.4.0-19041-Microsoft")
            .without_dxg()
            .without_libcuda()
            .with(|it| it.facts.platform.kind = Kind::Wsl1)
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(broken())]
    }

    #[test]
    fn an_early_wsl2_kernel_is_not_wsl1() {
        assert_silent(&CAUSE, &wsl().on_kernel("4.19.128-microsoft-standard").without_libcuda());
    }

    #[test]
    fn converting_silences_it() {
        assert_silent(&CAUSE, &broken().with(|it| it.facts.platform.kind = Kind::Wsl2));
    }
}
