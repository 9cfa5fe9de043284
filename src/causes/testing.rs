//! Healthy machines for the rules' tests, and the ways to change one thing about them.

use std::path::Path;

use super::signs::Platforms;
use super::{Answer, Cause, Claim, Machine};
use crate::facts::containers::Containers;
use crate::facts::kernel::Kernel;
use crate::facts::libraries::LibraryFile;
use crate::facts::loader::{Candidate, Loader, Place, Source};
use crate::facts::native::KernelModules;
use crate::facts::packages::{Package, Packages};
use crate::facts::platform::{DeviceNode, Distro, Kind, PciGpu, Platform};
use crate::facts::python::Python;
use crate::facts::startup_files::Assignment;
use crate::facts::toolkits::{Compiler, HostCompiler, Toolkit, Toolkits};
use crate::facts::windows::{Smi, Windows, WindowsGpu};
use crate::facts::wsl::config::{self, File};
use crate::facts::wsl::{Session, Wsl};
use crate::facts::{Facts, Readings};
pub use crate::gpu::Library;
use crate::gpu::bench::Load;
use crate::gpu::{Attributes, Board, Driver, Gpu, Telemetry};
use crate::program::{Image, Program};
use crate::report::units::{GIB, MIB};
pub use crate::report::{Benchmark, Fact, Failure, Fault, Severity, Standing, Status, Step, StepId};

pub const WSL_LIBCUDA: &str = "/usr/lib/wsl/lib/libcuda.so.1";

/// Asserts that this file's cause fires, and keeps a snapshot of what the user reads.
macro_rules! assert_fires {
    ($machine:expr) => {
        insta::with_settings!({omit_expression => true}, {
            insta::assert_snapshot!($crate::causes::testing::rendered(&CAUSE, &$machine))
        })
    };
}
pub(super) use assert_fires;

pub fn rendered(cause: &Cause, machine: &Machine) -> String {
    crate::cli::plain_finding(&super::conclusion::finding(Some(machine), claim(cause, machine)))
}

fn scanned(log: &str) -> crate::logs::Log {
    crate::logs::scan(&super::DICTIONARY, log.as_bytes()).unwrap()
}

/// Asserts that the log alone puts this cause first.
#[track_caller]
pub fn assert_leads(cause: &Cause, platform: Platforms, log: &str) {
    let ranked: Vec<_> =
        super::suspects_on(platform, &scanned(log)).iter().map(|it| (it.claim.cause, it.weight)).collect();
    assert_eq!(ranked.first().map(|first| first.0), Some(cause.id), "{ranked:?}");
}

pub fn explained(machine: &Machine, log: &str) -> Vec<(&'static str, Standing)> {
    let claims = super::settle(machine, super::judge(machine));
    let suspects = super::suspects_here(machine, &claims, super::Case { log: &scanned(log), program: None });
    suspects.iter().map(|suspect| (suspect.claim.cause, suspect.status)).collect()
}

#[track_caller]
pub fn standing(cause: &Cause, machine: &Machine, log: &str) -> Standing {
    explained(machine, log).into_iter().find(|(id, _)| *id == cause.id).expect("it is a candidate").1
}

/// What the cause makes of a program with this GPU code.
pub fn inspected(cause: &Cause, machine: &Machine, images: &[(u32, Option<(u32, u32)>)]) -> Option<Standing> {
    let images =
        images.iter().map(|&(architecture, ptx_version)| Image { architecture, suffix: None, ptx_version }).collect();
    cause.inspect?(machine, &Program { images, ..Program::default() }).map(|answer| match answer {
        Answer::Confirmed(_) => Standing::Confirmed,
        Answer::Possible(_) => Standing::Possible,
        Answer::RuledOut(_) => Standing::RuledOut,
    })
}

#[track_caller]
pub fn claim(cause: &Cause, machine: &Machine) -> Claim {
    cause.judge(machine).expect("the cause fires")
}

#[track_caller]
pub fn assert_silent(cause: &Cause, machine: &Machine) {
    assert_eq!(cause.judge(machine).map(|claim| claim.evidence), None);
}

