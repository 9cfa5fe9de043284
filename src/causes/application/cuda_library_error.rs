use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("cuda-library-error"),
    title: "A CUDA library reported an error",
    explanation: "The library says what went wrong, but not why. A full GPU, a library of another version and a \
        fault of the program itself all show this way.",
    not_this: "An earlier error in the log is mostly the real one.",
    fix: "Run `cudoctor probe --deep` to rule the set-up out, and then check the arguments of the call that failed.",
    avoid: &["Do not reinstall things at random."],
    signs: &[sign(Rare, STATUS), sign(Rare, OF_TENSORRT), sign(Rare, BY_NUMBER)],
    reads: Some(reads),
    ..Cause::BLANK
};

/// The group is the status.
const STATUS: Clue = Near(
    &[
        "_STATUS_",
        "CUFFT_",
        "NVRTC_ERROR",
        "NVJPEG_",
        "ncclUnh",
        "ncclSys",
        "ncclInt",
        "ncclInv",
        "ncclRem",
        "NCCL error",
        "NV_ENC_ERR",
    ],
    concat!(
        r"((?:(?:cudnn|cublas|cusolver|cusparse|curand|cutensor|nvjpeg)_status|cufft|nvrtc_error|nv_enc_err)_",
        r"(?:not_initialized|alloc\w*_failed|invalid_[a-z]+?(?:ue|ze|an|am|on|ce|pe)|bad_param|exec\w*_failed|internal_error|not_supported|",
        r"mapping_error|setup_failed|compilation|launch_failure|out_of_memory|unsupported_param|generic|builtin_operation_failure)",
        r"|nccl(?:unhandledcuda|system|internal|remote)error|ncclinvalid(?:usage|argument))",
    ),
);
const OF_TENSORRT: Clue =
    Near(&["Error Code"], r"(?:trt|tensorrt|\[e\]).{0,80}error code [0-9]+: ([a-z]+? (?:error|runtime|driver))");

const BY_NUMBER: Clue = Near(
    &["cuBLAS error", "cuDNN error", "cuFFT error", "cuSOLVER error", "cuSPARSE error"],
    r"cu(?:blas|dnn|fft|solver|sparse) error (?:code)? [:=(]? [1-9]",
);

/// By a part of the status, in lower case. The first counts.
const MEANINGS: [(&str, &str); 14] = [
    (
        "not_initialized",
        "the library could not start: the GPU is full or unusable, or its parts are of different versions",
    ),
    ("setup_failed", "the library could not start"),
    ("alloc", "it could not get memory"),
    ("out_of_memory", "it could not get memory, or another session"),
    ("invalid", "it was called with a value that it does not take"),
    ("param", "it was called with a value that it does not take"),
    ("not_supported", "it has no way to do this with these sizes or types on this GPU"),
    ("compilation", "a kernel's source did not compile; the lines above it say why"),
    ("exec", "one of its kernels failed, often after an earlier fault"),
    ("launch", "one of its kernels failed, often after an earlier fault"),
    ("unhandledcuda", "a CUDA call failed inside NCCL; NCCL_DEBUG=INFO shows which"),
    ("system", "a socket, shared memory or another call of the system failed; NCCL_DEBUG=INFO shows which"),
    ("remote", "another process of the job has ended"),
    ("", "it failed inside, which also happens on a full GPU and on one that is newer than the library"),
];

fn reads(log: &Log) -> Option<String> {
    let status = *log.captures(Any(&[STATUS, OF_TENSORRT])).first()?;
    let (_, meaning) = MEANINGS.iter().find(|(part, _)| status.to_lowercase().contains(part))?;
    Some(format!("{status} means that {meaning}"))
}

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![logged(linux(), "cuBLAS error 13 at matmul.cu:80", Possible)]
    }
}
