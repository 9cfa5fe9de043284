//! NVIDIA's kernel modules on native Linux.

use serde::{Deserialize, Serialize};

use super::platform::Kind;
use super::{Context, files};
use crate::report::Fact;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KernelModules {
    /// Whether the running kernel has an `nvidia` module to load.
    pub installed_for_this_kernel: Fact<bool>,
    pub has_kernel_headers: bool,
    pub secure_boot: Fact<bool>,
    pub hmm_disabled: Fact<bool>,
    pub profiling_needs_root: Fact<bool>,
    pub has_nvswitch: bool,
}

pub(super) fn collect(context: &Context) -> Fact<KernelModules> {
    if context.platform.kind != Kind::Linux {
        return Fact::Absent;
    }
    let modules = format!("/lib/modules/{}", context.platform.release());
    let is_nvidia = |line: &str| {
        ["/nvidia.ko", "/nvidia-current.ko", "/nvidia-current-open.ko"].iter().any(|name| line.contains(name))
    };
    let secure_boot = files::matching("/sys/firmware/efi/efivars", "SecureBoot-*").into_iter().next();
    Fact::present(KernelModules {
        installed_for_this_kernel: files::text(format!("{modules}/modules.dep"))
            .map(|index| index.lines().any(is_nvidia)),
        has_kernel_headers: !files::matching(&modules, "build/Makefile").is_empty(),
        secure_boot: secure_boot
            .map_or(Fact::Absent, |file| Fact::from(files::bytes(file)).map(|bytes| bytes.last() == Some(&1))),
        hmm_disabled: files::line("/sys/module/nvidia_uvm/parameters/uvm_disable_hmm").map(|value| value != "N"),
        profiling_needs_root: files::text("/proc/driver/nvidia/params")
            .map(|text| text.contains("RmProfilingAdminOnly: 1")),
        has_nvswitch: !files::matching("/proc/driver/nvidia-nvswitch", "devices/*").is_empty(),
    })
}