pub fn text(value: &str) -> Fact<String> {
    Fact::present(value.to_owned())
}

pub fn linux() -> Machine {
    let uuid = text("GPU-1");
    let gpu = Gpu {
        index: Some(0),
        uuid: uuid.clone(),
        name: text("NVIDIA GeForce RTX 4070"),
        compute_capability: text("8.9"),
        memory_bytes: Fact::present(12 * GIB),
        attributes: Some(Attributes { concurrent_managed_access: Fact::present(true), ..Attributes::default() }),
        board: Some(Board {
            max_pcie_generation: Fact::present(4),
            max_pcie_width: Fact::present(16),
            ..Board::default()
        }),
    };
    let telemetry = Telemetry {
        uuid,
        total_memory_bytes: Fact::present(12 * GIB),
        free_memory_bytes: Fact::present(11 * GIB),
        compute_processes: Fact::present(0),
        ..Telemetry::default()
    };
    let toolkits = Toolkits {
        libcuda_for_linking: Some(text("/usr/lib/libcuda.so")),
        nvidia_smi_on_path: Some("/usr/bin/nvidia-smi".into()),
        ..Toolkits::default()
    };
    let machine = Machine {
        facts: Facts {
            platform: Platform {
                kernel_release: text("6.8.0-51-generic"),
                has_sudo: true,
                device_nodes: vec![node("/dev/nvidiactl"), node("/dev/nvidia-uvm"), node("/dev/nvidia0")],
                pci_gpus: Fact::present(vec![PciGpu {
                    address: "0000:01:00.0".into(),
                    device_id: "0x2786".into(),
                    driver: Some("nvidia".into()),
                }]),
                kernel_module: text("580.95.05"),
                ..Platform::default()
            },
            driver: Driver { version: text("580.95.05"), cuda_version: text("13.0"), ..Driver::default() },
            gpus: vec![gpu],
            loader: Some(Loader::default()),
            startup_files: Some(Vec::new()),
            packages: Some(Packages { installed: Fact::present(Vec::new()), ..Packages::default() }),
            toolkits: Some(toolkits),
            ..Facts::default()
        },
        readings: Readings {
            gpus: vec![telemetry],
            kernel: Some(Kernel { total_ram_bytes: Fact::present(16 * GIB), ..Kernel::default() }),
            now: "2026-12-25T12:00:00Z".parse().unwrap(),
            ..Readings::default()
        },
        ..Machine::default()
    };
    let libcuda = "/usr/lib/x86_64-linux-gnu/libcuda.so.580.95.05";
    machine
        .on_distro("ubuntu", "24.04")
        .with_variable("HOME", "/home/u")
        .loading(Library::Cuda, libcuda, cache(None))
        .working()
}

pub fn wsl() -> Machine {
    let mut machine =
        linux().loading(Library::Cuda, WSL_LIBCUDA, cache(None)).with_variable("WSL_DISTRO_NAME", "Ubuntu");
    let facts = &mut machine.facts;
    facts.platform.kind = Kind::Wsl2;
    facts.platform.kernel_release = text("6.6.87.2-microsoft-standard-WSL2");
    facts.platform.device_nodes = vec![node("/dev/dxg")];
    (facts.platform.pci_gpus, facts.platform.kernel_module) = (Fact::present(Vec::new()), Fact::Absent);
    facts.gpus[0].attributes.as_mut().unwrap().concurrent_managed_access = Fact::present(false);
    let files = ["libcuda.so", "libcuda.so.1", "libdxcore.so", "libnvidia-ml.so.1", "nvidia-smi"];
    facts.wsl = Some(Wsl {
        libraries: Fact::present(files.map(String::from).into()),
        libcuda_is_plain_file: true,
        ..Wsl::default()
    });
    let gpu = WindowsGpu {
        name: "NVIDIA GeForce RTX 4070".into(),
        driver_version: Some("581.57".into()),
        driver_model: Some("WDDM".into()),
    };
    facts.windows = Some(Windows {
        build: Fact::present(26100),
        nvidia_smi: Fact::present(Smi { gpus: vec![gpu], error: None }),
        has_nvcuda: Fact::present(true),
        driver_installed_at: "2026-10-20T09:00:00Z".parse().ok(),
        ..Windows::default()
    });
    facts.loader.as_mut().unwrap().wsl_folder_listed_at =
        Some(Place { file: "/etc/ld.so.conf.d/ld.wsl.conf".into(), line: 4 });
    machine.readings.wsl = Some(Session { started_at: "2026-12-25T08:00:00Z".parse().ok(), ..Session::default() });
    machine.with_step(not_found(StepId::LibraryUnversioned, "libcuda.so"))
}

