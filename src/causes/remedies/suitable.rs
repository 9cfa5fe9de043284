//! Which build of each package suits a machine. Fixes and `cudoctor advise` both choose here.

use super::{packages, python};
use crate::check::{Answer, Expected, Machine, cannot_tell, no};
use crate::facts::python::{Python, PythonManager};
use crate::fix::action::{Action, Change, Installation, Remedy, SystemStep, WindowsStep};
use crate::knowledge;
use crate::report::Version;

/// The newest major version of CUDA that the driver runs and that still builds for every GPU here.
pub fn newest_cuda(machine: &Machine) -> u64 {
    let oldest_gpu = machine.architectures().unwrap_or_default().iter().map(|(_, architecture)| *architecture).min();
    let (Ok(driver), Some(oldest_gpu)) = (machine.driver_cuda(), oldest_gpu) else {
        return machine.driver_cuda().map_or(12, |driver| driver.major().clamp(11, 12));
    };
    let fits = |major: &u64| *major <= driver.major() && knowledge::oldest_architecture(*major) <= oldest_gpu;
    (11..=knowledge::NEWEST_CUDA[0]).rfind(fits).unwrap_or(11)
}

/// The same, unless a framework here has brought an older one: two in one process get in each other's way.
pub fn cuda_in_use(machine: &Machine) -> u64 {
    let of_torch = python::cuda_torch(machine).ok().map(|(_, cuda)| cuda.major());
    let of_wheels =
        || (11..=12).rfind(|major| machine.python().is_ok_and(|it| it.has(&format!("nvidia-cuda-runtime-cu{major}"))));
    of_torch.or_else(of_wheels).map_or(newest_cuda(machine), |cuda| cuda.min(newest_cuda(machine)))
}

pub fn torch(machine: &Machine, python: &Python) -> Remedy {
    let newest_gpu = machine.architectures().unwrap_or_default().iter().map(|(_, it)| *it).max().unwrap_or_default();
    let build = knowledge::torch_build(newest_cuda(machine), machine.driver_cuda().ok(), newest_gpu);
    let names: Vec<_> = ["torch", "torchvision", "torchaudio"].into_iter().filter(|name| python.has(name)).collect();
    let how = Installation::TorchBuild(build.to_owned());
    if names.is_empty() {
        let summary = format!("Install PyTorch's {build} build, which suits this GPU and driver.");
        return python::replace(summary, python, &[], &["torch", "torchvision"], how);
    }
    python::replace(
        format!("Replace PyTorch with its {build} build, which suits this GPU and driver."),
        python,
        &names,
        &names,
        how,
    )
    .side_effect("The version may change, and extensions built for the old one need rebuilding.")
}

pub fn jax(machine: &Machine, python: &Python) -> Answer<Remedy> {
    let suitable = needs_linux_and_cuda_12(machine, "JAX")?;
    // A plugin for another CUDA would stay behind, and clash with the new one.
    let cuda = if python.has("jax-cuda12-plugin") { 12 } else { suitable };
    let package = format!("jax[cuda{cuda}]");
    Ok(python::replace("Install JAX with its CUDA plugin.", python, &[], &[&package], Installation::Upgrade))
}

pub fn tensorflow(machine: &Machine, python: &Python) -> Answer<Remedy> {
    needs_linux_and_cuda_12(machine, &format!("TensorFlow after {}", knowledge::LAST_TENSORFLOW_FOR_WINDOWS_GPUS))?;
    let remove = Vec::from_iter(python.has("tensorflow-cpu").then_some("tensorflow-cpu"));
    let summary = "Install TensorFlow with the CUDA 12 libraries that it is built for.";
    Ok(python::replace(summary, python, &remove, &["tensorflow[and-cuda]"], Installation::Plain))
}

pub fn cupy(machine: &Machine, python: &Python, cuda: u64) -> Remedy {
    let has_libraries = cuda < 12
        || machine.compiler().is_ok_and(|it| it.version.need("").is_ok_and(|version| version.major() == cuda));
    let package = format!("cupy-cuda{cuda}x{}", if has_libraries { "" } else { "[ctk]" });
    let installed: Vec<_> =
        python.packages.keys().map(String::as_str).filter(|name| name.starts_with("cupy")).collect();
    python::replace(
        format!("Install CuPy's build for CUDA {cuda}, and no other."),
        python,
        &installed,
        &[&package],
        Installation::Plain,
    )
}

