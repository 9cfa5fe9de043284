use crate::causes::advice::{python, windows};
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine, Remedy};
use crate::facts::toolkits::Compiler;
use crate::logs::Log;
use crate::report::{Need, StepId, units};

pub static CAUSE: Cause = Cause {
    id: "driver-too-old-for-runtime",
    title: "The driver is older than the CUDA that a program was built with",
    explanation: "A driver runs programs of its own major CUDA version and of every older one. A toolkit or a \
        framework for a later major version fails with \"driver version is insufficient\".",
    not_this: "A later minor version of the same major one runs. With no driver at all, programs give the same \
        message.",
    fix: "Update the driver, on Windows if this is WSL, after checking that it still supports the GPU. Or \
        install the build for the driver's own major version.",
    avoid: &["Reinstalling the same toolkit changes nothing, and in WSL or a container a Linux driver makes it \
        worse."],
    signs: &[
        sign(
            92,
            Says(&[
                "NVIDIA driver on your system is too old",
                "driver is too old",
                "requires a newer driver",
                "Please update your GPU driver",
                "CUDA driver version is older than the runtime",
            ]),
        ),
        sign(68, Cuda(35)).on(WSL | LINUX | WINDOWS),
        sign(60, Cuda(35)).on(CONTAINER),
        sign(75, Cuda(36)),
        sign(45, Says(&["unsatisfied condition: cuda>="])),
        sign(42, GPU_UNUSED),
    ],
    check: Some(check),
    weigh: Some(weigh),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let driver = machine.driver_cuda().filter(|_| machine.passed(StepId::Init))?;
    let is_later = |version: &&str| units::version_fields(version).first() > driver.first();
    let torch = machine.python().and_then(|python| Some((python, python.cuda_of("torch").filter(is_later)?)));
    let nvcc = machine.compiler().filter(|it| it.version_fields().first() > driver.first()).map(Compiler::describe);
    let wheels = machine.python().and_then(|python| {
        let major = driver[0] + 1;
        [format!("jax-cuda{major}-plugin"), format!("cupy-cuda{major}x")]
            .iter()
            .find(|it| python.has(it))
            .map(|it| python.describe(it))
    });
    let built = torch.map(|(python, cuda)| format!("{} is built for CUDA {cuda}", python.describe("torch")));
    let mut evidence = built.into_iter().chain(nvcc).chain(wheels);
    let update = "Update the driver, after checking that the new one supports this GPU.";
    Some(
        Claim::warning(evidence.next()?)
            .evidence_from(evidence)
            .evidence(format!("The driver runs CUDA up to {}", machine.facts.driver.cuda_version.get()?))
            .fixes(torch.map(|(python, _)| python::reinstall_torch(machine, python)))
            .fix(if machine.has_windows_driver() {
                windows::install_driver(update)
            } else {
                Remedy::new(update).needs(Need::Reboot)
            }),
    )
}

/// The program may carry a runtime of its own, which no probe sees.
fn weigh(machine: &Machine, log: &Log) -> Option<Answer> {
    let version = machine.facts.driver.cuda_version.get().filter(|_| machine.works())?;
    log.find(Any(&[Cuda(35), Cuda(36)]))?;
    Some(Answer::confirmed(format!(
        "The driver works and runs CUDA up to {version}, so the program was built with a later one"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn on_driver_for(version: &str) -> Machine {
        wsl().with(|it| it.facts.driver.cuda_version = text(version))
    }

    #[test]
    fn fires() {
        assert_fires!(on_driver_for("12.2").with_python(&[("torch", "2.11.0", "13.0")]));
    }

    #[test]
    fn a_later_minor_version_runs() {
        assert_silent(&CAUSE, &on_driver_for("12.2").with_python(&[("torch", "2.8.0", "12.8")]));
    }

    #[test]
    fn the_update_silences_it() {
        assert_silent(&CAUSE, &on_driver_for("13.0").with_python(&[("torch", "2.11.0", "13.0")]));
    }

    #[test]
    fn a_toolkit_counts_too() {
        assert_fires!(on_driver_for("12.2").with_compiler("13.0", |_| ()));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "cudaErrorInsufficientDriver");
    }
}
