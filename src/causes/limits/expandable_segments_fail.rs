use crate::causes::advice::variables::Setting;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "expandable-segments-fail",
    title: "PyTorch's expandable segments fail under WSL",
    explanation: "With expandable_segments:True, PyTorch maps memory through calls that some WSL set-ups refuse. It \
        reports \"CUDA driver error\", with \"unknown error\" or \"device not ready\".",
    not_this: "The setting works on some machines, so it counts only beside such an error.",
    fix: "Take expandable_segments:True out of PYTORCH_CUDA_ALLOC_CONF or PYTORCH_ALLOC_CONF. Some programs \
        set it themselves.",
    avoid: &["PyTorch's out-of-memory message recommends this very setting. Under WSL, ignore that."],
    signs: &[
        sign(
            66,
            Says(&[
                "CUDA driver error: unknown error",
                "CUDA driver error: device not ready",
                "CUDA driver error: operation not supported",
                "CUDA driver error: out of memory",
                "CUDA driver error: invalid argument",
            ]),
        )
        .on(WSL),
        sign(75, Says(&["expandable_segments not supported on this platform", "!handles_.at(i)", "ExpandableSegment"]))
            .on(WSL)
            .unless(Says(&["try setting PYTORCH"])),
    ],
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    let is_on = |name: &&str| {
        machine.variable(name).is_some_and(|value| value.replace(' ', "").contains("expandable_segments:True"))
    };
    let setting = Setting::whole(machine, ["PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"].into_iter().find(is_on)?);
    Some(Answer::Confirmed(
        Claim::warning("Expandable segments are on").evidence_from(setting.evidence()).fixes(setting.removal()),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn the_setting_confirms_it() {
        assert_eq!(
            standing(
                &CAUSE,
                &wsl().with_variable("PYTORCH_ALLOC_CONF", "expandable_segments:True"),
                "CUDA driver error: unknown error"
            ),
            Standing::Confirmed
        );
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WSL, "RuntimeError: CUDA driver error: device not ready");
    }
}
