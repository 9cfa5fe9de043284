use crate::causes::prelude::*;
use crate::facts::windows::DEBUGGER_KEY;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("debugger-interface-disabled"),
    title: "Windows' GPU debugger interface is off, so cuda-gdb and compute-sanitizer cannot work",
    explanation: "Both tools need a registry value that only the Windows toolkit's installer creates. Without it \
        cuda-gdb fails or sticks at the first kernel launch, and compute-sanitizer lets the program run \
        unchecked, so its clean report means nothing.",
    not_this: "The value is absent by default, and only debugging needs it.",
    fix: "As administrator, create the DWORD EnableInterface with the value 1 under HKLM\\SOFTWARE\\NVIDIA \
        Corporation\\GPUDebugger.",
    avoid: &["Neither root nor a container helps: the switch is on the Windows side. You do not need the \
        Windows toolkit either."],
    nature: Nature::StockLimit,
    signs: &[
        sign(Decisive, Says(&["Could not find CUDA Debugger back-end"])).on(WSL | WINDOWS),
        sign(Specific, Says(&["WDDM debugger interface", "EnableDebuggerInterface"])),
        sign(
            Strong,
            Says(&[
                "Could not start the debugger backend",
                "CUDBG_ERROR_OS_RESOURCES",
                "CUDA driver has hit an internal error",
                "CUDBG_ERROR_INITIALIZATION_FAILURE",
                "CUDA driver initialization failed. (error code = CUDBG",
                "CUDA debugger API",
                "CUDBG_ERROR_INTERNAL",
            ]),
        )
        .on(WSL),
        sign(Strong, Says(&["cuda-gdb", "CUDBG_ERROR", "compute-sanitizer ./debug"])).on(WSL).unless(Says(&[
            "illegal memory access",
            "Invalid __global__",
            "CUDA Exception",
            "For debugging consider",
        ])),
    ],
    check: Some(check),
    occurs_on: WSL | WINDOWS,
    ..Cause::BLANK
};

const VALUE: &str = "EnableInterface";

fn check(machine: &Machine) -> Answer {
    let value = machine.windows()?.debugger_interface.read("Windows' registry")?.copied();
    if !machine.has_windows_library()? {
        return cannot_tell("There is no NVIDIA driver to debug with.");
    }
    let evidence = match value {
        Some(1) => return no(format!("{VALUE} is 1 in Windows' registry.")),
        Some(other) => format!("{VALUE} under {DEBUGGER_KEY} is {other}"),
        None => format!("{DEBUGGER_KEY} has no DWORD named {VALUE}"),
    };
    let claim = match machine.toolkits() {
        Ok(toolkits) if !toolkits.debuggers.is_empty() => {
            Claim::info(evidence).evidence(format!("Installed here: {}", toolkits.debuggers.join(", ")))
        }
        _ => Claim::routine(evidence),
    };
    let create = Action::Registry { key: DEBUGGER_KEY, name: VALUE, from: value, to: Some(1) };
    Ok(claim.fix(Remedy::new("Create the key and its value. Only debugging needs this.", [create])))
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::testing::*;

    fn with_value(value: Fact<u32>) -> Machine {
        wsl()
            .with_tools(|it| it.debuggers = vec!["/usr/local/cuda/bin/cuda-gdb".into()])
            .in_windows(|it| it.debugger_interface = value)
    }

    pub fn examples() -> Vec<Example> {
        vec![probed(with_value(Fact::Absent))]
    }

    #[test]
    fn without_a_debugger_it_is_routine() {
        assert!(claim(&CAUSE, &wsl()).routine);
    }

    #[test]
    fn an_unreadable_registry_is_not_an_absent_key() {
        assert_silent(&CAUSE, &with_value(Fact::unreadable("interop is off")));
    }

    #[test]
    fn the_key_silences_it() {
        assert_silent(&CAUSE, &with_value(Fact::present(1)));
    }
}
