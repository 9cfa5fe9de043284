use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("expandable-segments-fail"),
    title: "PyTorch's expandable segments fail under WSL",
    explanation: "With expandable_segments:True, PyTorch maps memory through calls that some WSL set-ups refuse. It \
        reports \"CUDA driver error\", with \"unknown error\" or \"device not ready\".",
    not_this: "The setting works on some machines, so it counts only beside such an error.",
    fix: "Take expandable_segments:True out of PYTORCH_CUDA_ALLOC_CONF or PYTORCH_ALLOC_CONF. Some programs \
        set it themselves.",
    avoid: &["PyTorch's out-of-memory message recommends this very setting. Under WSL, ignore that."],
    signs: &[
        sign(
            Usual,
            Says(&[
                "CUDA driver error: unknown error",
                "CUDA driver error: device not ready",
                "CUDA driver error: operation not supported",
                "CUDA driver error: out of memory",
                "CUDA driver error: invalid argument",
            ]),
        )
        .wins_ties()
        .on(WSL),
        sign(
            Strong,
            Says(&["expandable_segments not supported on this platform", "!handles_.at(i)", "ExpandableSegment"]),
        )
        .on(WSL)
        .unless(Says(&["try setting PYTORCH"])),
    ],
    weigh: Some(weigh),
    occurs_on: WSL,
    ..Cause::BLANK
};

fn weigh(machine: &Machine, _: &Log) -> Answer {
    let names = ["PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"];
    let name = names.into_iter().find(|name| machine.variable(name).is_some_and(turns_them_on));
    let name = name.or_cannot_tell("No variable turns them on here, but some programs do that themselves.")?;
    let setting = Setting::harmful(machine, name, turns_them_on);
    Ok(Claim::warning("Expandable segments are on").evidence_from(setting.evidence()).fixes(setting.removal()))
}

fn turns_them_on(options: &str) -> bool {
    options.replace(' ', "").contains("expandable_segments:True")
}

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![
            logged(
                wsl().with_variable("PYTORCH_ALLOC_CONF", "expandable_segments:True"),
                "CUDA driver error: unknown error",
                Confirmed,
            ),
            logged(wsl(), "CUDA driver error: unknown error", Possible),
        ]
    }
}
