use crate::causes::prelude::*;
use crate::facts::python::{Owner, PythonManager};

pub static CAUSE: Cause = Cause {
    id: CauseId::new("conda-libstdcxx-too-old"),
    title: "conda's C++ library is older than an extension needs",
    explanation: "The extension was built with the system's gcc, and the older libstdc++ of the conda environment \
        is loaded first.",
    not_this: "If the file that the message names is the system's own, the distro is too old for that build.",
    fix: "Install a newer libstdcxx-ng from conda-forge in that environment.",
    avoid: &["Do not replace or relink the system's copy."],
    signs: &[sign(
        Decisive,
        Where(&wanted::VERSION_NOT_FOUND, |groups| {
            groups[0].contains("libstdc++") && !groups[0].starts_with("/usr/") && !groups[0].starts_with("/lib")
        }),
    )
    .with(Any(&[ABOUT_CUDA, Says(&["GPU", "torch*", "*triton*", "*deepspeed*", "*llama*"])]))],
    weigh: Some(weigh),
    occurs_on: UNIX,
    ..Cause::BLANK
};

fn weigh(machine: &Machine, log: &Log) -> Answer {
    let is_old = |lookup: &Lookup| matches!(lookup.found, Found::Shadowed { .. } | Found::TooOld(_));
    let mut claim =
        missing::weigh(machine, wanted::wanted(log), |lookup| lookup.name.starts_with("libstdc++"), is_old)?;
    claim.remedies.clear();
    let Owner { manager: PythonManager::Conda { program }, prefix, .. } = machine.python()?.owner.clone() else {
        return Ok(claim);
    };
    let install = SystemStep::InstallWithConda { program, prefix, package: "libstdcxx-ng".to_owned() };
    Ok(claim.fix(Remedy::new(CAUSE.fix, [Action::System(install)])))
}

#[cfg(test)]
pub mod tests {

    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        vec![{
            let log = "torch: /c/lib/libstdc++.so.6: version `GLIBCXX_3.4.32' not found (required by /c/x.so)";
            logged(
                linux().with_python(&[]).finding(log, "libstdc++.so.6", Found::TooOld("/c/lib/libstdc++.so.6".into())),
                log,
                Confirmed,
            )
        }]
    }
}