pub fn onnxruntime(machine: &Machine, python: &Python) -> Answer<Remedy> {
    let cuda = cuda_in_use(machine);
    if cuda < 12 {
        return no("onnxruntime-gpu on PyPI needs CUDA 12, which this GPU or driver does not run.");
    }
    // PyTorch's copies of the libraries serve it too.
    let extras = if python::cuda_torch(machine).is_ok() { "" } else { "[cuda,cudnn]" };
    let package = format!(
        "onnxruntime-gpu{extras}{}{}",
        if cuda == 12 { "<" } else { ">=" },
        knowledge::FIRST_ONNXRUNTIME_FOR_CUDA_13
    );
    let installed: Vec<_> = ["onnxruntime", "onnxruntime-gpu"].into_iter().filter(|name| python.has(name)).collect();
    let summary =
        format!("Install onnxruntime-gpu in a release for CUDA {cuda}, with no other ONNX Runtime beside it.");
    Ok(python::replace(summary, python, &installed, &[&package], Installation::Plain))
}

/// Unlike Triton for Linux, it is not among PyTorch's requirements, so pip would take the newest.
pub fn triton_windows(python: &Python) -> Remedy {
    let minor = python.version_of("torch").and_then(knowledge::triton_for);
    let package = minor.map_or("triton-windows".to_owned(), |minor| format!("triton-windows==3.{minor}.*"));
    let installed = Vec::from_iter(python.has("triton-windows").then_some("triton-windows"));
    python::replace(
        "Install the triton-windows for this PyTorch.",
        python,
        &installed,
        &[&package],
        Installation::Plain,
    )
}

/// PyPI has only its source, which builds for the processor unless it is told otherwise.
pub fn llama_cpp_python(machine: &Machine, python: &Python) -> Remedy {
    let installed = Vec::from_iter(python.has("llama-cpp-python").then_some("llama-cpp-python"));
    let mut build = python::replace(
        "Build llama-cpp-python with CUDA.",
        python,
        &installed,
        &["llama-cpp-python"],
        Installation::FromSource,
    );
    build.actions.insert(0, Action::Variable(Change::set("CMAKE_ARGS", "-DGGML_CUDA=on")));
    match machine.compiler() {
        Ok(_) => build,
        Err(_) => build.side_effect("It needs nvcc first: `cudoctor advise toolkit` says how to get that."),
    }
}

/// A newer toolkit than the driver's CUDA makes PTX that the driver refuses.
pub fn toolkit_version(machine: &Machine) -> Answer<Version> {
    let (cuda, driver) = (cuda_in_use(machine), machine.driver_cuda()?);
    knowledge::toolkit(cuda, driver)
        .or_no(format!("The driver runs CUDA up to {driver}, which is older than every toolkit in the tables."))
}

pub fn toolkit(machine: &Machine) -> Answer<Remedy> {
    let version = toolkit_version(machine)?;
    let summary = format!("Install toolkit {version}, without a driver.");
    if machine.on_windows() {
        // The installer has a driver in it, which winget's silent run gives no way to leave out.
        let download = Action::Windows(WindowsStep::Open("https://developer.nvidia.com/cuda-toolkit-archive"));
        let summary = format!("Install toolkit {version}. In its installer, choose Custom and untick the driver.");
        return Ok(Remedy::new(summary, [download, Action::ByHand(None)]));
    }
    if let Ok(python) = machine.python()
        && let PythonManager::Conda { program } = &python.owner.manager
    {
        let (program, prefix, package) =
            (program.clone(), python.owner.prefix.clone(), format!("cuda-toolkit={version}"));
        return Ok(Remedy::new(summary, [Action::System(SystemStep::InstallWithConda { program, prefix, package })]));
    }
    let package = format!("cuda-toolkit-{}", version.as_str().replace('.', "-"));
    let by_hand =
        Remedy::by_hand(format!("Install NVIDIA's package {package}, and none that is called cuda or cuda-drivers."));
    Ok(packages::install_from_nvidia(machine, summary, &package).unwrap_or(by_hand))
}

pub fn image(machine: &Machine) -> Answer<Remedy> {
    let driver = machine.driver_cuda()?;
    let Some(tag) = (11..=newest_cuda(machine)).rev().find_map(|major| knowledge::image(major, driver)) else {
        return no(format!("The driver runs CUDA up to {driver}, which is older than every image in the tables."));
    };
    let image = format!("nvidia/cuda:{tag}-runtime-ubuntu22.04");
    let summary = format!("Start from {image}. To compile in it, write devel in place of runtime.");
    Ok(Remedy::new(summary, [Action::System(SystemStep::PullImage(image))]))
}

fn needs_linux_and_cuda_12(machine: &Machine, what: &str) -> Answer<u64> {
    match cuda_in_use(machine).max(newest_cuda(machine).min(12)) {
        _ if machine.on_windows() => {
            cannot_tell(format!("{what} has no GPU build for Windows itself. Install it in WSL."))
        }
        ..12 => no(format!("{what} needs CUDA 12, which this GPU or driver does not run.")),
        cuda => Ok(cuda),
    }
}