pub fn native_windows() -> Machine {
    let mut machine = wsl().without_variable("HOME").without_variable("WSL_DISTRO_NAME");
    let facts = &mut machine.facts;
    facts.platform = Platform { kind: Kind::Windows, kernel_release: text("10.0.26100"), ..Platform::default() };
    (facts.wsl, facts.loader, facts.packages, machine.readings.wsl) = (None, None, None, None);
    machine.steps.retain(|step| step.id != StepId::LibraryUnversioned);
    machine
}

pub fn container_on_wsl() -> Machine {
    let mut machine = wsl().loading(Library::Cuda, "/usr/lib/x86_64-linux-gnu/libcuda.so.1", cache(None));
    (machine.facts.platform.container, machine.facts.windows, machine.facts.wsl) = (true, None, Some(Wsl::default()));
    machine
}

pub fn cache(listed_in: Option<&str>) -> Source {
    Source::Cache { listed_at: listed_in.map(|file| Place { file: file.into(), line: 1 }) }
}

pub fn library(folder: &str, name: &str, bytes: u64) -> LibraryFile {
    LibraryFile { name: name.into(), folder: folder.into(), bytes }
}

fn node(path: &str) -> DeviceNode {
    DeviceNode { path: path.into(), accessible: true }
}

fn not_found(id: StepId, name: &str) -> Step {
    let message = format!("{name}: cannot open shared object file: No such file or directory");
    Step::failed(id, None, Failure::new(Fault::NotFound, format!("dlopen(\"{name}\")"), message))
}

impl Machine {
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// Every step passes.
    pub fn working(mut self) -> Self {
        let whole = [StepId::Library, StepId::Init, StepId::LibraryUnversioned, StepId::Nvml].map(|id| (id, None));
        let steps = whole.into_iter().chain(StepId::PER_GPU.map(|id| (id, Some(0))));
        self.steps = steps.map(|(id, device)| Step::new(id, device, Status::Passed, "")).collect();
        self
    }

    /// Replaces a step. One that fails takes the essential steps above it away.
    pub fn with_step(mut self, step: Step) -> Self {
        let ends_the_climb = !step.passed() && step.id <= StepId::Kernel;
        self.steps.retain(|it| it.id != step.id && !(ends_the_climb && it.id > step.id && it.id.is_essential()));
        if ends_the_climb && step.id <= StepId::Init {
            self.facts.gpus.iter_mut().for_each(|gpu| (gpu.index, gpu.attributes) = (None, None));
        }
        self.steps.push(step);
        self
    }

    pub fn failing_with(self, id: StepId, failure: Failure) -> Self {
        let is_per_gpu = StepId::PER_GPU.contains(&id) || id > StepId::Nvml;
        self.with_step(Step::failed(id, is_per_gpu.then_some(0), failure))
    }

    pub fn failing(self, id: StepId, call: &str, code: i32) -> Self {
        self.failing_with(id, if id == StepId::Nvml { Failure::nvml(call, code) } else { Failure::cuda(call, code) })
    }

    pub fn failing_at_init(self, code: i32) -> Self {
        self.failing(StepId::Init, "cuInit", code)
    }

    pub fn without_libcuda(mut self) -> Self {
        self.loader().libcuda.clear();
        self.facts.driver = Driver::default();
        self.facts.gpus.clear();
        self.with_step(not_found(StepId::Library, "libcuda.so.1"))
            .with_step(not_found(StepId::Nvml, "libnvidia-ml.so.1"))
    }

    pub fn loading(mut self, library: Library, path: &str, source: Source) -> Self {
        let candidate = Candidate { mapped: true, ..Candidate::at(path.into(), path.into(), source) };
        *self.loader().candidates_mut(library) = vec![candidate];
        self
    }

