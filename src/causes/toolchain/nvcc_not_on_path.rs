use crate::causes::advice::variables;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "nvcc-not-on-path",
    title: "nvcc is installed, but not on PATH",
    explanation: "NVIDIA's installers leave PATH alone, so shells and build tools do not find the compiler. sudo and \
        editors have a PATH of their own.",
    not_this: "Prebuilt programs and wheels do not need nvcc.",
    fix: "Put the toolkit's bin folder first on PATH, and delete CMakeCache.txt.",
    avoid: &["Ignore the shell's hint to install nvidia-cuda-toolkit: that adds a second, older toolkit, and in \
        WSL a Linux driver."],
    signs: &[sign(68, NO_NVCC), sign(56, NO_CUDA_HOME)],
    check: Some(check),
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let toolkits =
        machine.toolkits().filter(|it| it.nvcc_on_path.is_none() && machine.variable("CUDACXX").is_none())?;
    let folder = toolkits.in_use.as_ref()?.nvcc.strip_suffix("/nvcc")?;
    let now =
        variables::prepend("Put the toolkit first in this shell.", "PATH", folder).proved_by(&["nvcc", "--version"]);
    Some(
        Claim::info(format!("nvcc is in {folder}, and PATH lacks that folder"))
            .fix(now)
            .fix(variables::prepend_for_good(machine, "PATH", folder)),
    )
}

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    match machine.toolkits()?.in_use {
        Some(_) => check(machine).map(Answer::Confirmed),
        None => Some(Answer::RuledOut("No nvcc was found off PATH either.".to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn fires() {
        assert_fires!(linux().with_compiler("12.4", |_| ()).with_tools(|it| it.nvcc_on_path = None));
    }

    #[test]
    fn the_path_silences_it() {
        assert_silent(&CAUSE, &linux().with_compiler("12.4", |_| ()));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "bash: nvcc: command not found");
    }
}
