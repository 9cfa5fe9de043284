//! What the package managers do, as far as the facts show it.

use super::Model;
use crate::facts::python::OnnxBuild;
use crate::fix::action::{Installation, PackageChange, PythonChange};
use crate::report::Version;
use crate::testing::Fact;

impl Model {
    pub(super) fn change_packages(&mut self, change: PackageChange, names: &[String]) {
        if change == PackageChange::Remove {
            self.machine.facts.packages.inner().installed.inner().retain(|package| !names.contains(&package.name));
            self.drop_libraries(|candidate| candidate.package.as_ref().is_some_and(|owner| names.contains(owner)));
            return;
        }
        let facts = &mut self.machine.facts;
        for name in names {
            if let Some(major) = name.strip_prefix("g++-") {
                let compiler = facts.toolkits.inner().in_use.as_mut().unwrap();
                compiler.other_gccs.push(major.parse().unwrap());
                let host = compiler.host.inner();
                host.compiles_cxx |=
                    host.gcc_version.as_ref().is_some_and(|version| version.major().to_string() == major);
            } else if *name == format!("linux-headers-{}", facts.platform.release()) {
                facts.kernel_modules.inner().has_kernel_headers = true;
            } else if name.starts_with("linux-modules-nvidia") && name.ends_with(facts.platform.release()) {
                facts.kernel_modules.inner().installed_for_this_kernel = Fact::present(true);
            } else if let Fact::Present { value: python } = &mut facts.python {
                python.has_headers |= *name == format!("python{}-dev", python.version);
            }
        }
    }

    pub(super) fn change_python(&mut self, change: &PythonChange) {
        let python = self.machine.facts.python.inner();
        for name in &change.remove {
            python.packages.remove(name);
            python.builds.remove(name);
            python.overlaps.retain(|overlap| !overlap.packages.contains(name));
        }
        for requirement in &change.install {
            let name = crate::facts::python::package_name(requirement);
            python.unmet_requirements.inner().retain(|it| it.name != name && it.by != name);
            if python.has(&name) && change.how != Installation::Upgrade {
                // "Requirement already satisfied"
                continue;
            }
            python.packages.insert(name.clone(), Version::new("2.11"));
            if let Installation::TorchBuild(index) = &change.how {
                let (major, minor) = index[2..].split_at(2);
                python.builds.insert(name.clone(), format!("{major}.{minor}"));
            }
            if let Some((_, cuda)) = requirement.trim_end_matches(']').split_once('[').filter(|_| name == "jax") {
                python
                    .packages
                    .extend(["plugin", "pjrt"].map(|part| (format!("{name}-{cuda}-{part}"), Version::new("2.11"))));
            }
            match name.as_str() {
                "onnxruntime-gpu" => python.onnxruntime_build = Fact::present(OnnxBuild::Gpu),
                "bitsandbytes" => {
                    python.bitsandbytes_builds =
                        ["126", "128", "130"].map(|cuda| format!("libbitsandbytes_cuda{cuda}.so")).into()
                }
                "jax" => {
                    python.packages.insert("jaxlib".into(), Version::new("2.11"));
                    python.unmet_requirements.inner().retain(|it| !it.by.starts_with("jax"));
                }
                "llama-cpp-python" => python.llama_cpp_back_ends = Fact::present(vec!["cuda".into()]),
                wheel if wheel.starts_with("nvidia-cudnn") => {
                    let major = requirement.split_once("==").map_or("9", |(_, version)| &version[..1]);
                    let file = format!("libcudnn.so.{major}");
                    python.library_folders.inner().push(crate::testing::library_folder("/env/lib", &[(&file, 1)]));
                }
                _ => {}
            }
        }
    }
}
