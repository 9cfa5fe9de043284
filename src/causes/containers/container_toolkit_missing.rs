use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine, Remedy};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "container-toolkit-missing",
    title: "The container engine has no NVIDIA Container Toolkit",
    explanation: "Docker and Podman need that toolkit to hand a GPU to a container, and the engine must be restarted \
        after it is installed.",
    not_this: "Docker Desktop on Windows brings its own, and needs none in the distro.",
    fix: "Install nvidia-container-toolkit, run nvidia-ctk runtime configure --runtime=docker, and restart \
        that engine. With Docker Desktop, update it.",
    avoid: &["The CUDA toolkit on the host is something else, and nvidia-docker2 is retired. In WSL, do not run \
        two engines."],
    signs: &[
        sign(
            93,
            Says(&[
                "could not select device driver",
                "unknown or invalid runtime name: nvidia",
                "Unknown runtime specified nvidia",
                "nvidia-container-runtime-hook\": executable file not found",
                "nvidia-container-runtime: no such file",
                "failed to discover GPU vendor from CDI",
                "nvidia-container-runtime\": executable file not found",
            ]),
        ),
        sign(76, Says(&["unresolvable CDI devices nvidia.com"])),
    ],
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    let host = machine.containers().filter(|host| host.has_dockerd)?;
    let configure = Remedy::new("Register the toolkit with Docker, and restart Docker.")
        .root("nvidia-ctk runtime configure --runtime=docker")
        .root("systemctl restart docker")
        .side_effect("The restart stops every running container.");
    Some(match host.has_container_toolkit {
        true => Answer::Possible(
            Claim::warning("The toolkit is installed, but Docker may have started before it was.").fix(configure),
        ),
        false => {
            Answer::confirmed("This machine has dockerd, and neither nvidia-ctk nor nvidia-container-runtime-hook")
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn the_hosts_programs_decide() {
        assert_eq!(
            [false, true].map(|has| standing(
                &CAUSE,
                &linux().with_containers(|it| (it.has_dockerd, it.has_container_toolkit) = (true, has)),
                "could not select device driver"
            )),
            [Standing::Confirmed, Standing::Possible]
        );
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "docker: unknown or invalid runtime name: nvidia");
    }
}
