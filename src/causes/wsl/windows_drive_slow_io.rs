use crate::causes::remedy::sh;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine, Remedy};

pub static CAUSE: Cause = Cause {
    id: "windows-drive-slow-io",
    title: "Files on a Windows drive load slowly in WSL",
    explanation: "WSL2 reaches Windows drives through a network protocol. Models, data sets and Python \
        environments load many times slower from there than from the distro's own disk, and the GPU \
        waits.",
    not_this: "/usr/lib/wsl/drivers uses the same protocol by design, and /mnt/wsl is no Windows drive.",
    fix: "Keep models, data and environments in the distro's own file system, such as under your home \
        folder.",
    avoid: &["Going back to WSL1 makes those files faster and loses the GPU."],
    signs: &[
        sign(
            40,
            Near(
                &["Loaded the model in", "Loading checkpoint shards", "load time"],
                r"loaded the model in [0-9]{3}|shards.*[0-9]{2}\.[0-9]+s/it|load time = [0-9]{6}",
            ),
        )
        .on(WSL),
        sign(45, Says(&["Filesystem type for checkpoints: 9P"])).on(WSL),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    machine.wsl()?;
    let folders = &machine.readings.wsl.as_ref()?.on_windows_drive;
    let named: Vec<_> =
        folders.iter().filter_map(|folder| Some((folder.variable.as_deref()?, folder.path.as_str()))).collect();
    if named.is_empty() {
        // A terminal that is opened from Windows starts there, which says little about the user's work.
        return folders.first().map(|_| Claim::routine("The current folder is on a Windows drive"));
    }
    let mut evidence = named.iter().map(|(variable, path)| format!("{variable} is {path}, on a Windows drive"));
    let move_it = |&(variable, path): &(&str, &str)| match variable {
        "VIRTUAL_ENV" | "CONDA_PREFIX" => {
            Remedy::new("Create the Python environment anew under your home folder; a moved one breaks.")
        }
        _ => Remedy::new(format!("Copy the folder to the distro's disk and point {variable} at the copy."))
            .bash(format!("cp -rn {} ~/{}", sh(&format!("{path}/.")), variable.to_lowercase()))
            .bash(format!("export {variable}=~/{}", variable.to_lowercase())),
    };
    Some(Claim::info(evidence.next()?).evidence_from(evidence).fixes(named.iter().map(move_it)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    use crate::facts::wsl::SlowFolder;

    fn reading_from(variable: Option<&str>) -> Machine {
        let folder = SlowFolder { variable: variable.map(String::from), path: "/mnt/d/AI models".into() };
        wsl().with(|it| it.readings.wsl.as_mut().unwrap().on_windows_drive = vec![folder])
    }

    #[test]
    fn fires() {
        assert_fires!(reading_from(Some("HF_HOME")));
    }

    #[test]
    fn the_current_folder_alone_is_routine() {
        assert!(claim(&CAUSE, &reading_from(None)).routine);
    }

    #[test]
    fn a_folder_on_the_distros_disk_silences_it() {
        assert_silent(&CAUSE, &wsl().with_variable("HF_HOME", "/home/u/hf_home"));
    }
}
