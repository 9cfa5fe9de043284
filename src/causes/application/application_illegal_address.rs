use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Machine};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "application-illegal-address",
    title: "The program's kernel touched memory that is not its own",
    explanation: "This is nearly always a bug in the program, such as an index past the end or a host pointer given \
        to a kernel.",
    not_this: "When the probe fails too, or the kernel's log has a hardware Xid, suspect the card.",
    fix: "Run it under compute-sanitizer, which names the kernel and the line.",
    avoid: &["Changing CUDA versions only moves the symptom."],
    signs: &[
        sign(
            86,
            Says(&[
                "CUDA_EXCEPTION_",
                "Lane Illegal Address",
                "Out-of-range Address",
                "Warp Misaligned Address",
                "Warp MMU Fault",
            ]),
        ),
        sign(
            88,
            Any(&[
                Cuda(700),
                Cuda(716),
                Says(&[
                    "Invalid __global__ read",
                    "Invalid __global__ write",
                    "Invalid __shared__",
                    "Warp Illegal Address",
                ]),
            ]),
        ),
        sign(52, Any(&[Cuda(719), Cuda(715)])),
    ],
    weigh: Some(weigh),
    knows_windows: true,
    ..Cause::BLANK
};

/// Under Windows, a launch failure is as likely to be the display driver's time limit.
fn weigh(machine: &Machine, log: &Log) -> Option<Answer> {
    super::when_cuda_works(machine, log).filter(|_| super::is_plain(&CAUSE, log))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn a_working_machine_confirms_it_unless_the_error_is_vague() {
        for (code, expected) in [(700, Standing::Confirmed), (719, Standing::Possible)] {
            assert_eq!(standing(&CAUSE, &wsl(), &format!("cudaDeviceSynchronize returned {code}")), expected);
        }
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "cudaDeviceSynchronize returned 700");
    }
}
