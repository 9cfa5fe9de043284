use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("hpc-sdk-cuda-version-missing"),
    title: "The HPC SDK lacks the CUDA version that it chose",
    explanation: "nvc++ picks one of its bundled toolkits by the driver's version, and stops when that one is not \
        there or when it sees no driver.",
    not_this: "A driver newer than the bundled toolkit is fine when a test compile passes.",
    fix: "Name a bundled version with -gpu=cudaX.Y, point NVHPC_CUDA_HOME at a toolkit, or install the SDK's \
        multi-CUDA package.",
    avoid: &["Do not install the old version that the message names. The SDK ignores CUDA_HOME."],
    nature: Nature::Build,
    signs: &[sign(
        Specific,
        Says(&[
            "was not installed with this HPC SDK",
            "A CUDA toolkit matching the current driver version",
            "is not available in this installation",
        ]),
    )
    .with(Says(&["CUDA"]))],
    weigh: Some(weigh),
    occurs_on: UNIX,
    ..Cause::BLANK
};

const VARIABLE: &str = "NVHPC_CUDA_HOME";

fn weigh(machine: &Machine, _: &Log) -> Answer {
    let sdk = machine.toolkits()?.hpc_sdks.first().or_cannot_tell("No HPC SDK was found here.")?;
    let newest = sdk.cuda_versions.iter().map(|text| Version::new(text)).max();
    let version = newest.or_cannot_tell(format!("The SDK in {} has no CUDA folder.", sdk.root))?;
    let folder = format!("{}/cuda/{version}", sdk.root);
    require(
        machine.variable(VARIABLE) != Some(&folder),
        format!("{VARIABLE} names the SDK's CUDA {version} already."),
    )?;
    let claim = Claim::warning(format!("The SDK in {} has only CUDA {}", sdk.root, sdk.cuda_versions.join(", ")));
    Ok(claim.fix(variables::set(format!("Have the SDK use its CUDA {version}."), VARIABLE, &folder)))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    const LOG: &str = "A CUDA toolkit matching the current driver version (13.0) was not installed";

    fn with_sdk() -> Machine {
        let sdk =
            crate::facts::toolkits::HpcSdk { root: "/opt/hpc_sdk/22.9".into(), cuda_versions: vec!["11.7".into()] };
        linux().with_tools(|it| it.hpc_sdks = vec![sdk])
    }

    pub fn examples() -> Vec<Example> {
        vec![logged(with_sdk(), LOG, Confirmed), logged(linux(), LOG, Possible)]
    }
}
