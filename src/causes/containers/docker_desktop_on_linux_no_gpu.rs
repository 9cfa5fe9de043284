use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine, Remedy};

pub static CAUSE: Cause = Cause {
    id: "docker-desktop-on-linux-no-gpu",
    title: "Docker Desktop on Linux cannot give a container the GPU",
    explanation: "It runs containers in a virtual machine that has no GPU. The snap of Docker cannot see the host's \
        driver either.",
    not_this: "Docker Desktop on Windows does pass the GPU through.",
    fix: "Install Docker Engine, and switch to it with docker context use default.",
    avoid: &["Reinstalling the driver does not help, and deleting /var/lib/docker destroys your volumes."],
    signs: &[sign(72, NO_NVML).on(LINUX | CONTAINER).with(CONTAINER_HOOK)],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    machine.containers().filter(|it| {
        it.docker_context.as_deref() == Some("desktop-linux") && machine.platform().is_native_linux() && machine.works()
    })?;
    let switch = Remedy::new("Switch to Docker Engine, which must be installed.").bash("docker context use default");
    Some(
        Claim::info("Docker's current context is desktop-linux")
            .fix(switch.side_effect("Docker Desktop's images and containers stay behind.")),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn using(machine: Machine) -> Machine {
        machine.with_containers(|it| it.docker_context = Some("desktop-linux".into()))
    }

    #[test]
    fn fires() {
        assert_fires!(using(linux()));
    }

    #[test]
    fn on_wsl_it_is_the_usual_way() {
        assert_silent(&CAUSE, &using(wsl()));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "nvidia-container-cli: load library failed: libnvidia-ml.so.1");
    }
}
