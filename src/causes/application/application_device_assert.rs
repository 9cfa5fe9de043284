use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("application-device-assert"),
    title: "An assertion in the program's own kernel failed",
    explanation: "This is a bug in the program or its data, most often a label or an index that is out of range. The \
        set-up is fine.",
    not_this: "The line in the traceback is seldom the one at fault, because launches are asynchronous.",
    fix: "Read the assertion's text, and check the indices and labels that the call gets against the size that they index. \
        Restart the process afterwards.",
    avoid: &["TORCH_USE_CUDA_DSA is a build option; exporting it does nothing."],
    nature: Nature::ProgramBug,
    signs: &[sign(Decisive, Any(&[Cuda(710), Near(&["Assertion"], r"thread: \[[0-9,]+\] assertion")]))],
    weigh: Some(weigh),
    inspect: Some(inspect),
    ..Cause::BLANK
};

fn weigh(machine: &Machine, log: &Log) -> Answer {
    super::blame_the_program(&CAUSE, machine, log)
}

fn inspect(_: &Machine, program: &Program) -> Answer {
    let fault = program.kernel_fault.as_ref().filter(|fault| fault.is_an_assertion());
    Ok(Claim::warning(fault.or_cannot_tell("No kernel was caught at it.")?.sentence()))
}

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![
            logged(linux(), "cudaErrorAssert", Confirmed),
            logged(linux().failing_at_init(999), "cudaErrorAssert", Possible),
        ]
    }
}
