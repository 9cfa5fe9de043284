//! On Windows: the Visual Studio compilers that nvcc could call, and the range that it accepts.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::BuildTools;
use crate::child;
use crate::facts::{Context, files};
use crate::report::{Fact, Lossy};

static GUARD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^#\s*if\s+_MSC_VER\s*<\s*([0-9]+)\s*\|\|\s*_MSC_VER\s*(>=?)\s*([0-9]+)")
        .expect("the pattern is valid")
});
/// The words around it are translated.
static BANNER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u:\b)19\.([0-9]{1,2})\.[0-9]{4,}").expect("the pattern is valid"));

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Msvc {
    /// The lowest and the highest `_MSC_VER`, from the toolkit's own `crt/host_config.h`.
    pub allowed: Fact<[u64; 2]>,
    pub on_path: Option<Toolset>,
    /// A developer prompt puts one of these on PATH.
    pub installed: Vec<Toolset>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Toolset {
    pub path: String,
    pub msc_ver: u64,
}

impl Msvc {
    /// The folder of the newest 64-bit cl.exe that nvcc accepts or, if it accepts none, of the newest.
    pub fn best_compiler_folder(&self) -> Option<PathBuf> {
        let [lowest, highest] = self.allowed.value().unwrap_or([0, u64::MAX]);
        let best = self.installed.iter().max_by_key(|it| ((lowest..=highest).contains(&it.msc_ver), it.msc_ver))?;
        Some(Path::new(&best.path).join(r"bin\Hostx64\x64"))
    }
}

pub(super) fn collect(context: &Context, tools: &BuildTools, host_config: Fact<String>) -> Msvc {
    let asked = |cl: &Path| {
        let banner = child::output(&mut child::command(cl, &context.target.environment), context.deadline).ok()?.text();
        Some(Toolset { path: files::show(cl), msc_ver: 1900 + BANNER.captures(&banner)?[1].parse::<u64>().ok()? })
    };
    Msvc {
        allowed: host_config.and_then(|text| allowed(&text).into()),
        on_path: tools.cl_on_path.as_ref().and_then(|cl| asked(Path::new(cl))),
        installed: tools.visual_studios.items().iter().flat_map(|install| install.toolsets.clone()).collect(),
    }
}

fn allowed(host_config: &str) -> Option<[u64; 2]> {
    let guard = GUARD.captures(host_config)?;
    Some([guard[1].parse().ok()?, guard[3].parse::<u64>().ok()?.checked_sub(u64::from(&guard[2] == ">="))?])
}

#[cfg(test)]
mod tests {
    use super::allowed;
    use crate::testing::damage::assert_sturdy;

    #[test]
    fn both_forms_of_the_guard_give_the_last_version_that_passes() {
        assert_eq!(allowed("#if _MSC_VER < 1910 || _MSC_VER >= 1940\r\n"), Some([1910, 1939]));
        assert_eq!(allowed("#if _MSC_VER < 1600 || _MSC_VER > 1911\r\n"), Some([1600, 1911]));
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy("#if _MSC_VER < 1910 || _MSC_VER >= 1940\n", allowed);
    }
}
