use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};
use crate::report::Step;

pub static CAUSE: Cause = Cause {
    id: "cuda-ipc-fails",
    title: "Processes cannot share GPU memory here",
    explanation: "Sending a CUDA tensor to another process goes through CUDA IPC, which some WSL and Windows \
        set-ups refuse. Programs fail with \"invalid resource handle\" or \"operation not supported\".",
    not_this: "WSL as such does not rule it out, which is why cudoctor probe --deep tries it.",
    fix: "Pass tensors between processes on the CPU.",
    avoid: &["Docker's --ipc=host and --shm-size concern another kind of IPC, and have no effect."],
    signs: &[
        sign(88, Any(&[Cuda(400), Cuda(801), Cuda(1), Cuda(201), Cuda(205)])).with(Says(&[
            "_new_shared_cuda",
            "_share_cuda_",
            "cudaIpc",
            "cuIpc",
            "CUDA IPC",
            "StorageSharing.cpp",
            "rebuild_cuda_tensor",
        ])),
        sign(55, Cuda(400)).on(WSL),
    ],
    check: Some(check),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let is_refused =
        |step: &&Step| step.failure.as_ref().is_some_and(|it| it.code.is_some() && it.call.starts_with("cuIpc"));
    Claim::failures(machine.failures().filter(is_refused)).map(Claim::only_info)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(wsl().failing(StepId::Ipc, "cuIpcOpenMemHandle", 400));
    }

    #[test]
    fn another_failure_in_that_probe_is_not_this() {
        assert_silent(&CAUSE, &wsl().failing(StepId::Ipc, "cuMemAlloc", 2));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WSL, "in _new_shared_cuda\nCUDA error: invalid resource handle");
    }
}
