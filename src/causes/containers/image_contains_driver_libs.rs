use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("image-contains-driver-libs"),
    title: "The image contains driver libraries of its own",
    explanation: "The host's driver is mounted over those names. An image that has them already, from a driver \
        package or from docker commit of a GPU container, fails to start or is left with empty files.",
    not_this: "The compat and stubs folders of the toolkit are fine.",
    fix: "Remove libcuda.so* and libnvidia-* from /usr/lib/x86_64-linux-gnu in a derived image.",
    avoid: &["Do not delete the host's files."],
    signs: &[
        sign(Specific, Says(&["file exists"])).with(Says(&["nvidia-container-cli: mount error"])),
        sign(
            Decisive,
            Near(
                &["is empty, not checked", "file too short"],
                r"lib(?:cuda\.|nvidia|dxcore)[-.\w]*:? (?:is empty|file too short)",
            ),
        ),
    ],
    check: Some(check),
    occurs_on: UNIX | DOCKER_DESKTOP,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    machine.inside_container()?;
    machine.blame_failures(|step| step.fault() == Some(Fault::NotLoadable) && step.detail.contains("file too short"))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![probed(container_on_wsl().failing_with(
            StepId::Library,
            Failure::new(Fault::NotLoadable, "dlopen", "/usr/lib/libcuda.so.1: file too short"),
        ))]
    }

    #[test]
    fn a_container_without_the_file_is_another_case() {
        assert_silent(&CAUSE, &container_on_wsl().without_libcuda());
    }
}