    /// As `~/.bashrc:118` would have it.
    pub fn loading_from_library_path(self, library: Library, path: &str) -> Self {
        let entry = Path::new(path).parent().unwrap().to_str().unwrap();
        let source = Source::Variable { variable: "LD_LIBRARY_PATH".into(), entry: entry.into() };
        self.with_variable("LD_LIBRARY_PATH", &format!("{entry}:/opt/lib"))
            .set_in_bashrc("LD_LIBRARY_PATH", entry)
            .loading(library, path, source)
    }

    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.facts.environment.variables.insert(name.into(), value.into());
        self
    }

    pub fn without_variable(mut self, name: &str) -> Self {
        self.facts.environment.variables.remove(name);
        self
    }

    pub fn set_in_bashrc(mut self, name: &str, value: &str) -> Self {
        let (variable, text) = (name.to_owned(), format!("export {name}={value}"));
        let line =
            Assignment { variable, file: "/home/u/.bashrc".into(), line: 118, text, value: value.into(), alone: true };
        self.facts.startup_files.as_mut().unwrap().push(line);
        self
    }

    pub fn on_distro(mut self, id: &str, version: &str) -> Self {
        self.facts.platform.distro =
            Fact::present(Distro { id: id.into(), version: version.into(), name: format!("{id} {version}") });
        self
    }

    pub fn on_kernel(self, release: &str) -> Self {
        self.with(|it| it.facts.platform.kernel_release = text(release))
    }

    pub fn without_dxg(self) -> Self {
        self.with(|it| it.facts.platform.device_nodes.clear())
    }

    pub fn lending(mut self, files: &[&str]) -> Self {
        self.facts.wsl.as_mut().unwrap().libraries = Fact::present(files.iter().map(|file| file.to_string()).collect());
        self
    }

    pub fn with_wsl_conf(mut self, content: &str) -> Self {
        self.facts.wsl.as_mut().unwrap().wsl_conf =
            Fact::present(config::parse(File::Distro, config::WSL_CONF, content.as_bytes()));
        self
    }

    pub fn with_wslconfig(self, content: &str) -> Self {
        self.in_windows(|it| {
            it.wslconfig = Fact::present(config::parse(File::Machine, "/mnt/c/Users/u/.wslconfig", content.as_bytes()))
        })
    }

    pub fn in_windows(mut self, change: impl FnOnce(&mut Windows)) -> Self {
        change(self.facts.windows.as_mut().unwrap());
        self
    }

    pub fn with_smi_error(self, error: &str) -> Self {
        self.in_windows(|it| it.nvidia_smi = Fact::present(Smi { gpus: Vec::new(), error: Some(error.into()) }))
    }

    /// Each adapter is a name and Device Manager's problem code.
    pub fn with_adapters(self, adapters: &[(&str, Option<u32>)]) -> Self {
        let adapter = |&(name, problem): &(&str, _)| crate::facts::windows::Adapter {
            name: name.into(),
            is_nvidia: name.contains("NVIDIA"),
            problem,
        };
        self.in_windows(|it| it.adapters = Some(Fact::present(adapters.iter().map(adapter).collect())))
    }

    pub fn with_packages(mut self, packages: &[(&str, bool)]) -> Self {
        let package =
            |&(name, is_driver): &(&str, bool)| Package { name: name.into(), is_driver, ..Package::default() };
        self.facts.packages.as_mut().unwrap().installed = Fact::present(packages.iter().map(package).collect());
        self
    }

    pub fn with_tools(mut self, change: impl FnOnce(&mut Toolkits)) -> Self {
        change(self.facts.toolkits.as_mut().unwrap());
        self
    }

    pub fn with_toolkit(self, version: &str) -> Self {
        let root = format!("/usr/local/cuda-{version}");
        let toolkit =
            Toolkit { nvcc: Some(format!("{root}/bin/nvcc")), version: text(version), root, installed_by: "runfile" };
        self.with_tools(|tools| tools.installed.push(toolkit))
    }

    /// A toolkit that is first on PATH, with a gcc that suits it.
    pub fn with_compiler(self, version: &str, change: impl FnOnce(&mut Compiler)) -> Self {
        let host = HostCompiler {
            program: "/usr/bin/gcc".into(),
            gcc_version: Some("12.3".into()),
            compiles_cxx: true,
            is_unchecked: false,
        };
        let mut compiler = Compiler {
            nvcc: format!("/usr/local/cuda-{version}/bin/nvcc"),
            chosen_by: "first on PATH".into(),
            version: text(version),
            architectures: Fact::present(vec![50, 61, 75, 86, 89, 90]),
            newest_gcc_allowed: Fact::present(13),
            host: Fact::present(host),
            ..Compiler::default()
        };
        change(&mut compiler);
        self.with_toolkit(version)
            .with_tools(|tools| (tools.nvcc_on_path, tools.in_use) = (Some(compiler.nvcc.clone()), Some(compiler)))
    }

    /// Each package is a name, a version, and what it was built for or "".
    pub fn with_python(mut self, packages: &[(&str, &str, &str)]) -> Self {
        let builds = packages.iter().filter(|it| !it.2.is_empty()).map(|it| (it.0.into(), it.2.into())).collect();
        let packages = packages.iter().map(|it| (it.0.into(), it.1.into())).collect();
        let (interpreter, version) = ("/home/u/env/bin/python".into(), "3.12".into());
        self.facts.python = Some(Fact::present(Python {
            interpreter,
            version,
            packages,
            builds,
            has_headers: true,
            ..Python::default()
        }));
        self
    }

    pub fn in_python(mut self, change: impl FnOnce(&mut Python)) -> Self {
        let mut python = self.python().unwrap().clone();
        change(&mut python);
        self.facts.python = Some(Fact::present(python));
        self
    }

    pub fn with_capability(self, capability: &str) -> Self {
        self.with(|it| it.facts.gpus[0].compute_capability = text(capability))
    }

    pub fn with_modules(mut self, change: impl FnOnce(&mut KernelModules)) -> Self {
        change(self.facts.kernel_modules.get_or_insert_default());
        self
    }

    /// The libraries are installed, and no `nvidia` module is loaded.
    pub fn without_module(mut self) -> Self {
        self.facts.platform.kernel_module = Fact::Absent;
        self.facts.platform.pci_gpus =
            self.facts.platform.pci_gpus.map(|gpus| vec![PciGpu { driver: None, ..gpus[0].clone() }]);
        self.with_modules(|it| it.installed_for_this_kernel = Fact::present(true)).without_dxg().failing_at_init(100)
    }

    pub fn with_containers(mut self, change: impl FnOnce(&mut Containers)) -> Self {
        change(self.facts.containers.get_or_insert_default());
        self
    }

    pub fn in_container(self) -> Self {
        self.with(|it| it.facts.platform.container = true)
    }

    pub fn with_free_memory(self, mebibytes: u64) -> Self {
        self.with(|it| it.readings.gpus[0].free_memory_bytes = Fact::present(mebibytes * MIB))
    }

    pub fn logging(self, line: &str) -> Self {
        self.with(|it| it.readings.kernel.as_mut().unwrap().log = Fact::present(vec![line.into()]))
    }

    /// Adds a passed measure on GPU 0.
    pub fn measuring(mut self, name: &str, value: f64, change: impl FnOnce(&mut Benchmark)) -> Self {
        let unit = crate::gpu::bench::Measure::named(name).unwrap().unit.into();
        let mut benchmark = Benchmark {
            name: name.into(),
            status: Status::Passed,
            value: Some(value),
            unit,
            spread: Some(0.01),
            ..Benchmark::default()
        };
        change(&mut benchmark);
        self.benchmarks.push(benchmark);
        self
    }

    pub fn under_load(mut self, change: impl FnOnce(&mut Load)) -> Self {
        self.readings.load = vec![Load { samples: 50, ..Load::default() }];
        change(&mut self.readings.load[0]);
        self
    }

    pub fn loader(&mut self) -> &mut Loader {
        self.facts.loader.as_mut().unwrap()
    }
}
