use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("wddm-residency-budget-exceeded"),
    title: "Windows refused to keep a program's memory on the GPU",
    explanation: "Windows gives each process a budget of GPU memory, below what nvidia-smi shows as free. A \
        program that goes over it fails with \"device not ready\" or \"out of memory\".",
    not_this: "The dxgkio_query_adapter_info failures that the kernel logs at every start mean nothing.",
    fix: "Let the program take less of the GPU, for example with a lower memory fraction, and close \
        Windows programs that use it.",
    avoid: &["Do not size the program by nvidia-smi's figure for free memory."],
    signs: &[sign(Specific, Says(&["dxgkio_make_resident: Ioctl failed"])), sign(Usual, Cuda(600)).on(WSL | WINDOWS)],
    check: Some(check),
    occurs_on: WSL,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Answer {
    Ok(Claim::info(machine.kernel_logged(&["dxgkio_make_resident: Ioctl failed: -12"])?))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![probed(wsl().logging("[ 88.1] misc dxg: dxgk: dxgkio_make_resident: Ioctl failed: -12"))]
    }

    #[test]
    fn the_noise_at_every_start_is_not_this() {
        assert_silent(&CAUSE, &wsl().logging("misc dxg: dxgk: dxgkio_query_adapter_info: Ioctl failed: -22"));
    }
}
