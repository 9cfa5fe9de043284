use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("windows-path-leak"),
    title: "A Windows folder on PATH gets in the way of nvcc",
    explanation: "WSL adds Windows' PATH to Linux's. With no Linux nvcc ahead of them, a search for nvcc runs into \
        a Windows folder that it may not read, or a file that it cannot run, and tools report \
        \"Permission denied: 'nvcc'\" instead of \"not found\".",
    not_this: "Windows folders on PATH are the default, and so is an nvcc.exe among them.",
    fix: "Put the Linux toolkit's bin folder first on PATH, or drop the Windows entry.",
    avoid: &["chmod and sudo do not help, and apt install nvidia-cuda-toolkit brings a Linux driver that \
        breaks CUDA in WSL."],
    signs: &[
        sign(Decisive, Says(&["Permission denied: 'nvcc'", "nvcc: Permission denied"])).on(WSL),
        sign(Strong, Near(&["NVIDIA GPU Computing Toolkit"], r"/mnt/[a-z]/program.{0,2}files/nvidia")).on(WSL),
    ],
    check: Some(check),
    occurs_on: WSL,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    let toolkits = machine.toolkits()?;
    let obstacle = toolkits.path_obstacles.iter().max_by_key(|obstacle| obstacle.holds_nvcc);
    let obstacle = obstacle.or_no("No Windows folder on PATH gets in the way of a search for nvcc.")?;
    let entry = &obstacle.entry;
    let claim = if obstacle.holds_nvcc {
        Claim::warning(format!("The first nvcc on PATH is in the Windows folder {entry}"))
    } else {
        Claim::info(format!("No nvcc is on PATH, and the Windows folder {entry} on it cannot be searched"))
    };
    let Some(toolkit) = toolkits.newest() else {
        let drop = Setting::entry(machine, "PATH", entry).removal_in_this_shell();
        return Ok(claim.fix(drop.side_effect("To compile, you also need the Linux toolkit.")));
    };
    let folder = format!("{}/bin", toolkit.root);
    let now = variables::prepend("Put the Linux toolkit first.", "PATH", &folder);
    Ok(claim.fix(now.proved_by(&["nvcc", "--version"])).fix(variables::prepend_for_good(machine, "PATH", &folder)))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    use crate::facts::toolkits::Obstacle;

    fn obstructed(holds_nvcc: bool) -> Machine {
        wsl().with_variable("PATH", "/usr/bin:/mnt/c/Program Files/CUDA/bin").with_tools(|it| {
            it.path_obstacles = vec![Obstacle { entry: "/mnt/c/Program Files/CUDA/bin".into(), holds_nvcc }]
        })
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(obstructed(true).with_toolkit("12.4")), probed(obstructed(false))]
    }

    #[test]
    fn ordinary_windows_folders_are_fine() {
        assert_silent(&CAUSE, &wsl().with_variable("PATH", "/usr/bin:/mnt/c/Windows/System32"));
    }

    #[test]
    fn a_linux_nvcc_first_silences_it() {
        assert_silent(&CAUSE, &obstructed(true).with_tools(|it| it.path_obstacles.clear()));
    }
}
