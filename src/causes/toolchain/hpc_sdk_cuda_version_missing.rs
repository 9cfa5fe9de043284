use crate::causes::advice::variables;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::logs::Log;
use crate::report::units;

pub static CAUSE: Cause = Cause {
    id: "hpc-sdk-cuda-version-missing",
    title: "The HPC SDK lacks the CUDA version that it chose",
    explanation: "nvc++ picks one of its bundled toolkits by the driver's version, and stops when that one is not \
        there or when it sees no driver.",
    not_this: "A driver newer than the bundled toolkit is fine when a test compile passes.",
    fix: "Name a bundled version with -gpu=cudaX.Y, point NVHPC_CUDA_HOME at a toolkit, or install the SDK's \
        multi-CUDA package.",
    avoid: &["Do not install the old version that the message names. The SDK ignores CUDA_HOME."],
    signs: &[sign(
        95,
        Says(&[
            "was not installed with this HPC SDK",
            "A CUDA toolkit matching the current driver version",
            "is not available in this installation",
        ]),
    )
    .with(Says(&["CUDA"]))],
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    let sdk = machine.toolkits()?.hpc_sdks.first()?;
    let version = sdk.cuda_versions.iter().max_by_key(|version| units::version_fields(version))?;
    let pin = variables::set(
        format!("Have the SDK use its CUDA {version}."),
        "NVHPC_CUDA_HOME",
        &format!("{}/cuda/{version}", sdk.root),
    );
    Some(Answer::Confirmed(
        Claim::warning(format!("The SDK in {} has only CUDA {}", sdk.root, sdk.cuda_versions.join(", "))).fix(pin),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(
            &CAUSE,
            LINUX,
            "nvc++-Error-A CUDA toolkit matching the current driver version (0) was not installed",
        );
    }
}
