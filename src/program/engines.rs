//! The frameworks that fall back to the processor without a word, as a process's libraries show them.

use crate::facts::lookup::file_name;
use std::path::Path;

use crate::child::Environment;
use crate::facts::files;

#[derive(Debug)]
pub struct Engine {
    pub name: &'static str,
    /// How the name of a library that it always loads starts.
    pub libraries: &'static [&'static str],
    build: Build,
    /// The variables that keep it off the GPU.
    pub switches: &'static [Switch],
}

pub type Switch = (&'static str, fn(&str) -> bool);

/// How a build for the processor only is told. Patterns start in the library's folder.
#[derive(Debug)]
enum Build {
    LacksAll(&'static [&'static str]),
    Has(&'static str),
    /// Most of its users never want a GPU, so it counts only for a script that speaks of CUDA.
    LacksGpuCode,
    Single,
}

#[derive(Clone, Debug)]
pub struct Loaded {
    pub engine: &'static Engine,
    pub library: String,
    pub is_cpu_build: bool,
}

/// A build that reaches a GPU through Vulkan, ROCm or Level Zero needs no CUDA.
const OTHER_GPU_DRIVERS: [&str; 6] =
    ["libGLX_nvidia.", "libvulkan_dzn.", "libvulkan_radeon.", "libvulkan_intel.", "libamdhip64.", "libze_loader."];

pub static ENGINES: &[Engine] = &[
    Engine {
        name: "PyTorch",
        libraries: &["libtorch_cpu."],
        build: Build::LacksAll(&["libtorch_cuda*.so", "libtorch_hip.so", "libtorch_xpu.so"]),
        switches: &[],
    },
    Engine {
        name: "JAX",
        libraries: &["libjax_common.", "xla_extension."],
        build: Build::LacksAll(&["../jax_plugins/*", "cuda/*.so", "../libtpu"]),
        switches: &[("JAX_PLATFORMS", puts_cpu_first), ("JAX_PLATFORM_NAME", puts_cpu_first)],
    },
    Engine {
        name: "TensorFlow",
        libraries: &["_pywrap_tensorflow_internal."],
        build: Build::Has("../../tensorflow_cpu-*.dist-info"),
        switches: &[],
    },
    Engine {
        name: "ONNX Runtime",
        libraries: &["onnxruntime_pybind11_state."],
        // The CPU package overwrites the GPU one's module, and leaves that one's other files in place.
        build: Build::Has("../../onnxruntime-*.dist-info"),
        switches: &[],
    },
    Engine {
        name: "llama.cpp",
        libraries: &["libggml-base."],
        build: Build::LacksAll(&["libggml-cuda*", "*/libggml-cuda*"]),
        switches: &[("LLAMA_ARG_N_GPU_LAYERS", |layers| layers.trim() == "0")],
    },
    Engine { name: "OpenCV", libraries: &["cv2."], build: Build::LacksGpuCode, switches: &[] },
    Engine {
        name: "Numba",
        libraries: &["_helperlib."],
        build: Build::Single,
        switches: &[("NUMBA_DISABLE_CUDA", is_on), ("NUMBA_ENABLE_CUDASIM", is_on)],
    },
];

impl Engine {
    pub fn is_mostly_for_gpus(&self) -> bool {
        matches!(self.build, Build::LacksAll(_) | Build::Has(_))
    }

    pub fn is_switched_off(&self, environment: &Environment) -> bool {
        self.switches.iter().any(|(name, is_off)| environment.get(name).is_some_and(|value| is_off(&value)))
    }

    /// `speaks_of_cuda` reads the program's scripts, and so is asked only if it matters.
    pub fn among(&'static self, libraries: &[String], speaks_of_cuda: impl FnOnce() -> bool) -> Option<Loaded> {
        let library =
            libraries.iter().find(|path| self.libraries.iter().any(|start| file_name(path).starts_with(start)))?;
        let has =
            |pattern: &str| !files::matching(Path::new(library).parent().unwrap_or(Path::new("/")), pattern).is_empty();
        let is_cpu_build = match self.build {
            Build::LacksAll(patterns) => !patterns.iter().any(|pattern| has(pattern)),
            Build::Has(pattern) => has(pattern),
            Build::LacksGpuCode => {
                let has_cuda_module = libraries.iter().any(|path| file_name(path).starts_with("libopencv_cud"));
                !has_cuda_module && speaks_of_cuda() && super::file::gpu_code(Path::new(library)).images.is_empty()
            }
            Build::Single => false,
        };
        let has_another_way =
            libraries.iter().any(|path| OTHER_GPU_DRIVERS.iter().any(|start| file_name(path).starts_with(start)));
        let is_cpu_build = is_cpu_build && !has_another_way;
        Some(Loaded { engine: self, library: library.clone(), is_cpu_build })
    }
}

fn puts_cpu_first(platforms: &str) -> bool {
    platforms.split(',').next().is_some_and(|first| first.trim().eq_ignore_ascii_case("cpu"))
}

fn is_on(value: &str) -> bool {
    value.trim().parse::<i64>().is_ok_and(|number| number != 0)
}
