use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Machine};
use crate::logs::Log;
use crate::report::units;

pub static CAUSE: Cause = Cause {
    id: "image-requires-newer-driver",
    title: "The image needs a newer driver than the host has",
    explanation: "NVIDIA's images state the CUDA version that they need, and the runtime refuses to start them on an \
        older driver.",
    not_this: "The host's toolkit plays no part.",
    fix: "Use an older tag of the image, or update the host's driver, on Windows if this is WSL.",
    avoid: &["NVIDIA_DISABLE_REQUIRE starts the container, and across a major version CUDA then fails inside it."],
    signs: &[
        sign(
            95,
            Says(&[
                "unsatisfied condition: cuda>=",
                "unsatisfied condition: brand",
                "This container was built for NVIDIA Driver Release",
            ]),
        ),
        sign(40, Cuda(35)).on(CONTAINER),
        sign(95, REQUIREMENT),
    ],
    weigh: Some(weigh),
    ..Cause::BLANK
};

const REQUIREMENT: Clue = Near(&["unsatisfied condition"], r"cuda>=([0-9]+\.[0-9]+)");

fn weigh(machine: &Machine, log: &Log) -> Option<Answer> {
    let (needed, driver) = (log.capture(REQUIREMENT)?, machine.facts.driver.cuda_version.get()?);
    let seen = format!("The image needs CUDA {needed}, and the driver runs up to {driver}");
    Some(if units::version_fields(needed) > units::version_fields(driver) {
        Answer::confirmed(seen)
    } else {
        Answer::RuledOut(format!("{seen}."))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn the_drivers_version_decides() {
        assert_eq!(
            ["13.2", "12.8"].map(|it| standing(&CAUSE, &linux(), &format!("unsatisfied condition: cuda>={it}"))),
            [Standing::Confirmed, Standing::RuledOut]
        );
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, CONTAINER, "requirement error: unsatisfied condition: cuda>=12.8");
    }
}
