use crate::causes::Cause;
use crate::causes::signs::*;

pub static CAUSE: Cause = Cause {
    id: "application-device-assert",
    title: "An assertion in the program's own kernel failed",
    explanation: "This is a bug in the program or its data, most often a label or an index that is out of range. The \
        set-up is fine.",
    not_this: "The line in the traceback is seldom the one at fault, because launches are asynchronous.",
    fix: "Read the assertion's text, and run once on the processor or with CUDA_LAUNCH_BLOCKING=1 to find \
        the line. Restart the process afterwards.",
    avoid: &["TORCH_USE_CUDA_DSA is a build option; exporting it does nothing."],
    signs: &[sign(91, Any(&[Cuda(710), Near(&["Assertion"], r"thread: \[[0-9,]+\] assertion")]))],
    weigh: Some(super::when_cuda_works),
    knows_windows: true,
    ..Cause::BLANK
};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn a_working_machine_confirms_it() {
        assert_eq!(standing(&CAUSE, &linux(), "cudaErrorAssert"), Standing::Confirmed);
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(
            &CAUSE,
            LINUX,
            "Indexing.cu:1284: block: [3,0,0], thread: [64,0,0] Assertion `index < size` failed.",
        );
    }
}
