use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("podman-too-old-for-cdi"),
    title: "Podman is too old for CDI names",
    explanation: "Podman before 4.1 does not know a name such as nvidia.com/gpu=all, and takes it for the path of \
        a file.",
    not_this: "A later Podman says \"unresolvable CDI devices\".",
    fix: "Upgrade Podman to 4.1 or later.",
    avoid: &["Generating the specification again does not help, and neither does --privileged."],
    signs: &[sign(Specific, Near(&["nvidia.com/gpu"], r"stat nvidia\.com/gpu=\w+: no such file"))],
    occurs_on: UNIX | DOCKER_DESKTOP,
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(linux(), "Error: stat nvidia.com/gpu=all: no such file or directory", Possible)]
    }
}
