use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::UNEXPLAINED,
    title: "A step failed, and no cause of it is confirmed",
    explanation: "The failure is real, but it fits nothing that cudoctor can confirm. It reports the call and the \
        code as they are rather than guess.",
    not_this: "This is never a guess at the cause.",
    fix: "Restart the machine, and probe again. If it stays, search for the call and the code, and \
        attach this report when you ask for help.",
    avoid: &["Do not reinstall things at random: each attempt adds a second fault to the first."],
    ..Cause::BLANK
};

/// Ranking makes this claim, from the failures that are left when every other cause has spoken.
pub fn complete(machine: &Machine, failures: Claim) -> Claim {
    let mut claim = Claim { cause: CAUSE.id, ..failures };
    if let Ok(winner) = machine.winner(Library::Cuda) {
        claim = claim.evidence(libraries::describe(Library::Cuda, winner));
    }
    if machine.platform().is_wsl2_distro() {
        claim = claim.fix(windows::restart_wsl());
    }
    claim.evidence_from(windows::describe_driver(machine))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    use crate::judge::unexplained;

    pub fn examples() -> Vec<Example> {
        vec![logged(linux(), "CUDA_ERROR_INVALID_CLUSTER_SIZE", Possible)]
    }

    #[test]
    fn names_the_call_and_a_code_that_no_header_knows() {
        let claim = unexplained(&linux().failing_at_init(4242), &[]).unwrap();
        assert_eq!(
            (claim.cause, claim.evidence[0].as_str()),
            (CAUSE.id, "cuInit returned 4242 (not a documented code)")
        );
    }

    #[test]
    fn a_missing_optional_name_is_no_failure() {
        assert!(unexplained(&wsl(), &[]).is_none());
    }
}
