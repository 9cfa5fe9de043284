use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("managed-memory-cannot-oversubscribe"),
    title: "Managed memory cannot grow past the GPU's own here",
    explanation: "On native Linux, managed memory spills into the system's. Windows and WSL have only its basic \
        form, so a program that counts on that runs out of memory.",
    not_this: "A plain allocation that fails is an ordinary lack of memory.",
    fix: "Turn the program's managed memory off and use its own spilling, work on smaller pieces, or run \
        it on native Linux.",
    avoid: &["More memory in .wslconfig does not lift this limit."],
    signs: &[sign(Strong, Cuda(2)).on(WSL | WINDOWS).with(Says(&[
        "managed_memory*",
        "cudaMallocManaged",
        "cuMemAllocManaged",
    ]))],
    nature: Nature::StockLimit,
    occurs_on: WSL | WINDOWS,
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(wsl(), "cudaMallocManaged(&p, 40 GiB) failed: cudaErrorMemoryAllocation", Possible)]
    }
}
