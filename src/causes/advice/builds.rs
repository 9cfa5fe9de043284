//! Whether built code fits this machine's GPUs, and how to build so that it does.

use super::variables;
use crate::causes::remedy::sh;
use crate::causes::{Answer, Change, Claim, Machine, Remedy};
use crate::facts::toolkits::Compiler;
use crate::program::{Image, Program};

pub fn describe(program: &Program) -> String {
    format!("The program has code for {}", program.images.iter().map(Image::to_string).collect::<Vec<_>>().join(", "))
}

/// `is_too_new` picks between a GPU that came after the build's targets and one that came before them all.
pub fn unfit_for_gpu(machine: &Machine, program: &Program, is_too_new: bool) -> Option<Answer> {
    let lowest = program.images.iter().map(|image| image.architecture).min()?;
    machine.architectures().next()?;
    // On a machine with several kinds of GPU, the program may be meant for just one of them.
    let fits = machine.architectures().any(|(_, gpu)| program.images.iter().any(|image| image.runs_on(gpu)));
    Some(match machine.architectures().find(|(_, gpu)| !fits && (*gpu >= lowest) == is_too_new) {
        Some((gpu, architecture)) => Answer::Confirmed(
            Claim::warning(format!("{}, and {} is sm_{architecture}", describe(program), gpu.display_name()))
                .fix(rebuild(architecture)),
        ),
        None => Answer::RuledOut(format!("{}.", describe(program))),
    })
}

pub fn rebuild(architecture: u32) -> Remedy {
    Remedy::new(format!(
        "Rebuild for this GPU: nvcc -arch=sm_{architecture}, or cmake -DCMAKE_CUDA_ARCHITECTURES={architecture} in a fresh build folder."
    ))
}

/// Points nvcc and CMake at the newest installed g++ that is at most `limit`, or at one to install.
pub fn older_gcc(machine: &Machine, compiler: &Compiler, limit: u64) -> Remedy {
    let installed = compiler.other_gccs.iter().copied().filter(|major| *major <= limit).max();
    let gxx = format!("g++-{}", installed.unwrap_or(limit));
    let flags = format!("{} -ccbin {gxx}", machine.variable("NVCC_APPEND_FLAGS").unwrap_or_default()).trim().to_owned();
    let summary = format!("Have nvcc and CMake use {gxx} in this shell, and start from a fresh build folder.");
    match installed {
        Some(_) => variables::set(summary, "NVCC_APPEND_FLAGS", &flags)
            .bash(format!("export CUDAHOSTCXX={gxx}"))
            .trying(Change::Set("CUDAHOSTCXX".to_owned(), gxx))
            .proved_by(&[&compiler.nvcc, "-x", "cu", "-c", "-include", "functional", "/dev/null", "-o", "/dev/null"]),
        None => super::packages::install(machine, Remedy::new(summary), &gxx)
            .bash(format!("export NVCC_APPEND_FLAGS={} CUDAHOSTCXX={gxx}", sh(&flags))),
    }
}
