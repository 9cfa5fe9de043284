use crate::causes::advice::variables;
use crate::causes::advice::variables::Setting;
use crate::causes::remedy::sh;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine, Remedy};
use crate::facts::toolkits::{DEFAULT_LINK, Pointer, Target};

pub static CAUSE: Cause = Cause {
    id: "cuda-home-wrong",
    title: "The setting that names the CUDA toolkit leads to none",
    explanation: "Build tools take CUDA_HOME, CUDA_PATH or /usr/local/cuda as one folder and look for bin/nvcc in \
        it, and take CUDACXX as the compiler itself. A list, a bin folder or a toolkit that was removed \
        makes every build fail.",
    not_this: "Unset is fine, /usr is right for the distro's own toolkit, and a runtime image has no compiler \
        by design.",
    fix: "Set the variable to the toolkit's top folder alone, or unset it.",
    avoid: &["CUDA_HOME=$CUDA_HOME:/usr/local/cuda is the usual source of this: unlike PATH, it is no list."],
    signs: &[
        sign(
            92,
            Near(
                &["bin/nvcc"],
                r"['\x22]:/\S*?/bin/nvcc|/[^:'\x22]*cuda[^:'\x22]*:/[^:'\x22]+/bin/nvcc['\x22]|/bin/+bin/nvcc|/lib64/+bin/nvcc|nvcc/bin/nvcc",
            ),
        ),
        sign(85, Says(&["Could not find compiler set in environment variable CUDACXX"])),
        sign(
            64,
            Near(&["bin/nvcc"], r"no such file or directory: '[^']+/bin/nvcc'|/bin/nvcc'?: (?:no such file|not found)"),
        ),
        sign(38, NO_CUDA_HOME),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let toolkits = machine.toolkits()?;
    let has_home = toolkits.pointers.iter().any(|it| it.name == "CUDA_HOME" && it.leads_to == Target::Compiler);
    let is_wrong = |pointer: &&Pointer| match pointer.leads_to {
        // Build tools read CUDA_HOME first, and WSL may pass Windows' CUDA_PATH through.
        _ if pointer.name == "CUDA_PATH" && has_home => false,
        Target::Nothing => true,
        Target::NoToolkit => pointer.name != DEFAULT_LINK,
        Target::Compiler | Target::Runtime => false,
    };
    let pointer = toolkits.pointers.iter().find(is_wrong)?;
    let (name, value) = (pointer.name.as_str(), pointer.value.as_str());
    // The toolkit that the value was meant to name, if that can be told.
    let meant = toolkits
        .installed
        .iter()
        .find(|toolkit| toolkit.nvcc.is_some() && value.contains(&toolkit.root))
        .or(toolkits.newest());

    if name == DEFAULT_LINK {
        let relink = meant.map(|it| {
            Remedy::new(format!("Point the link at {}.", it.root)).root(format!("ln -sfn {} {name}", sh(&it.root)))
        });
        let remove = || Remedy::new("Remove the link; no toolkit is left for it.").root(format!("rm {name}"));
        return Some(
            Claim::warning(format!("{name} is a link to {value}, which does not exist"))
                .fix(relink.unwrap_or_else(remove)),
        );
    }
    let fault = match pointer.leads_to {
        _ if value.contains(':') => "is a list, and must be one folder",
        _ if name != "CUDACXX" && value.trim_end_matches('/').ends_with("/bin") => {
            "names the bin folder instead of the one above it"
        }
        Target::Nothing => "leads to nothing",
        _ => "leads to no compiler",
    };
    let setting = Setting::whole(machine, name);
    let right = meant.and_then(|toolkit| Some((toolkit, toolkit.nvcc.as_deref()?)));
    let now = match right {
        Some((toolkit, nvcc)) => {
            let value = if name == "CUDACXX" { nvcc } else { &toolkit.root };
            let as_builds_do = format!("\"${name}{}\" --version", if name == "CUDACXX" { "" } else { "/bin/nvcc" });
            variables::set(format!("Point {name} at the toolkit in this shell."), name, value).proved_by(&[
                "/bin/sh",
                "-c",
                &as_builds_do,
            ])
        }
        None => Remedy::new(format!("Unset {name} in this shell; no toolkit was found.")).bash(format!("unset {name}")),
    };
    Some(
        Claim::warning(format!("{name} {fault}"))
            .evidence_from(setting.evidence())
            .fix(now)
            .fixes(setting.lasting_removal()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn pointing(name: &str, value: &str, leads_to: Target) -> Machine {
        let pointer = Pointer { name: name.into(), value: value.into(), leads_to, root: None };
        linux().with_toolkit("12.4").with_variable(name, value).with_tools(|it| it.pointers = vec![pointer])
    }

    #[test]
    fn fires() {
        assert_fires!(pointing("CUDA_HOME", ":/usr/local/cuda-12.4", Target::Nothing));
    }

    #[test]
    fn a_dangling_link_is_pointed_at_the_toolkit_that_is_left() {
        assert_fires!(pointing(DEFAULT_LINK, "/usr/local/cuda-11.8", Target::Nothing));
    }

    #[test]
    fn a_runtime_image_is_fine() {
        assert_silent(&CAUSE, &pointing("CUDA_HOME", "/usr/local/cuda", Target::Runtime));
    }

    #[test]
    fn the_right_folder_silences_it() {
        assert_silent(&CAUSE, &pointing("CUDA_HOME", "/usr/local/cuda-12.4", Target::Compiler));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "No such file or directory: '/usr/local/cuda/bin/bin/nvcc'");
    }
}
