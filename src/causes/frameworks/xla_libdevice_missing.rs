use crate::causes::advice::variables;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "xla-libdevice-missing",
    title: "XLA cannot find the toolkit's libdevice",
    explanation: "TensorFlow and JAX compile kernels at run time and need nvvm/libdevice from the toolkit's compiler \
        package. The GPU is listed, and the first compiled operation fails.",
    not_this: "Programs that never use XLA are not affected.",
    fix: "Install NVIDIA's nvcc package in the environment, and set XLA_FLAGS=--xla_gpu_cuda_data_dir to the \
        folder that holds nvvm.",
    avoid: &["CUDA_DIR, which the message names, is not a variable that XLA reads."],
    signs: &[
        sign(66, Says(&["JIT compilation failed. [Op"])),
        sign(
            92,
            Says(&[
                "libdevice not found",
                "Can't find libdevice directory",
                "libdevice is required by this HLO module",
            ]),
        ),
    ],
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    let point = |root: &str| {
        let flags = format!("{} --xla_gpu_cuda_data_dir={root}", machine.variable("XLA_FLAGS").unwrap_or_default());
        variables::set("Point XLA at the toolkit.", "XLA_FLAGS", flags.trim())
    };
    match machine.toolkits()?.newest() {
        Some(toolkit) => Some(Answer::Possible(
            Claim::warning(format!("A toolkit is in {}; try naming it.", toolkit.root)).fix(point(&toolkit.root)),
        )),
        None => machine.python().filter(|it| !it.has_libdevice).map(|it| {
            Answer::confirmed(format!("There is no toolkit, and no wheel of {} has libdevice", it.interpreter))
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "InternalError: libdevice not found at ./libdevice.10.bc");
    }
}
