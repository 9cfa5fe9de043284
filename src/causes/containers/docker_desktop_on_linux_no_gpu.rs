use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("docker-desktop-on-linux-no-gpu"),
    title: "Docker Desktop on Linux cannot give a container the GPU",
    explanation: "It runs containers in a virtual machine that has no GPU. The snap of Docker cannot see the host's \
        driver either.",
    not_this: "Docker Desktop on Windows does pass the GPU through.",
    fix: "Install Docker Engine, and switch to it with docker context use default.",
    avoid: &["Reinstalling the driver does not help, and deleting /var/lib/docker destroys your volumes."],
    signs: &[sign(Strong, NO_NVML).on(LINUX | CONTAINER).with(CONTAINER_HOOK)],
    check: Some(check),
    occurs_on: LINUX,
    ..Cause::BLANK
};

const DESKTOP: &str = "desktop-linux";

fn check(machine: &Machine) -> Answer {
    require(!machine.has_windows_driver(), "Docker Desktop on Windows does pass the GPU through.")?;
    machine.outside_container()?;
    if machine.containers()?.docker_context.as_deref() != Some(DESKTOP) {
        return cannot_tell(
            "Docker's current context is not Docker Desktop's, but the snap of Docker fails in the same way.",
        );
    }
    machine.working()?;
    let switch = SystemStep::UseDockerContext { from: DESKTOP.to_owned(), to: "default".to_owned() };
    let switch = Remedy::new("Switch to Docker Engine, which must be installed.", [Action::System(switch)]);
    Ok(Claim::info(format!("Docker's current context is {DESKTOP}"))
        .fix(switch.side_effect("Docker Desktop's images and containers stay behind.")))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn using(machine: Machine) -> Machine {
        machine.with_containers(|it| it.docker_context = Some("desktop-linux".into()))
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(using(linux()))]
    }

    #[test]
    fn on_wsl_it_is_the_usual_way() {
        assert_silent(&CAUSE, &using(wsl()));
    }
}
