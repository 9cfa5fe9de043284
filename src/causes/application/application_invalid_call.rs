use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("application-invalid-call"),
    title: "The program made a CUDA call with arguments that cannot work",
    explanation: "It launched too many threads in a block, passed a wrong pointer or size, or asked for a GPU number \
        that does not exist. The set-up is fine.",
    not_this: "\"Invalid device ordinal\" at the very start comes from a variable, and in WSL from prefetching \
        managed memory.",
    fix: "Check the arguments of the call that failed against the limit or the size that the driver names.",
    nature: Nature::ProgramBug,
    signs: &[
        sign(Strong, Any(&[Cuda(9), Cuda(701)])),
        sign(Strong, Cuda(1)).with(Says(&["from cuLaunch*", "from cuMemcpy*", "from cuMemset*", "from cuMemFree*"])),
        sign(Common, Any(&[Cuda(1), Cuda(400), Cuda(201)])),
        sign(Common, Cuda(101)).on(LINUX | CONTAINER),
        sign(Rare, Cuda(101)).on(WSL | WINDOWS),
    ],
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn weigh(machine: &Machine, log: &Log) -> Answer {
    super::blame_the_program(&CAUSE, machine, log)
}

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![
            logged(linux(), "invalid configuration argument", Confirmed),
            logged(linux(), "invalid device ordinal", Possible),
        ]
    }
}
