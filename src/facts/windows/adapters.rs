//! The display adapters in Device Manager. This takes PowerShell, which is slow to start.

use serde::{Deserialize, Serialize};

use super::Smi;
use super::interop::Interop;
use crate::report::{Fact, secrets};

const QUERY: &str = "Get-CimInstance Win32_VideoController | ForEach-Object { $_.Name + '|' + $_.ConfigManagerErrorCode + '|' + $_.PNPDeviceID }";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Adapter {
    pub name: String,
    pub is_nvidia: bool,
    /// Device Manager's problem code, such as 22 for disabled and 43 for stopped.
    pub problem: Option<u32>,
}

/// PowerShell is waited for only if Windows has answered for nvidia-smi, so that a hung interop delays no probe.
pub fn ask(interop: &Interop, smi: &Fact<Smi>) -> Fact<Vec<Adapter>> {
    let interop = if matches!(smi, Fact::Unreadable { .. }) { interop } else { &interop.patient() };
    interop.answer("powershell.exe", &["-NoProfile", "-NonInteractive", "-Command", QUERY]).and_then(|text| {
        let adapters: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).map(adapter).collect();
        if adapters.is_empty() {
            Fact::unreadable("PowerShell listed no display adapter")
        } else {
            Fact::present(adapters)
        }
    })
}

/// A card without its driver has a generic name, so the vendor's PCI id counts too.
fn adapter(line: &str) -> Adapter {
    let mut fields = line.split('|');
    Adapter {
        name: secrets::quote(fields.next().unwrap_or_default()),
        is_nvidia: ["VEN_10DE", "NVIDIA"].iter().any(|mark| line.to_uppercase().contains(mark)),
        problem: fields.next().and_then(|code| code.trim().parse().ok()).filter(|&code| code != 0),
    }
}

#[cfg(test)]
mod tests {
    use super::adapter;
    use crate::testing::damage::assert_sturdy;

    #[test]
    fn a_card_without_its_driver_is_known_by_its_vendor() {
        let found = adapter(r"Microsoft Basic Display Adapter|31|PCI\VEN_10DE&DEV_2786");
        assert_eq!((found.is_nvidia, found.problem), (true, Some(31)));
        assert!(!adapter(r"Intel(R) UHD Graphics|0|PCI\VEN_8086&DEV_A788").is_nvidia);
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy("NVIDIA T400|43|PCI\\VEN_10DE&DEV_1FB2\n", super::adapter);
    }
}
