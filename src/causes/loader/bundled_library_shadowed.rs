use crate::causes::advice::python;
use crate::causes::advice::variables::Setting;
use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::facts::libraries::LibraryFile;
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "bundled-library-shadowed",
    title: "LD_LIBRARY_PATH overrides a library that a wheel brought along",
    explanation: "PyTorch and JAX come with matching copies of cuDNN, cuBLAS and the rest. A folder on \
        LD_LIBRARY_PATH wins over them, and a mix of versions ends in \"undefined symbol\" or a version \
        check that fails.",
    not_this: "The variable being set does no harm while the framework works.",
    fix: "Take that folder off LD_LIBRARY_PATH for this program.",
    avoid: &["Adding /usr/local/cuda/lib64 to the variable is what causes this. Do not downgrade the framework \
        or overwrite the system's cuDNN."],
    signs: &[
        sign(
            90,
            Says(&[
                "cuDNN version incompatibility",
                "undefined symbol: __nvJitLink",
                "version libnvJitLink.so",
                "version libcublasLt.so",
                "version libcudnn_",
                "undefined symbol: cublasLt",
                "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH",
                "already comes bundled with cuDNN",
            ]),
        ),
        sign(
            80,
            Says(&[
                "Loaded runtime CuDNN library",
                "undefined symbol: cudnn",
                "undefined symbol: cudaGetDriverEntryPoint",
                "version libcudart.so",
                "version libcupti.so",
                "version libcublas.so",
                "Outdated cuDNN installation",
                "Outdated cuBLAS installation",
                "Outdated cuSPARSE installation",
                "which is newer. The copy of",
            ]),
        ),
        sign(
            66,
            Says(&[
                "Unable to load cuSPARSE",
                "Unable to load cuDNN",
                "Unable to load cuBLAS",
                "Unable to load cuSOLVER",
                "Unable to load cuFFT",
                "CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED",
            ]),
        ),
        sign(64, Says(&["undefined symbol: nccl"])),
        sign(
            42,
            Says(&[
                "CUDNN_STATUS_NOT_INITIALIZED",
                "CUBLAS_STATUS_NOT_INITIALIZED",
                "CUBLAS_STATUS_INVALID_VALUE",
                "unable to find an engine to execute",
                "DNN library initialization failed",
            ]),
        ),
    ],
    check: Some(check),
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let (bundled, others) = (&machine.python()?.libraries, &machine.toolkits()?.libraries);
    let entries = machine.facts.environment.entries("LD_LIBRARY_PATH");
    let shadow = |own: &LibraryFile| {
        let first =
            entries.iter().find_map(|entry| others.iter().find(|it| it.folder == *entry && it.name == own.name))?;
        (first.bytes != own.bytes).then_some(first)
    };
    let (own, first) = bundled.iter().find_map(|own| Some((own, shadow(own)?)))?;
    let setting = Setting::entry(machine, "LD_LIBRARY_PATH", &first.folder);
    let evidence = format!("{} in {} comes before the different one in {}", own.name, first.folder, own.folder);
    Some(Claim::routine(evidence).evidence_from(setting.evidence()).fixes(setting.removal()))
}

fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    match machine.variable("LD_LIBRARY_PATH") {
        None => Some(Answer::RuledOut("LD_LIBRARY_PATH is not set here.".to_owned())),
        Some(_) => python::elsewhere(machine, "nvidia-*"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn with_copy_of_size(bytes: u64) -> Machine {
        let machine = linux()
            .with_python(&[])
            .in_python(|it| it.libraries = vec![library("/env/nvidia/cudnn/lib", "libcudnn.so.9", 1)]);
        machine
            .with_variable("LD_LIBRARY_PATH", "/opt/lib")
            .with_tools(|it| it.libraries = vec![library("/opt/lib", "libcudnn.so.9", bytes)])
    }

    #[test]
    fn fires() {
        assert_fires!(with_copy_of_size(2));
    }

    #[test]
    fn the_wheels_own_folder_on_the_path_is_fine() {
        assert_silent(&CAUSE, &with_copy_of_size(1));
    }

    #[test]
    fn taking_it_off_silences_it() {
        assert_silent(&CAUSE, &with_copy_of_size(2).without_variable("LD_LIBRARY_PATH"));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, LINUX, "ImportError: libcusparse.so.12: undefined symbol: __nvJitLinkComplete_12_4");
    }
}
