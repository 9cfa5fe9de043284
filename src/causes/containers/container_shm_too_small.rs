use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("container-shm-too-small"),
    title: "The container's shared memory is too small",
    explanation: "Docker gives /dev/shm 64 MiB. NCCL and data-loader workers need more, and fail with \"No space \
        left on device\" or a bus error.",
    not_this: "A single process does not need more.",
    fix: "Create the container with --shm-size=8g or so.",
    avoid: &["Freeing disk space does not help."],
    signs: &[
        sign(
            Specific,
            Says(&[
                "Error while creating shared memory segment",
                "insufficient shared memory (shm)",
                "out of shared memory. Please try to raise",
                "unable to write to file </torch_",
                "failed to extend /dev/shm/nccl",
                "unable to allocate shared memory(shm)",
            ]),
        ),
        sign(Common, Says(&["unhandled system error", "ncclSystemError", "Bus error (core dumped)"])).on(CONTAINER),
    ],
    check: Some(check),
    occurs_on: CONTAINER | DOCKER_DESKTOP,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    machine.inside_container()?;
    let size = machine.containers()?.shared_memory_bytes.or_cannot_tell("The size of /dev/shm is not known.")?;
    let evidence = format!("/dev/shm holds {}", units::bytes(size));
    require((1..=64 * units::MIB).contains(&size), format!("{evidence}."))?;
    Ok(Claim::routine(evidence))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn with_size(mebibytes: u64) -> Machine {
        linux().in_container().with_containers(|it| it.shared_memory_bytes = Some(mebibytes << 20))
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(with_size(64))]
    }

    #[test]
    fn a_larger_one_silences_it() {
        assert_silent(&CAUSE, &with_size(8192));
    }
}
