//! A healthy machine of each kind, and the parts that they are made of.

use super::files::first_line_of;
use crate::check::Machine;
use crate::facts::containers::Containers;
use crate::facts::kernel::Kernel;
use crate::facts::kernel_modules::KernelModules;
use crate::facts::libraries::LibraryFolder;
use crate::facts::loader::{Loader, Source};
use crate::facts::packages::Packages;
use crate::facts::platform::{DeviceNode, Kind, PciGpu, Platform};
use crate::facts::toolkits::Toolkits;
use crate::facts::windows::{Smi, Windows, WindowsGpu};
use crate::facts::wsl::{Session, Wsl};
use crate::facts::{Facts, Readings};
use crate::gpu::{Attributes, Board, Driver, Gpu, Library, Telemetry};
use crate::report::units::GIB;
use crate::report::{Fact, Failure, Fault, Step, StepId};

pub const WSL_LIBCUDA: &str = "/usr/lib/wsl/lib/libcuda.so.1";

pub fn text<'a, T: From<&'a str>>(value: &'a str) -> Fact<T> {
    Fact::present(value.into())
}

pub fn linux() -> Machine {
    let uuid: Fact<String> = text("GPU-1");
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
        library_folders: Fact::present(Vec::new()),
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
            loader: Fact::present(Loader { cached_libraries: Fact::present(Vec::new()), ..Loader::default() }),
            kernel_modules: Fact::present(KernelModules {
                installed_for_this_kernel: Fact::present(true),
                ..KernelModules::default()
            }),
            containers: Fact::present(Containers::default()),
            startup_files: Fact::present(Vec::new()),
            packages: Fact::present(Packages { installed: Fact::present(Vec::new()), ..Packages::default() }),
            toolkits: Fact::present(toolkits),
            ..Facts::default()
        },
        readings: Readings {
            gpus: vec![telemetry],
            kernel: Fact::present(Kernel { total_ram_bytes: Fact::present(16 * GIB), ..Kernel::default() }),
            ..Readings::default()
        },
        seen_at: "2026-12-25T12:00:00Z".parse().unwrap(),
        ..Machine::default()
    };
    let libcuda = "/usr/lib/x86_64-linux-gnu/libcuda.so.580.95.05";
    machine
        .on_distro("ubuntu", "24.04")
        .with_variable("HOME", "/home/u")
        .loading(Library::Cuda, libcuda, cache())
        .passing_every_step()
}

pub fn wsl() -> Machine {
    let mut machine = linux().loading(Library::Cuda, WSL_LIBCUDA, cache()).with_variable("WSL_DISTRO_NAME", "Ubuntu");
    let facts = &mut machine.facts;
    facts.platform.kind = Kind::Wsl2;
    facts.platform.kernel_release = text("6.6.87.2-microsoft-standard-WSL2");
    facts.platform.device_nodes = vec![node("/dev/dxg")];
    (facts.platform.pci_gpus, facts.platform.kernel_module) = (Fact::present(Vec::new()), Fact::Absent);
    facts.gpus[0].attributes.as_mut().unwrap().concurrent_managed_access = Fact::present(false);
    let files = ["libcuda.so", "libcuda.so.1", "libdxcore.so", "libnvidia-ml.so.1", "nvidia-smi"];
    facts.wsl = Fact::present(Wsl {
        libraries: Fact::present(files.map(String::from).into()),
        libcuda_is_plain_file: true,
        libcuda_is_empty: false,
        ..Wsl::default()
    });
    let gpu = WindowsGpu {
        name: "NVIDIA GeForce RTX 4070".into(),
        driver_version: Some("581.57".into()),
        driver_model: Some("WDDM".into()),
    };
    facts.windows = Fact::present(Windows {
        build: Fact::present(26100),
        nvidia_smi: Fact::present(Smi { gpus: vec![gpu], error: None }),
        has_nvcuda: Fact::present(true),
        driver_installed_at: "2026-10-20T09:00:00Z".parse().ok(),
        ..Windows::default()
    });
    facts.kernel_modules = Fact::Absent;
    facts.loader.inner().wsl_folder_listed_at =
        Some(first_line_of("/etc/ld.so.conf.d/ld.wsl.conf", "/usr/lib/wsl/lib"));
    machine.readings.wsl =
        Fact::present(Session { started_at: "2026-12-25T08:00:00Z".parse().ok(), ..Session::default() });
    machine.with_step(not_found(StepId::LibraryUnversioned, "libcuda.so"))
}

pub fn native_windows() -> Machine {
    let mut machine = wsl().without_variable("HOME").without_variable("WSL_DISTRO_NAME");
    let facts = &mut machine.facts;
    facts.platform = Platform { kind: Kind::Windows, kernel_release: text("10.0.26100"), ..Platform::default() };
    (facts.wsl, facts.loader, facts.packages, machine.readings.wsl) =
        (Fact::Absent, Fact::Absent, Fact::Absent, Fact::Absent);
    machine.steps.retain(|step| step.id != StepId::LibraryUnversioned);
    machine
}

pub fn container_on_wsl() -> Machine {
    let mut machine = wsl().loading(Library::Cuda, "/usr/lib/x86_64-linux-gnu/libcuda.so.1", cache());
    (machine.facts.platform.container, machine.facts.windows, machine.facts.wsl) =
        (true, Fact::Absent, Fact::present(Wsl::default()));
    machine
}

pub fn cache() -> Source {
    Source::Cache { listed_at: None }
}

pub fn library_folder(path: &str, files: &[(&str, u64)]) -> LibraryFolder {
    LibraryFolder { path: path.into(), files: files.iter().map(|&(name, bytes)| (name.into(), bytes)).collect() }
}

pub(super) fn node(path: &str) -> DeviceNode {
    DeviceNode { path: path.into(), accessible: true }
}

pub(super) fn not_found(id: StepId, name: &str) -> Step {
    let message = format!("{name}: cannot open shared object file: No such file or directory");
    Step::failed(id, None, Failure::new(Fault::NotFound, format!("dlopen(\"{name}\")"), message))
}
