use crate::causes::prelude::*;
use crate::facts::lookup::{Found, Kind, Lookup};

pub static CAUSE: Cause = Cause {
    id: CauseId::new("windows-binary-in-wsl"),
    title: "A library is for another platform",
    explanation: "A Linux program is told to load a Windows library, or the reverse. Mostly a guide for Windows \
        was followed in WSL, or an environment is shared between the two.",
    not_this: "A download that was cut short gives the same message.",
    fix: "Install the package again where it is to run, and patch none of its files.",
    avoid: &["Renaming a DLL does not make it a Linux library. Do not share one environment between Windows and \
        WSL."],
    signs: &[
        sign(Strong, Says(&["is not designed to run on Windows", "WinError 193"]))
            .on(WINDOWS)
            .with(Any(&[ABOUT_CUDA, Says(&["torch*", "linux-gnu.so"])])),
        sign(Decisive, Near(&["invalid ELF header"], r"\.(?:dll|pyd|so[.0-9]*): invalid elf header"))
            .on(WSL)
            .with(Any(&[ABOUT_CUDA, Says(&["bitsandbytes*"])])),
        sign(Hint, wanted::GPU_LIBRARY).on(WSL),
    ],
    weigh: Some(weigh),
    occurs_on: WSL | WINDOWS,
    ..Cause::BLANK
};

fn weigh(machine: &Machine, log: &Log) -> Answer {
    let is_foreign = |lookup: &Lookup| matches!(lookup.found, Found::OtherPlatform { .. });
    missing::weigh(machine, wanted::wanted(log), |lookup| lookup.wanted.kind == Kind::Library, is_foreign)
}

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![{
            let log = "OSError: /env/libx_cuda.so: invalid ELF header";
            logged(
                wsl().finding(
                    log,
                    "libx_cuda.so",
                    Found::OtherPlatform { file: "/env/libx_cuda.so".into(), platform: "a Windows library" },
                ),
                log,
                Confirmed,
            )
        }]
    }
}
