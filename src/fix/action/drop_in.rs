//! A file that amends a systemd unit.

use super::change::Change;
use crate::target::Unit;

#[derive(Clone, Debug, PartialEq)]
pub struct DropIn {
    pub unit: Unit,
    pub change: Change,
}

impl DropIn {
    /// Drop-ins count in the order of their names, and this one must come after override.conf.
    pub fn file(&self) -> String {
        format!("{}/zz-cudoctor-{}.conf", self.unit.drop_ins, self.change.variable().unwrap_or("limit"))
    }

    /// The one line under `[Service]`.
    pub fn setting(&self) -> String {
        match &self.change {
            Change::Set { name, value } | Change::Prepend { name, folder: value } => {
                let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%").replace('\n', r"\n");
                format!("Environment=\"{name}={value}\"")
            }
            Change::Unset { name } => format!("UnsetEnvironment={name}"),
            Change::LimitAddressSpace(bytes) => {
                format!("LimitAS={}", bytes.map_or("infinity".to_owned(), |it| it.to_string()))
            }
        }
    }

    /// The command that has systemd read it.
    pub fn reload(&self) -> &'static [&'static str] {
        if self.unit.is_users { &["systemctl", "--user", "daemon-reload"] } else { &["systemctl", "daemon-reload"] }
    }
}
