use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("cuda-ipc-fails"),
    title: "Processes cannot share GPU memory here",
    explanation: "Sending a CUDA tensor to another process goes through CUDA IPC, which some WSL and Windows \
        set-ups refuse. Programs fail with \"invalid resource handle\" or \"operation not supported\".",
    not_this: "WSL as such does not rule it out, which is why cudoctor probe --deep tries it.",
    fix: "Pass tensors between processes on the CPU.",
    avoid: &["Docker's --ipc=host and --shm-size concern another kind of IPC, and have no effect."],
    signs: &[
        sign(Decisive, Any(&[Cuda(400), Cuda(801), Cuda(1), Cuda(201), Cuda(205)])).with(Says(&[
            "_new_shared_cuda",
            "_share_cuda_",
            "cudaIpc",
            "cuIpc",
            "CUDA IPC",
            "StorageSharing.cpp",
            "rebuild_cuda_tensor",
        ])),
        sign(Usual, Cuda(400)).on(WSL),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    if machine.step(StepId::Ipc).is_none() {
        return cannot_tell("`cudoctor probe --deep` tries sharing memory between two processes.");
    }
    machine.failure_at(StepId::Ipc)?;
    let refusals = machine.blame_failures(|step| step.code().is_some() && step.detail.starts_with("cuIpc"))?;
    Ok(refusals.only_info())
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![probed(wsl().failing(StepId::Ipc, "cuIpcOpenMemHandle", 400))]
    }

    #[test]
    fn another_failure_in_that_probe_is_not_this() {
        assert_silent(&CAUSE, &wsl().failing(StepId::Ipc, "cuMemAlloc", 2));
    }
}
