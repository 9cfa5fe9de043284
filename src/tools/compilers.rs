//! Builds and runs the samples with the flags that a newcomer would use: none.

use super::workshop::{Built, Finished, Outcome, Stop, Workshop};
use crate::report::StepId;

const BUILD_SECONDS: u64 = 180;
const RUN_SECONDS: u64 = 30;

pub fn build_only(workshop: &Workshop, _: StepId) -> Outcome {
    build(workshop, "kernel", "kernel", &[])?;
    workshop.find("nvcc", |tools| Some(tools.in_use.as_ref()?.describe()))
}

pub fn with_nvcc(workshop: &Workshop, id: StepId) -> Outcome {
    let sample = match id {
        StepId::Thrust => "sort",
        StepId::NvccManaged => "managed",
        _ => "kernel",
    };
    nvcc(workshop).and_then(|_| workshop.need_gpu())?;
    build(workshop, sample, sample, &[])?;
    workshop.try_on_gpu(sample, &[], RUN_SECONDS, Finished::verified)
}

pub fn with_cmake(workshop: &Workshop, _: StepId) -> Outcome {
    build_with_cmake(workshop)?;
    for sample in ["build/kernel", "build/managed"] {
        workshop.try_on_gpu(sample, &[], RUN_SECONDS, Finished::verified)?;
    }
    Ok("two samples were built, and their results are right".to_owned())
}

fn build_with_cmake(workshop: &Workshop) -> Built {
    if cfg!(windows) {
        return Err(Stop::Skipped("on Windows, cudoctor does not try CMake".to_owned()));
    }
    let (cmake, nvcc) = (workshop.find("CMake", |tools| tools.cmake_on_path.as_deref())?, nvcc(workshop)?);
    workshop.need_gpu()?;
    // The user's own CUDACXX is part of what is being tested.
    let named = workshop.facts.environment.get("CUDACXX").is_none().then(|| format!("-DCMAKE_CUDA_COMPILER={nvcc}"));
    let configured =
        workshop.run(cmake, &[&["-S", ".", "-B", "build"], named.as_deref().as_slice()].concat(), BUILD_SECONDS)?;
    if ["or higher is required", "unable to find a build program"].iter().any(|lack| configured.output.contains(lack)) {
        return Err(Stop::Skipped("it needs CMake 3.18 or later, and make".to_owned()));
    }
    configured.succeeded()?;
    workshop.run(cmake, &["--build", "build"], BUILD_SECONDS)?.succeeded().map(drop)
}

pub fn nvaccelinfo(workshop: &Workshop, _: StepId) -> Outcome {
    workshop.run(&hpc_tool(workshop, "nvaccelinfo")?, &[], RUN_SECONDS)?.printed(&["Device Name"], "it lists a GPU")
}

pub fn stdpar(workshop: &Workshop, _: StepId) -> Outcome {
    let arguments = ["-stdpar=gpu", "stdpar.cpp", "-o", "stdpar"];
    workshop.run(&hpc_tool(workshop, "nvc++")?, &arguments, BUILD_SECONDS)?.succeeded()?;
    workshop.try_on_gpu("stdpar", &[], RUN_SECONDS, Finished::verified)
}

pub fn build(workshop: &Workshop, sample: &str, output: &str, flags: &[&str]) -> Built {
    let source = format!("{sample}.cu");
    let arguments = [flags, &[&source, "-o", output]].concat();
    workshop.once(output, || workshop.run(nvcc(workshop)?, &arguments, BUILD_SECONDS)?.succeeded().map(drop))
}

fn nvcc<'a>(workshop: &Workshop<'a>) -> Result<&'a str, Stop> {
    let compiler = workshop.find("nvcc", |tools| tools.in_use.as_ref())?;
    match compiler.msvc.as_ref().is_some_and(|msvc| msvc.on_path.is_none() && msvc.installed.is_empty()) {
        true => Err(Stop::Skipped("nvcc needs Microsoft's C++ compiler, and no Visual Studio has one".to_owned())),
        false => Ok(&compiler.nvcc),
    }
}

fn hpc_tool(workshop: &Workshop, name: &str) -> Result<String, Stop> {
    let sdk = workshop.find("the HPC SDK", |tools| tools.hpc_sdks.first())?;
    workshop.need_gpu().map(|()| format!("{}/compilers/bin/{name}", sdk.root))
}
