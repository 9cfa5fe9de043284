use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Machine};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "application-invalid-call",
    title: "The program made a CUDA call with arguments that cannot work",
    explanation: "It launched too many threads in a block, passed a wrong pointer or size, or asked for a GPU number \
        that does not exist. The set-up is fine.",
    not_this: "\"Invalid device ordinal\" at the very start comes from a variable, and in WSL from prefetching \
        managed memory.",
    fix: "Check the arguments of the call that failed, with CUDA_LAUNCH_BLOCKING=1 to find it. GPUs are \
        numbered from 0.",
    signs: &[
        sign(84, Any(&[Cuda(9), Cuda(701)])),
        sign(48, Any(&[Cuda(1), Cuda(400), Cuda(201)])),
        sign(47, Cuda(101)).on(LINUX | CONTAINER),
        sign(40, Cuda(101)).on(WSL | WINDOWS),
    ],
    weigh: Some(weigh),
    knows_windows: true,
    ..Cause::BLANK
};

fn weigh(machine: &Machine, log: &Log) -> Option<Answer> {
    super::when_cuda_works(machine, log).filter(|_| super::is_plain(&CAUSE, log))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "CUDA error: invalid configuration argument");
    }
}
