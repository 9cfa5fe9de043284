use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("xla-libdevice-missing"),
    title: "XLA cannot find the toolkit's libdevice",
    explanation: "TensorFlow and JAX compile kernels at run time and need nvvm/libdevice from the toolkit's compiler \
        package. The GPU is listed, and the first compiled operation fails.",
    not_this: "Programs that never use XLA are not affected.",
    fix: "Install NVIDIA's nvcc package in the environment, and set XLA_FLAGS=--xla_gpu_cuda_data_dir to the \
        folder that holds nvvm.",
    avoid: &["CUDA_DIR, which the message names, is not a variable that XLA reads."],
    signs: &[
        sign(Usual, Says(&["JIT compilation failed. [Op"])),
        sign(
            Specific,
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

fn weigh(machine: &Machine, _: &Log) -> Answer {
    if let Some(toolkit) = machine.toolkits()?.newest() {
        let flags =
            format!("{} --xla_gpu_cuda_data_dir={}", machine.variable("XLA_FLAGS").unwrap_or_default(), toolkit.root);
        let point = variables::set("Point XLA at the toolkit.", "XLA_FLAGS", flags.trim());
        return Ok(Claim::possible(format!("A toolkit is in {}, and XLA may not look there.", toolkit.root)).fix(point));
    }
    let python = machine.python()?;
    if *python.has_libdevice.need("the wheels' files")? {
        return cannot_tell(format!("A wheel of {} has libdevice, and XLA may not look there.", python.interpreter));
    }
    Ok(Claim::warning(format!("There is no toolkit, and no wheel of {} has libdevice", python.interpreter)))
}

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![
            logged(linux().with_python(&[]), "libdevice not found", Confirmed),
            logged(linux().with_toolkit("12.4"), "libdevice not found", Possible),
        ]
    }
}
