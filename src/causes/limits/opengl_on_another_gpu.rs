use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("opengl-on-another-gpu"),
    title: "OpenGL draws on another GPU than CUDA's",
    explanation: "A laptop, or a desktop whose screen is plugged into the mainboard, gives windows to the \
        integrated GPU. CUDA cannot share their buffers.",
    not_this: "Under WSL, CUDA cannot share OpenGL's buffers on any GPU.",
    fix: "On Windows, choose High performance for the program in Settings, Display, Graphics. On Linux, \
        start it with __NV_PRIME_RENDER_OFFLOAD=1 and __GLX_VENDOR_LIBRARY_NAME=nvidia.",
    avoid: &["Reinstalling CUDA changes nothing."],
    signs: &[
        sign(Strong, Any(&[Cuda(304), Cuda(219), Cuda(999)])).on(LINUX | WINDOWS).with(Says(&[
            "*GraphicsGLRegister*",
            "cudaGLGetDevices",
            "cuGLGetDevices",
        ])),
        sign(Usual, Any(&[Cuda(304), Cuda(219)])).on(LINUX | WINDOWS).with(Says(&["OpenGL", "GL"])).unless(AT_START_UP),
    ],
    nature: Nature::StockLimit,
    ..Cause::BLANK
};

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(
            native_windows(),
            "cudaGraphicsGLRegisterBuffer failed: OS call failed or operation not supported on this OS",
            Possible,
        )]
    }
}
