use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("application-crashes"),
    title: "The program crashed in its own host code",
    explanation: "A segmentation fault comes from the processor, not from the GPU. In CUDA programs it usually \
        follows an allocation whose error was not checked, or a device pointer that the host reads.",
    not_this: "In WSL, touching managed memory while a kernel runs crashes programs that are right on native \
        Linux.",
    fix: "Check the result of every CUDA call, and run it under gdb to see where it stops.",
    nature: Nature::ProgramBug,
    signs: &[sign(Rare, Says(&["The CUDA program died of a segmentation fault"]))],
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(linux(), "The CUDA program died of a segmentation fault", Possible)]
    }
}
