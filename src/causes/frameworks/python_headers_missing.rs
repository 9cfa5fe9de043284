use crate::causes::advice::packages;
use crate::causes::remedy::sh;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine, Remedy};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "python-headers-missing",
    title: "Triton cannot compile its launcher without Python's headers",
    explanation: "Triton, and so torch.compile and vLLM, builds a small C module at run time. That takes Python.h \
        and a C compiler.",
    not_this: "PyTorch without torch.compile does not need them.",
    fix: "Install the -dev package of this very Python, and gcc.",
    avoid: &["The failing command mentions CUDA, but reinstalling CUDA does not help."],
    signs: &[
        sign(93, Says(&["Python.h: No such file", "'Python.h' file not found", "Failed to find C compiler"])),
        sign(55, Says(&["returned non-zero exit status"])).with(Says(&["cuda_utils", "triton/backends/nvidia"])),
    ],
    check: Some(check),
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    lack(machine).filter(|_| machine.python().is_some_and(|python| python.has("triton")))
}

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    lack(machine).map(Answer::Confirmed)
}

fn lack(machine: &Machine) -> Option<Claim> {
    let python = machine.python()?;
    let has_gcc = machine.toolkits().is_none_or(|toolkits| toolkits.libcuda_for_linking.is_some());
    let evidence = match (python.has_headers, has_gcc) {
        (false, _) => format!("{} has no Python.h", python.interpreter),
        (true, false) => "There is no gcc on PATH".to_owned(),
        (true, true) => return None,
    };
    Some(Claim::routine(evidence).fix(packages::install(
        machine,
        Remedy::new(CAUSE.fix),
        &format!("{} gcc", sh(&format!("python{}-dev", python.version))),
    )))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(linux().with_python(&[("triton", "3.4.0", "")]).in_python(|it| it.has_headers = false));
    }

    #[test]
    fn without_triton_nothing_needs_them() {
        assert_silent(&CAUSE, &linux().with_python(&[]).in_python(|it| it.has_headers = false));
    }

    #[test]
    fn the_headers_silence_it() {
        assert_silent(&CAUSE, &linux().with_python(&[("triton", "3.4.0", "")]));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "main.c:5:10: fatal error: Python.h: No such file or directory");
    }
}
