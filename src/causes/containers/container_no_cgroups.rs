use crate::causes::advice::comment_out;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine, Remedy};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "container-no-cgroups",
    title: "The container runtime is set not to grant the GPU's devices",
    explanation: "With no-cgroups = true, a container under a root engine gets the device files and may not open \
        them.",
    not_this: "A rootless engine needs that setting.",
    fix: "Set no-cgroups = false in /etc/nvidia-container-runtime/config.toml.",
    avoid: &["--privileged hides it at the cost of all isolation."],
    signs: &[sign(58, Nvml(17)).on(WSL | CONTAINER), sign(56, Nvml(999)).on(CONTAINER | LINUX)],
    check: Some(check),
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let host =
        machine.containers().filter(|host| host.has_dockerd && host.docker_context.as_deref() != Some("rootless"))?;
    let (file, line) = (crate::facts::containers::RUNTIME_CONFIG, host.no_cgroups_line?);
    let turn_off =
        Remedy::new("Turn the line off, unless your engine is rootless.").root(comment_out(machine, file, line, "#"));
    Some(Claim::info(format!("{file}:{line} has no-cgroups = true")).fix(turn_off))
}

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    let is_outside = !machine.platform().container && machine.works();
    is_outside.then(|| {
        check(machine)
            .map_or_else(|| Answer::RuledOut("The runtime's settings do not have it.".to_owned()), Answer::Confirmed)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(linux().with_containers(|it| (it.has_dockerd, it.no_cgroups_line) = (true, Some(13))));
    }

    #[test]
    fn without_dockerd_it_may_be_meant() {
        assert_silent(&CAUSE, &linux().with_containers(|it| it.no_cgroups_line = Some(13)));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, CONTAINER, "Failed to initialize NVML: GPU access blocked by the operating system");
    }
}
