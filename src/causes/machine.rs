use crate::facts::containers::Containers;
use crate::facts::loader::Candidate;
use crate::facts::native::KernelModules;
use crate::facts::platform::{Kind, Platform};
use crate::facts::python::Python;
use crate::facts::toolkits::{Compiler, Toolkits};
use crate::facts::windows::Windows;
use crate::facts::wsl::Wsl;
use crate::facts::wsl::config::Config;
use crate::facts::{Facts, Readings};
use crate::gpu::{Gpu, Library, Telemetry};
use crate::report::{Benchmark, Fault, Status, Step, StepId, units};

/// All that a rule may look at.
#[derive(Clone, Default)]
pub struct Machine {
    pub facts: Facts,
    pub readings: Readings,
    /// The steps that the workers reached, as they reported them.
    pub steps: Vec<Step>,
    pub benchmarks: Vec<Benchmark>,
}

impl Machine {
    /// Failed steps, lowest first. A name that only some programs ask for may be missing without fault.
    pub fn failures(&self) -> impl Iterator<Item = &Step> {
        let is_failure = |step: &&Step| {
            step.status == Status::Failed && (step.id.is_essential() || step.fault() != Some(Fault::NotFound))
        };
        let mut failures: Vec<_> = self.steps.iter().filter(is_failure).collect();
        failures.sort_by_key(|step| step.id);
        failures.into_iter()
    }

    pub fn failure_at(&self, id: StepId) -> Option<&Step> {
        self.failures().find(|step| step.id == id)
    }

    /// The lowest failure that stops ordinary programs.
    pub fn first_failure(&self) -> Option<&Step> {
        self.failures().next().filter(|step| step.id.is_essential())
    }

    /// The failure, if the driver did not even start.
    pub fn start_failure(&self) -> Option<&Step> {
        self.first_failure().filter(|step| step.id <= StepId::Init)
    }

    pub fn init_failure(&self, code: i32) -> Option<&Step> {
        self.failure_at(StepId::Init).filter(|step| step.code() == Some(code))
    }

    /// The failure, if the loader finds no `libcuda.so.1` at all.
    pub fn library_missing(&self) -> Option<&Step> {
        self.failure_at(StepId::Library).filter(|step| step.fault() == Some(Fault::NotFound))
    }

    /// The failure of the step that goes through this name.
    pub fn failure_through(&self, library: Library) -> Option<&Step> {
        match library {
            Library::Cuda => self.start_failure(),
            Library::CudaUnversioned => self.failure_at(StepId::LibraryUnversioned),
            Library::Nvml => self.failure_at(StepId::Nvml),
        }
    }

    pub fn step(&self, id: StepId) -> Option<&Step> {
        self.steps.iter().find(|step| step.id == id)
    }

    /// On any GPU.
    pub fn passed(&self, id: StepId) -> bool {
        self.steps.iter().any(|step| step.id == id && step.passed())
    }

    /// A kernel was verified, and nothing that ordinary programs need has failed.
    pub fn works(&self) -> bool {
        self.passed(StepId::Kernel) && self.first_failure().is_none()
    }

    pub fn platform(&self) -> &Platform {
        &self.facts.platform
    }

    /// In a WSL2 distro or in a container on one.
    pub fn on_wsl2(&self) -> bool {
        self.platform().kind == Kind::Wsl2
    }

    /// On Windows itself.
    pub fn on_windows(&self) -> bool {
        self.platform().kind == Kind::Windows
    }

    /// Windows' limits hold, on Windows itself and under WSL2.
    pub fn has_windows_driver(&self) -> bool {
        self.on_windows() || self.on_wsl2()
    }

    /// Only in a WSL2 distro itself.
    pub fn wsl(&self) -> Option<&Wsl> {
        self.facts.wsl.as_ref().filter(|_| self.platform().is_wsl2_distro())
    }

    /// Only in a WSL2 distro itself, and on Windows.
    pub fn windows(&self) -> Option<&Windows> {
        self.facts.windows.as_ref().filter(|_| self.platform().is_wsl2_distro() || self.on_windows())
    }

    pub fn wsl_lends_libcuda(&self) -> bool {
        self.wsl().is_some_and(|wsl| wsl.lends(Library::Cuda.name()) && !wsl.libcuda_is_empty)
    }

    /// Windows has NVIDIA's driver library, whether or not that works.
    pub fn has_windows_library(&self) -> bool {
        self.wsl_lends_libcuda() || (self.on_windows() && self.library_missing().is_none())
    }

    pub fn wsl_conf(&self) -> Option<&Config> {
        self.wsl()?.wsl_conf.get()
    }

    pub fn wslconfig(&self) -> Option<&Config> {
        self.windows()?.wslconfig.get()
    }

    pub fn toolkits(&self) -> Option<&Toolkits> {
        self.facts.toolkits.as_ref()
    }

    pub fn compiler(&self) -> Option<&Compiler> {
        self.toolkits()?.in_use.as_ref()
    }

    pub fn python(&self) -> Option<&Python> {
        self.facts.python.as_ref()?.get()
    }

    /// Only on native Linux.
    pub fn kernel_modules(&self) -> Option<&KernelModules> {
        self.facts.kernel_modules.as_ref().filter(|_| self.platform().is_native_linux())
    }

    pub fn containers(&self) -> Option<&Containers> {
        self.facts.containers.as_ref()
    }

    pub fn kernel_logged(&self, mark: &str) -> Option<String> {
        Some(format!("The kernel logged: {}", self.readings.kernel.as_ref()?.last_logged(mark)?))
    }

    /// Each GPU with its compute capability as in `sm_89`.
    pub fn architectures(&self) -> impl Iterator<Item = (&Gpu, u32)> {
        self.facts.gpus.iter().filter_map(|gpu| gpu.capability().map(|(major, minor)| (gpu, major * 10 + minor)))
    }

    /// The newest CUDA that the driver runs, as its two numbers.
    pub fn driver_cuda(&self) -> Option<Vec<u64>> {
        self.facts
            .driver
            .cuda_version
            .get()
            .map(|version| units::version_fields(version))
            .filter(|fields| fields.first() > Some(&0))
    }

    /// What the probe saw, as the reason to rule out a cause that would have shown in it.
    pub fn probe_outcome(&self) -> Result<String, String> {
        match self.first_failure() {
            Some(step) => Ok(format!("Its own marks are missing here, where the failure is: {}.", step.detail)),
            None if self.works() => Ok("A kernel runs in this environment, and its check finds nothing.".to_owned()),
            None => Err("No kernel could be run here just now.".to_owned()),
        }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.facts.environment.get(name)
    }

    pub fn winner(&self, library: Library) -> Option<&Candidate> {
        self.facts.loader.as_ref()?.winner(library)
    }

    pub fn gpu(&self, index: Option<u32>) -> Option<&Gpu> {
        self.facts.gpus.iter().find(|gpu| gpu.index.is_some() && gpu.index == index)
    }

    pub fn telemetry(&self, index: Option<u32>) -> Option<&Telemetry> {
        let gpu = self.gpu(index)?;
        self.readings.gpus.iter().find(|telemetry| gpu.has_uuid(&telemetry.uuid))
    }

    /// How many GPUs there are, whatever CUDA is allowed to see. Zero when nothing could count them.
    pub fn gpu_count(&self) -> usize {
        let lent = self
            .windows()
            .into_iter()
            .flat_map(|windows| windows.gpus())
            .filter(|gpu| gpu.driver_model.as_deref() != Some("TCC"));
        self.facts.gpus.len().max(lent.count())
    }
}
