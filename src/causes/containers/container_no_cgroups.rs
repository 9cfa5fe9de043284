use crate::causes::prelude::*;
use crate::fix::action::Edit;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("container-no-cgroups"),
    title: "The container runtime is set not to grant the GPU's devices",
    explanation: "With no-cgroups = true, a container under a root engine gets the device files and may not open \
        them.",
    not_this: "A rootless engine needs that setting.",
    fix: "Set no-cgroups = false in /etc/nvidia-container-runtime/config.toml.",
    avoid: &["--privileged hides it at the cost of all isolation."],
    signs: &[sign(Usual, Nvml(17)).wins_ties().on(WSL | CONTAINER), sign(Usual, Nvml(999)).on(CONTAINER | LINUX)],
    check: Some(check),
    weigh: Some(weigh),
    occurs_on: UNIX | DOCKER_DESKTOP,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    machine.outside_container()?;
    let host = machine.containers()?;
    let place = host.no_cgroups.read("the container runtime's settings")?;
    let place = place.or_no("The container runtime's settings do not have no-cgroups = true.")?;
    if !host.has_dockerd || host.docker_context.as_deref() == Some("rootless") {
        return cannot_tell("The setting is on, but the engine may be a rootless one, which needs it.");
    }
    let turn_off = place.spot.clone().map(|spot| {
        let edit = Action::Edit(Edit::new(spot, "false".to_owned()));
        Remedy::new("Set it to false, unless your engine is rootless.", [edit])
    });
    Ok(Claim::info(format!("{place} has no-cgroups = true")).fixes(turn_off))
}

fn weigh(machine: &Machine, _: &Log) -> Answer {
    let claim = check(machine)?;
    machine.working()?;
    Ok(claim.into_warning())
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn with_setting(has_dockerd: bool) -> Machine {
        let config = "[nvidia-container-cli]\nno-cgroups = true\n";
        linux().with_file(RUNTIME_CONFIG, config).with_containers(|it| it.has_dockerd = has_dockerd)
    }

    pub fn examples() -> Vec<Example> {
        vec![
            probed(with_setting(true)),
            logged(with_setting(true), "NVML: Unknown Error", Confirmed),
            logged(linux(), "NVML: Unknown Error", RuledOut),
        ]
    }

    #[test]
    fn without_dockerd_it_may_be_meant() {
        assert_silent(&CAUSE, &with_setting(false));
    }
}
