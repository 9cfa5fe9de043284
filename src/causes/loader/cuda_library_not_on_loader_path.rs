use crate::causes::advice::{libraries, variables};
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::logs::Log;
use crate::program::Program;

pub static CAUSE: Cause = Cause {
    id: "cuda-library-not-on-loader-path",
    title: "A CUDA library is installed where the loader does not look",
    explanation: "Toolkits, conda environments and pip wheels keep their libraries in folders of their own. A \
        program finds them only if it was built to, or if the folder is on LD_LIBRARY_PATH or in the \
        loader's cache.",
    not_this: "PyTorch finds its own wheels' libraries without help.",
    fix: "Add the library's folder to LD_LIBRARY_PATH for that program, or list a toolkit's folder in \
        /etc/ld.so.conf.d and run ldconfig.",
    avoid: &["Copies in /usr/lib go stale, and setting the variable inside a running Python comes too late."],
    signs: &[
        sign(72, LIBRARY_NOT_FOUND),
        sign(80, Says(&["Unable to load any of {libcudnn", "Could not load library libcudnn_ops_infer"])),
        sign(
            52,
            Says(&[
                "Cannot dlopen some GPU libraries",
                "Failed to create CUDAExecutionProvider",
                "cannot find -lcudart",
            ]),
        )
        .on(UNIX),
    ],
    weigh: Some(weigh),
    inspect: Some(inspect),
    ..Cause::BLANK
};

fn weigh(machine: &Machine, log: &Log) -> Option<Answer> {
    machine.toolkits().and_then(|_| Some(answer(machine, log.capture(LIBRARY_NOT_FOUND)?)))
}

fn inspect(machine: &Machine, program: &Program) -> Option<Answer> {
    libraries::unresolved(program).map(|name| answer(machine, name))
}

fn answer(machine: &Machine, name: &str) -> Answer {
    let Some(copy) = libraries::copy_of(machine, name) else {
        return Answer::RuledOut(format!("No copy of {name} was found."));
    };
    if libraries::is_cached(machine, name)
        || machine.facts.environment.entries("LD_LIBRARY_PATH").contains(&copy.folder.as_str())
    {
        return Answer::RuledOut(format!("In this environment the loader finds {}.", copy.name));
    }
    Answer::Confirmed(
        Claim::warning(format!(
            "{} is in {}, which is neither on LD_LIBRARY_PATH nor in the loader's cache",
            copy.name, copy.folder
        ))
        .fix(variables::prepend(
            "Add that folder to the loader's path in this shell.",
            "LD_LIBRARY_PATH",
            &copy.folder,
        )),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn it_holds_until_the_folder_is_on_the_path() {
        let machine = linux().with_tools(|it| it.libraries = vec![library("/opt/kit/lib64", "libcublasLt.so.12", 1)]);
        let log = "libcublasLt.so.12: cannot open shared object file";
        assert_eq!(standing(&CAUSE, &machine, log), Standing::Confirmed);
        assert_eq!(
            standing(&CAUSE, &machine.with_variable("LD_LIBRARY_PATH", "/opt/kit/lib64"), log),
            Standing::RuledOut
        );
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(
            &CAUSE,
            LINUX,
            "Unable to load any of {libcudnn_ops.so.9.1.0, libcudnn_ops.so.9.1, libcudnn_ops.so.9, \
        libcudnn_ops.so}",
        );
    }
}
