//! Windows, when cudoctor runs on it. The registry is read directly.

use std::io;

use winsafe::guard::RegCloseKeyGuard;
use winsafe::{HKEY, RegistryValue, co};

use super::interop::Interop;
use super::registry::{DEBUGGER_KEY, GRAPHICS_KEY, PCI_KEY};
use super::{VARIABLE_KEYS, Windows, adapters, smi};
use crate::facts::kernel::Kernel;
use crate::facts::platform::{Distro, Kind, Platform};
use crate::facts::startup_files::{Assignment, Syntax, TracedStart};
use crate::facts::{Context, files};
use crate::report::{Fact, Lossy, secrets, variables};

const VERSION_KEY: &str = r"HKLM\SOFTWARE\Microsoft\Windows NT\CurrentVersion";
const RUNTIME_KEY: &str = r"HKLM\SOFTWARE\Microsoft\VisualStudio\14.0\VC\Runtimes\x64";
/// It has one value for each battery that is present.
const BATTERIES_KEY: &str = r"HKLM\SYSTEM\CurrentControlSet\Services\CmBatt\Enum";
/// The registry calls Windows 11 "Windows 10" too.
const FIRST_BUILD_OF_11: u64 = 22000;

pub struct SavedVariable {
    pub name: String,
    pub value: String,
    pub is_users: bool,
}

pub fn platform() -> Platform {
    let name = |build| if build >= FIRST_BUILD_OF_11 { "11" } else { "10" };
    Platform {
        kind: Kind::Windows,
        kernel_release: build().map(|build| format!("10.0.{build}")),
        distro: build().map(name).map(|version| Distro {
            id: "windows".into(),
            version: version.into(),
            name: format!("Windows {version}"),
        }),
        has_battery: dword(BATTERIES_KEY, "Count").value() > Some(0),
        ..Platform::default()
    }
}

pub(in crate::facts) fn memory(_: &Context) -> Fact<Kernel> {
    let Ok(memory) = winsafe::GlobalMemoryStatusEx() else { return Fact::unreadable("Windows did not say") };
    let [total_ram_bytes, free_ram_bytes] = [memory.ullTotalPhys, memory.ullAvailPhys].map(Fact::present);
    Fact::present(Kernel {
        total_ram_bytes,
        free_ram_bytes,
        commit_limit_bytes: Some(memory.ullTotalPageFile),
        ..Kernel::default()
    })
}

pub(in crate::facts) fn driver(context: &Context) -> Fact<Windows> {
    let interop = &Interop::new(context);
    let nvidia_smi = smi::ask(interop);
    let lists_no_gpu = nvidia_smi.get().is_none_or(|smi| smi.gpus.is_empty());
    let nvcuda = interop.drives.system32.as_ref().map(|folder| folder.join("nvcuda.dll"));
    Fact::present(Windows {
        build: build(),
        adapters: lists_no_gpu.then(|| adapters::ask(interop, &nvidia_smi)),
        nvidia_smi,
        driver_installed_at: nvcuda.as_ref().and_then(files::modified),
        has_nvcuda: nvcuda
            .map_or_else(|| Fact::unreadable("SystemRoot is not set"), |file| Fact::present(file.exists())),
        has_ever_seen_nvidia: lists_no_gpu.then(has_ever_seen_nvidia),
        debugger_interface: dword(DEBUGGER_KEY, "EnableInterface"),
        tdr_delay_seconds: dword(GRAPHICS_KEY, "TdrDelay"),
        tdr_level: dword(GRAPHICS_KEY, "TdrLevel"),
        cpp_runtime: Some(text(RUNTIME_KEY, "Version").map(|version| version.trim_start_matches('v').into())),
        ..Windows::default()
    })
}

/// The saved variables that bear on CUDA, with their keys in place of start-up files.
pub(in crate::facts) fn assignments(_: &Context, _: &[TracedStart]) -> Fact<Vec<Assignment>> {
    let assignment = |SavedVariable { name, value, is_users }| {
        let value = secrets::mask_value(&name, &value);
        let file = VARIABLE_KEYS[usize::from(is_users)].to_owned();
        Assignment {
            text: secrets::quote(&format!("{name}={value}")),
            variable: name,
            file,
            value,
            alone: true,
            syntax: Syntax::Registry,
            ..Assignment::default()
        }
    };
    // PATH is compared entry by entry among the variables.
    let is_kept = |it: &SavedVariable| variables::bears_on_cuda(&it.name) && it.name != "PATH";
    Fact::from(saved_variables()).map(|saved| saved.into_iter().filter(is_kept).map(assignment).collect())
}

pub fn saved_variables() -> io::Result<Vec<SavedVariable>> {
    let mut saved = Vec::new();
    for (path, is_users) in VARIABLE_KEYS.into_iter().zip([false, true]) {
        for (name, _) in open(path)?.RegEnumValue().map_err(to_io)?.flatten() {
            if let Ok(RegistryValue::Sz(value) | RegistryValue::ExpandSz(value)) = value(path, &name) {
                saved.push(SavedVariable { name: name.to_ascii_uppercase(), value, is_users });
            }
        }
    }
    Ok(saved)
}

fn build() -> Fact<u64> {
    text(VERSION_KEY, "CurrentBuildNumber").and_then(|number| number.parse().ok().into())
}

fn text(path: &str, name: &str) -> Fact<String> {
    Fact::from(value(path, name)).and_then(|found| match found {
        RegistryValue::Sz(text) => Fact::present(text),
        _ => Fact::Absent,
    })
}

/// Windows keeps a key for every PCI device that it has met, also for one that is now switched off.
fn has_ever_seen_nvidia() -> Fact<bool> {
    let devices = open(PCI_KEY).and_then(|key| Ok(key.RegEnumKeyEx().map_err(to_io)?.flatten().collect::<Vec<_>>()));
    match devices {
        Ok(devices) if !devices.is_empty() => {
            Fact::present(devices.iter().any(|it| it.to_uppercase().contains("VEN_10DE")))
        }
        _ => Fact::unreadable("the registry lists no PCI devices"),
    }
}

fn dword(path: &str, name: &str) -> Fact<u32> {
    Fact::from(value(path, name)).and_then(|found| match found {
        RegistryValue::Dword(number) => Fact::present(number),
        _ => Fact::Absent,
    })
}

fn value(path: &str, name: &str) -> io::Result<RegistryValue> {
    open(path)?.RegGetValue(None, Some(name), co::RRF::RT_ANY | co::RRF::NOEXPAND).map_err(to_io)
}

fn open(path: &str) -> io::Result<RegCloseKeyGuard> {
    let (hive, path) = path.split_once('\\').unwrap_or_default();
    let hive = if hive == "HKCU" { HKEY::CURRENT_USER } else { HKEY::LOCAL_MACHINE };
    hive.RegOpenKeyEx(Some(path), co::REG_OPTION::default(), co::KEY::READ).map_err(to_io)
}

fn to_io(error: co::ERROR) -> io::Error {
    io::Error::from_raw_os_error(error.raw().cast_signed())
}
