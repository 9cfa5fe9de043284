//! Windows, as WSL sees it through interop. All programs run at once under one deadline.

mod adapters;
mod interop;
#[cfg(windows)]
pub mod native;
mod registry;
mod smi;

use std::path::PathBuf;
use std::thread;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use adapters::Adapter;
pub use interop::find_program;
pub use registry::{DEBUGGER_KEY, GRAPHICS_KEY};
pub use smi::{Smi, WindowsGpu};

use super::wsl::config::{self, Config};
use super::{Context, files};
use crate::report::{Fact, Lossy, Unknown, Version};
use interop::Interop;

/// Where Windows saves the machine's variables, and the user's.
pub const VARIABLE_KEYS: [&str; 2] =
    [r"HKLM\SYSTEM\CurrentControlSet\Control\Session Manager\Environment", r"HKCU\Environment"];

const NOT_A_PERSON: [&str; 5] = ["All Users", "Default", "Default User", "Public", "WsiAccount"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Windows {
    pub build: Fact<u64>,
    pub wsl_version: Fact<Version>,
    pub wslconfig: Fact<Config>,
    pub nvidia_smi: Fact<Smi>,
    /// Whether `System32` has `nvcuda.dll`, which every NVIDIA driver puts there.
    pub has_nvcuda: Fact<bool>,
    pub driver_installed_at: Option<Timestamp>,
    /// Whether Windows' copy of WSL's libcuda differs from the one that this distro sees.
    pub libcuda_is_outdated: bool,
    /// These two are asked only when nvidia-smi lists no GPU.
    pub adapters: Option<Fact<Vec<Adapter>>>,
    pub has_ever_seen_nvidia: Option<Fact<bool>>,
    pub debugger_interface: Fact<u32>,
    pub tdr_delay_seconds: Fact<u32>,
    pub tdr_level: Fact<u32>,
    /// The Visual C++ Redistributable for x64. It is read only on Windows itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpp_runtime: Option<Fact<Version>>,
}

impl Windows {
    /// What nvidia-smi lists there: none where Windows has no such program.
    pub fn gpus(&self) -> Result<&[WindowsGpu], Unknown> {
        Ok(self.nvidia_smi.read("what nvidia-smi says on Windows")?.map_or(&[], |smi| &smi.gpus))
    }

    pub fn smi_error(&self) -> Result<Option<&str>, Unknown> {
        Ok(self.nvidia_smi.read("what nvidia-smi says on Windows")?.and_then(|smi| smi.error.as_deref()))
    }

    /// The display adapters that are present.
    pub fn known_adapters(&self) -> Result<&[Adapter], Unknown> {
        Ok(self.adapters.as_ref().unwrap_or(&Fact::Absent).need("Windows' display adapters")?)
    }

    pub fn nvidia_adapter(&self) -> Result<Option<&Adapter>, Unknown> {
        Ok(self.known_adapters()?.iter().find(|adapter| adapter.is_nvidia))
    }

    pub fn has_seen_nvidia(&self) -> Result<bool, Unknown> {
        self.has_ever_seen_nvidia.as_ref().unwrap_or(&Fact::Absent).need("Windows' list of PCI devices").copied()
    }
}

pub(super) fn collect(context: &Context) -> Fact<Windows> {
    if !context.platform.is_wsl() || context.platform.container {
        return Fact::Absent;
    }
    let interop = &Interop::new(context);
    let system32 = interop.drives.system32.as_ref().ok_or("no Windows drive is mounted");
    let size = |path: PathBuf| path.metadata().ok().map(|file| file.len());
    let their_libcuda = system32.ok().and_then(|folder| size(folder.join("lxss/lib/libcuda.so.1")));
    let our_libcuda = size(PathBuf::from(super::wsl::LIB).join("libcuda.so.1"));

    thread::scope(|scope| {
        let build = scope.spawn(|| build(interop));
        let versions = scope.spawn(|| wsl_versions(interop));
        let wslconfig = scope.spawn(|| wslconfig(interop));
        let debugger = scope.spawn(|| registry::debugger_interface(interop));
        let graphics = scope.spawn(|| registry::graphics_settings(interop));

        let nvidia_smi = smi::ask(interop);
        let lists_no_gpu = nvidia_smi.get().is_none_or(|smi| smi.gpus.is_empty());
        let ever_seen = lists_no_gpu.then(|| scope.spawn(|| registry::has_ever_seen_nvidia(interop)));
        let adapters = lists_no_gpu.then(|| adapters::ask(interop, &nvidia_smi));

        let (versions, graphics) = (joined(versions), joined(graphics));
        let setting = |name| graphics.clone().and_then(|listing| registry::dword(&listing, name).into());
        Fact::present(Windows {
            build: match (joined(build), versions.get().and_then(|lines| build_in(lines.last()?))) {
                (Fact::Unreadable { .. }, Some(build)) => Fact::present(build),
                (build, _) => build,
            },
            wsl_version: versions.and_then(|lines| lines.into_iter().next().map(Version::from).into()),
            wslconfig: joined(wslconfig),
            nvidia_smi,
            has_nvcuda: system32
                .map_or_else(Fact::unreadable, |folder| Fact::present(folder.join("nvcuda.dll").exists())),
            driver_installed_at: super::wsl::driver_store().last().and_then(|folder| folder.installed_at),
            libcuda_is_outdated: their_libcuda.zip(our_libcuda).is_some_and(|(theirs, ours)| theirs != ours),
            adapters,
            has_ever_seen_nvidia: ever_seen.map(joined),
            // reg.exe has one exit status for "no such key" and for everything else, so a key
            // counts as absent only when one that must exist could be read.
            debugger_interface: match joined(debugger) {
                Fact::Absent => graphics.clone().and_then(|_| Fact::Absent),
                found => found,
            },
            tdr_delay_seconds: setting("TdrDelay"),
            tdr_level: setting("TdrLevel"),
            cpp_runtime: None,
        })
    })
}

/// A panic goes on to the collector's own thread, which names it.
fn joined<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn build(interop: &Interop) -> Fact<u64> {
    interop
        .answer("cmd.exe", &["/c", "ver"])
        .and_then(|text| build_in(&text).map_or_else(|| Fact::unreadable("cmd.exe printed no version"), Fact::present))
}

/// Windows 11 also calls itself 10.0.
fn build_in(text: &str) -> Option<u64> {
    Version::new(text.split_once("10.0.")?.1).numbers().first().copied()
}

/// WSL's version first and Windows' last. The labels are translated; the order is not.
fn wsl_versions(interop: &Interop) -> Fact<Vec<String>> {
    interop.answer("wsl.exe", &["--version"]).and_then(|text| versions_in(&text))
}

fn versions_in(text: &str) -> Fact<Vec<String>> {
    let value = |line: &str| Some(line.rsplit_once([':', '：'])?.1.trim().to_owned());
    let versions: Vec<_> = text.lines().filter_map(value).collect();
    match versions.first().map(|first| Version::new(first).numbers().len()) {
        Some(3..) => Fact::present(versions),
        _ => Fact::unreadable("wsl.exe printed no version; the one built into older Windows has none"),
    }
}

fn wslconfig(interop: &Interop) -> Fact<Config> {
    // With /u it writes UTF-16, and without it a code page that has few letters.
    let named = interop.answer("cmd.exe", &["/u", "/c", "echo", "%USERPROFILE%"]);
    let named = named.get().and_then(|text| interop.drives.linux_path(text.lines().last()?));
    match named.filter(|folder| folder.is_dir()).or_else(|| only_profile(interop)) {
        Some(profile) => config::read(config::File::Machine, &profile.join(".wslconfig")),
        None => Fact::unreadable("the Windows user's folder could not be found"),
    }
}

/// Works with interop off.
fn only_profile(interop: &Interop) -> Option<PathBuf> {
    let users = interop.drives.system_drive()?.join("Users");
    let people = files::names(&users).into_option()?.into_iter().filter(|name| !NOT_A_PERSON.contains(&name.as_str()));
    let mut readable = people.map(|name| users.join(name)).filter(|folder| folder.read_dir().is_ok());
    match (readable.next(), readable.next()) {
        (only, None) => only,
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::damage::assert_sturdy;

    #[test]
    fn translated_version_lines_are_read_by_position() {
        for text in [
            "WSL 版本： 2.6.1.0\r\nWindows版本： 10.0.22631.4\r\n",
            "Version WSL : 2.6.1.0\nVersion de Windows : 10.0.22631.4\n",
        ] {
            let versions = versions_in(text).into_option().unwrap();
            assert_eq!((versions[0].as_str(), build_in(&versions[1])), ("2.6.1.0", Some(22631)));
        }
    }

    #[test]
    fn a_usage_text_is_no_version() {
        assert!(matches!(versions_in("Usage: wsl.exe [Argument]\r\n"), Fact::Unreadable { .. }));
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy("WSL 版本： 2.6.1.0\nWindows: 10.0.22631.4\n", |text| (versions_in(text), build_in(text)));
    }
}
