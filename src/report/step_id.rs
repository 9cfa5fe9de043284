use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};

use crate::frameworks::{FRAMEWORKS, Framework};

/// Declares each step with its id in JSON and its label.
macro_rules! steps {
    ($($step:ident: $id:literal, $label:literal;)+) => {
        /// The rungs of the ladder, lowest first.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum StepId {
            $($step,)+
            /// By its place in [`FRAMEWORKS`].
            Framework(usize),
            Unknown,
        }

        const NAMES: &[(StepId, &str, &str)] = &[$((StepId::$step, $id, $label),)+ (StepId::Unknown, "unknown", "Other step")];
    };
}

steps! {
    Platform: "platform", "Platform";
    WindowsDriver: "windows-driver", "Windows driver";
    Device: "device", "GPU device";
    Library: "library", "Driver library";
    Init: "init", "Driver start";
    Context: "context", "Context";
    Memory: "memory", "Device memory";
    Jit: "jit", "PTX JIT";
    Kernel: "kernel", "Verified kernel";
    Pinned: "pinned", "Pinned memory";
    Managed: "managed", "Managed memory";
    LibraryUnversioned: "library-unversioned", "libcuda.so";
    Nvml: "nvml", "NVML";
    ConcurrentManaged: "concurrent-managed", "Concurrent managed access";
    Ipc: "ipc", "Memory sharing (IPC)";
    Bench: "bench", "Benchmarks";
    NvidiaSmi: "nvidia-smi", "nvidia-smi";
    NvccBuild: "nvcc-build", "nvcc: build";
    NvccKernel: "nvcc-kernel", "nvcc: kernel";
    Thrust: "thrust", "nvcc: Thrust sort";
    NvccManaged: "nvcc-managed", "nvcc: managed memory";
    Cmake: "cmake", "CMake";
    Nvaccelinfo: "nvaccelinfo", "nvaccelinfo";
    Stdpar: "stdpar", "nvc++ -stdpar";
    CudaGdb: "cuda-gdb", "cuda-gdb";
    ComputeSanitizer: "compute-sanitizer", "compute-sanitizer";
}

impl StepId {
    pub const PER_GPU: [Self; 6] = [Self::Context, Self::Memory, Self::Jit, Self::Kernel, Self::Pinned, Self::Managed];

    pub fn frameworks() -> impl Iterator<Item = (Self, &'static Framework)> {
        FRAMEWORKS.iter().enumerate().map(|(index, framework)| (Self::Framework(index), framework))
    }

    /// The step with this id in JSON.
    pub fn named(name: &str) -> Self {
        all_names().find(|(_, id, _)| *id == name).map_or(Self::Unknown, |(step, ..)| step)
    }

    pub fn label(self) -> &'static str {
        self.names().1
    }

    /// Whether the step runs one of the user's own tools or frameworks.
    pub fn is_tool(self) -> bool {
        self >= Self::NvidiaSmi && self != Self::Unknown
    }

    /// Whether only a deep probe runs it.
    pub fn is_deep(self) -> bool {
        self.is_tool() || matches!(self, Self::ConcurrentManaged | Self::Ipc)
    }

    /// Whether ordinary CUDA programs depend on this step. The others matter to some programs only.
    pub fn is_essential(self) -> bool {
        self <= Self::Managed
    }

    fn names(self) -> (&'static str, &'static str) {
        all_names().find(|(step, ..)| *step == self).map(|(_, id, label)| (id, label)).unwrap_or_default()
    }
}

fn all_names() -> impl Iterator<Item = (StepId, &'static str, &'static str)> {
    let frameworks = StepId::frameworks().map(|(step, it)| (step, it.id.as_str(), it.label.as_str()));
    NAMES.iter().copied().chain(frameworks)
}

impl Serialize for StepId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.names().0)
    }
}

impl<'de> Deserialize<'de> for StepId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::named(&String::deserialize(deserializer)?))
    }
}

impl utoipa::PartialSchema for StepId {
    fn schema() -> RefOr<Schema> {
        let ids = all_names().map(|(_, id, _)| id);
        ObjectBuilder::new().schema_type(Type::String).enum_values(Some(ids)).into()
    }
}

impl utoipa::ToSchema for StepId {}
