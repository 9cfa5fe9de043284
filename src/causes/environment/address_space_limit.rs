use crate::causes::advice::variables::Setting;
use crate::causes::signs::*;
use crate::causes::{Cause, Change, Claim, Machine, Remedy};
use crate::facts::startup_files::ADDRESS_SPACE;
use crate::report::{Step, StepId, codes, units};

pub static CAUSE: Cause = Cause {
    id: "address-space-limit",
    title: "A limit on address space stops CUDA from starting",
    explanation: "The driver reserves many gigabytes of addresses without using that much memory. Under ulimit -v \
        the reservation fails, and programs report \"out of memory\" on an empty GPU.",
    not_this: "A limit under which the probe passes does no harm.",
    fix: "Lift the limit with ulimit -v unlimited, and remove it where it is set.",
    avoid: &["A smaller batch or more RAM does not help: no memory is short."],
    signs: &[
        sign(66, Cuda(2)).on(UNIX).with(AT_START_UP),
        sign(60, Says(&["failed to map segment from shared object"])).with(ABOUT_CUDA),
        sign(30, Cuda(2)).on(UNIX),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let limit = machine.facts.environment.address_space_limit_bytes?;
    let is_short =
        |step: &&Step| step.code() == Some(codes::OUT_OF_MEMORY) || step.detail.contains("failed to map segment");
    let failure = machine.first_failure().filter(is_short)?;
    let setting = Setting::whole(machine, ADDRESS_SPACE);
    let lift = Remedy::new("Lift the limit in this shell. A hard limit goes only in a new login that does not set it.")
        .bash("ulimit -v unlimited")
        .trying(Change::LiftAddressSpaceLimit);
    Some(
        Claim::failure(failure)
            // Past the driver's start, the GPU may really be full.
            .possible_if(failure.id > StepId::Init)
            .evidence(format!("ulimit -v is {}, which is {}", limit / 1024, units::bytes(limit)))
            .evidence_from(setting.evidence())
            .fix(lift)
            .fixes(setting.lasting_removal()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn limited(bytes: Option<u64>) -> Machine {
        linux().with(|it| it.facts.environment.address_space_limit_bytes = bytes)
    }

    #[test]
    fn fires() {
        assert_fires!(limited(Some(4_096_000_000)).failing_at_init(2));
    }

    #[test]
    fn a_limit_under_which_cuda_works_is_fine() {
        assert_silent(&CAUSE, &limited(Some(1 << 42)));
    }

    #[test]
    fn lifting_it_silences_it() {
        assert_silent(&CAUSE, &limited(None).failing_at_init(2));
    }
}
