use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Machine};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "out-of-memory",
    title: "The program asked for more GPU memory than is free",
    explanation: "The set-up is fine: the model, the batch or other programs fill the card.",
    not_this: "JAX and TensorFlow reserve most of the memory on purpose. Under WSL, the limit on pinned memory \
        gives the same message.",
    fix: "Use a smaller batch, model or precision, and stop other programs that hold GPU memory.",
    avoid: &["torch.cuda.empty_cache() and a newer driver do not add memory."],
    signs: &[
        sign(
            90,
            Says(&[
                "CUDA out of memory. Tried to allocate",
                "torch.OutOfMemoryError",
                "cuda.OutOfMemoryError",
                "OOM when allocating tensor",
                "RESOURCE_EXHAUSTED: Out of memory",
                "cupy.cuda.memory.OutOfMemoryError",
                "ran out of memory trying to allocate",
                "cudaMalloc failed: out of memory",
            ]),
        ),
        sign(62, Cuda(2)),
    ],
    weigh: Some(weigh),
    knows_windows: true,
    ..Cause::BLANK
};

fn weigh(machine: &Machine, log: &Log) -> Option<Answer> {
    let is_clear = !machine.has_windows_driver() || super::is_plain(&CAUSE, log);
    super::when_cuda_works(machine, log).filter(|_| is_clear)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB");
    }
}
