//! `cudoctor.exe` under wine, with the fake `nvcuda.dll`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

use super::User;

/// The tests share one registry and one drive C, so they take turns.
static TURN: Mutex<()> = Mutex::new(());

pub struct Windows {
    pub user: User,
    /// It reads its input until that is dropped. Without it, wine would boot again for each call.
    _keeper: Child,
    _turn: MutexGuard<'static, ()>,
}

impl Windows {
    /// PATH has the user's `bin`, with the driver in it.
    pub fn with_driver(settings: &str) -> Self {
        let exe = std::env::var_os("CUDOCTOR_EXE").expect("CUDOCTOR_EXE names cudoctor.exe");
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        assert!(Command::new("bash").arg("tests/fake/build_windows.sh").arg(built()).status().unwrap().success());
        let mut user = User::with_driver(settings);
        user.program = vec!["wine".into(), fs::canonicalize(exe).unwrap()];
        let paths = [("WINEPATH", "bin"), ("CUDOCTOR_DATA_DIR", "data"), ("FAKE_DRIVER", "driver")];
        let user = paths.into_iter().fold(user, |user, (name, file)| {
            let path = format!("Z:{}", user.path(file).display()).replace('/', "\\");
            user.with(name, &path)
        });
        let user = variables().iter().fold(user, |user, (name, value)| user.with(name, value));
        assert!(wine().args(["cmd", "/c", "exit"]).status().unwrap().success());
        let _keeper = wine().arg("cmd").stdin(Stdio::piped()).spawn().unwrap();
        let windows = Self { user, _keeper, _turn };
        windows.install("driver/nvcuda.dll", "bin/nvcuda.dll");
        windows.install("driver/nvml.dll", "bin/nvml.dll");
        windows
    }

    pub fn with(self, name: &str, value: &str) -> Self {
        Self { user: self.user.with(name, value), ..self }
    }

    /// Copies what `tests/fake/build_windows.sh` made.
    pub fn install(&self, file: &str, to: &str) {
        self.user.write(to, fs::read(built().join(file)).unwrap());
    }

    pub fn program(&self, path: &str, prints: &str) {
        self.install("program.exe", &format!("{path}.exe"));
        self.user.write(&format!("{path}.txt"), prints);
    }

    /// The tests share that drive, so the program goes when the result is dropped.
    pub fn program_on_drive_c(&self, path: &str, prints: &str) -> TempPath {
        let path = built().join("prefix/drive_c").join(path);
        self.program(path.to_str().unwrap(), prints);
        TempPath::try_from_path(path.with_extension("exe")).unwrap()
    }

    pub fn reg(&self, arguments: &[&str]) {
        wine().arg("reg").args(arguments).arg("/f").status().unwrap();
    }
}

fn variables() -> [(&'static str, String); 3] {
    let prefix = built().join("prefix").display().to_string();
    [("WINEPREFIX", prefix), ("WINEDEBUG", "-all".into()), ("LANG", "C.UTF-8".into())]
}

fn wine() -> Command {
    let mut wine = Command::new("wine");
    wine.envs(variables()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    wine
}

fn built() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("windows")
}
