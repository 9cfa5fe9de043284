use crate::causes::advice::builds;
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine};

pub static CAUSE: Cause = Cause {
    id: "host-gcc-too-new",
    title: "gcc is too new for this nvcc",
    explanation: "Each toolkit accepts gcc only up to a certain version, and its header stops every build with \
        \"unsupported GNU version\".",
    not_this: "A newer default gcc is fine where nvcc is set up to call another one. Prebuilt programs and wheels \
        are not affected.",
    fix: "Install an older g++ beside the default and name it with -ccbin or CUDAHOSTCXX, or install a newer \
        toolkit.",
    avoid: &["Do not edit the header or pass -allow-unsupported-compiler: the errors that follow are worse. \
        Changing the system's gcc can break kernel modules later."],
    signs: &[
        sign(
            96,
            Says(&[
                "unsupported GNU version",
                "unsupported clang version",
                "gcc versions later than",
                "is greater than the maximum required version by CUDA",
            ]),
        ),
        sign(70, Near(&["_Float32", "_Float128", "_Float64"], r"identifier \W_float(?:32|64|128)x?\W is undefined")),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let compiler = machine.compiler()?;
    let host = compiler.host.get().filter(|host| !host.is_unchecked)?;
    let limit = compiler.newest_gcc_allowed.value().filter(|limit| compiler.gcc_fields().first() > Some(limit))?;
    let evidence = format!(
        "nvcc calls {}, which is gcc {}, and its header allows up to {limit}",
        host.program,
        host.gcc_version.as_ref()?
    );
    Some(Claim::warning(evidence).evidence(compiler.describe()).fix(builds::older_gcc(machine, compiler, limit)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn with_limit(limit: u64) -> Machine {
        linux().with_compiler("11.8", |it| {
            (it.newest_gcc_allowed, it.other_gccs) = (Fact::present(limit), vec![10, 11, 12])
        })
    }

    #[test]
    fn fires() {
        assert_fires!(with_limit(11));
    }

    #[test]
    fn a_gcc_at_the_limit_is_fine() {
        assert_silent(&CAUSE, &with_limit(12));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "host_config.h:143:2: error: unsupported GNU version!");
    }
}
