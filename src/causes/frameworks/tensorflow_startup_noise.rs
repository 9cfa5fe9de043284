use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("tensorflow-startup-noise"),
    title: "TensorFlow's start-up messages are harmless",
    explanation: "It prints errors about registering cuFFT, cuDNN and cuBLAS twice, and warnings about TensorRT, on \
        machines where the GPU works.",
    not_this: "They are never why a program fails; read on for the real error.",
    fix: "Nothing needs doing.",
    avoid: &["Do not reinstall CUDA or cuDNN to silence them."],
    nature: Nature::Harmless,
    signs: &[sign(
        Decisive,
        Says(&[
            "Unable to register cuFFT factory",
            "Unable to register cuDNN factory",
            "Unable to register cuBLAS factory",
            "TF-TRT Warning",
            "computation placer already registered",
            "Could not load dynamic library 'libnvinfer*",
        ]),
    )],
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(linux(), "E cuda_blas.cc:1407] Unable to register cuBLAS factory", Possible)]
    }
}
