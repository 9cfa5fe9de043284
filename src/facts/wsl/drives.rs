//! Where the Windows drives are mounted, which need not be `/mnt/c`.

use std::path::{Path, PathBuf};

use super::config::Config;
use crate::child::Environment;
use crate::facts::files;
use crate::report::{Fact, Lossy};

pub struct Drives {
    automount_root: PathBuf,
    /// Every mount point, and whether it is a Windows drive.
    mounts: Vec<(PathBuf, bool)>,
    /// The `System32` folder of the Windows that this WSL runs on.
    pub system32: Option<PathBuf>,
}

impl Drives {
    pub fn find(wsl_conf: &Fact<Config>, environment: &Environment) -> Self {
        let configured = wsl_conf.get().and_then(|config| config.setting("automount.root"));
        let automount_root = PathBuf::from(configured.map_or("/mnt", |root| &root.value));
        let mounts = mounts(&files::text("/proc/mounts").into_option().unwrap_or_default());
        // The configured root takes effect only at the next start, so the default may still hold.
        let usual = [automount_root.join("c"), PathBuf::from("/mnt/c")];
        let mounted = mounts.iter().filter(|(_, is_windows)| *is_windows).map(|(point, _)| point.clone());
        let own = if cfg!(windows) {
            environment.get("SYSTEMROOT").map(|root| Path::new(&root).join("System32"))
        } else {
            None
        };
        let system32 = own.or_else(|| {
            usual.into_iter().chain(mounted).map(|drive| drive.join("Windows/System32")).find(|it| it.is_dir())
        });
        Self { automount_root, mounts, system32 }
    }

    pub fn system_drive(&self) -> Option<&Path> {
        self.system32.as_deref()?.ancestors().nth(2)
    }

    pub fn holds(&self, path: &Path) -> bool {
        let mount = self.mounts.iter().filter(|(point, _)| path.starts_with(point));
        mount.max_by_key(|(point, _)| point.as_os_str().len()).is_some_and(|(_, is_windows)| *is_windows)
            || self.system_drive().is_some_and(|drive| path.starts_with(drive))
    }

    /// `C:\Users\x` as Linux sees it.
    pub fn linux_path(&self, windows_path: &str) -> Option<PathBuf> {
        let (letter, rest) = windows_path.trim().split_once(":\\")?;
        let root = self.system_drive().and_then(Path::parent).unwrap_or(&self.automount_root);
        Some(root.join(letter.to_lowercase()).join(rest.replace('\\', "/")))
    }
}

fn mounts(table: &str) -> Vec<(PathBuf, bool)> {
    let mount = |line: &str| {
        let [_, point, kind, options, ..] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        let is_windows =
            kind == "drvfs" || options.contains("aname=drvfs") || (kind == "virtiofs" && !point.contains("wsl"));
        Some((PathBuf::from(point.replace("\\040", " ")), is_windows))
    };
    table.lines().filter_map(mount).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::damage::assert_sturdy;

    #[test]
    fn only_drvfs_mounts_are_windows_drives() {
        let table = "/dev/sdc / ext4 rw 0 0\n\
                     drivers /usr/lib/wsl/drivers 9p ro,aname=drivers;fmask=222 0 0\n\
                     D:\\134 /win/d 9p rw,aname=drvfs;path=D:\\;uid=1000 0 0\n\
                     /dev/sdd /win/d/fast\\040disk ext4 rw 0 0\n";
        let drives = Drives { automount_root: "/win".into(), mounts: mounts(table), system32: None };
        let holds = |path| drives.holds(Path::new(path));
        assert!(holds("/win/d/models"));
        assert!(!holds("/win/d/fast disk/models") && !holds("/usr/lib/wsl/drivers/nv") && !holds("/home/u"));
        assert_eq!(drives.linux_path("D:\\Users\\A B\r\n"), Some("/win/d/Users/A B".into()));
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy("C:\\134 /mnt/my\\040c 9p rw,aname=drvfs;path=C: 0 0\n", super::mounts);
    }
}
