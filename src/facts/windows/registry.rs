//! Registry values, through reg.exe. Its messages are translated; its listings are not.

use super::interop::Interop;
use crate::report::Fact;

pub const DEBUGGER_KEY: &str = r"HKLM\SOFTWARE\NVIDIA Corporation\GPUDebugger";
pub const GRAPHICS_KEY: &str = r"HKLM\SYSTEM\CurrentControlSet\Control\GraphicsDrivers";
pub const PCI_KEY: &str = r"HKLM\SYSTEM\CurrentControlSet\Enum\PCI";

/// Absent for any failure that reg.exe reports; the caller decides whether to believe that.
pub fn debugger_interface(interop: &Interop) -> Fact<u32> {
    let reply = interop.run("reg.exe", &["query", DEBUGGER_KEY, "/v", "EnableInterface"]);
    reply.and_then(|reply| dword(&reply.stdout, "EnableInterface").into())
}

/// The listing of a key that every Windows has.
pub fn graphics_settings(interop: &Interop) -> Fact<String> {
    interop.answer("reg.exe", &["query", GRAPHICS_KEY])
}

/// Windows keeps a key for every PCI device that it has met, also for one that is now switched off.
pub fn has_ever_seen_nvidia(interop: &Interop) -> Fact<bool> {
    interop.answer("reg.exe", &["query", PCI_KEY]).and_then(|listing| match listing.to_uppercase() {
        listing if listing.contains("VEN_") => Fact::present(listing.contains("VEN_10DE")),
        _ => Fact::unreadable("reg.exe listed no PCI devices"),
    })
}

pub fn dword(listing: &str, name: &str) -> Option<u32> {
    listing.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [found, "REG_DWORD", data] if found.eq_ignore_ascii_case(name) => {
            u32::from_str_radix(data.strip_prefix("0x")?, 16).ok()
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::dword;
    use crate::testing::damage::assert_sturdy;

    #[test]
    fn only_a_dword_of_that_very_name_is_read() {
        let listing = "\r\nHKEY_LOCAL_MACHINE\\X\r\n    TdrDdiDelay    REG_DWORD    0x5\r\n    \
                       tdrdelay    REG_DWORD    0x3c\r\n    TdrLevel    REG_SZ    0x1\r\n";
        assert_eq!((dword(listing, "TdrDelay"), dword(listing, "TdrLevel")), (Some(60), None));
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy("HKEY\n    TdrDelay    REG_DWORD    0x3c\n", |listing| dword(listing, "TdrDelay"));
    }
}
