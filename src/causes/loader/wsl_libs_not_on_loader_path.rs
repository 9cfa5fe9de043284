use crate::causes::advice::{variables, windows};
use crate::causes::signs::*;
use crate::causes::{Cause, Claim, Machine, Remedy};
use crate::facts::wsl;

pub static CAUSE: Cause = Cause {
    id: "wsl-libs-not-on-loader-path",
    title: "WSL's driver libraries are there, but the loader does not look for them",
    explanation: "At each start WSL lists /usr/lib/wsl/lib in /etc/ld.so.conf.d and runs ldconfig. That is skipped \
        when wsl.conf has ldconfig=false, as old advice against a harmless warning recommends, and it \
        means nothing to a loader that has no cache, as on NixOS.",
    not_this: "When only libcuda.so is not found and libcuda.so.1 is, the cause is \
        unversioned-libcuda-not-found.",
    fix: "List /usr/lib/wsl/lib in /etc/ld.so.conf.d and run ldconfig, or add it to LD_LIBRARY_PATH.",
    avoid: &["Do not install a Linux driver to get the file, and do not copy it: a copy goes stale at the next \
        driver update."],
    signs: &[
        sign(62, NO_LIBCUDA).on(WSL),
        sign(46, Any(&[NO_DRIVER, NO_NVML])).on(WSL),
        sign(80, Any(&[NO_DRIVER, NO_LIBCUDA, Cuda(35), GPU_UNUSED])).on(WSL).with(Says(&["/nix/store"])),
        sign(38, Any(&[Cuda(35), GPU_UNUSED])).on(WSL),
    ],
    check: Some(check),
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let failure = machine.library_missing().filter(|_| machine.wsl_lends_libcuda())?;
    let listed_at = machine.facts.loader.as_ref()?.wsl_folder_listed_at.as_ref();
    let key = "automount.ldconfig";
    let switch = machine.wsl_conf().and_then(|config| Some((config, config.flag_set_to(key, false)?)));

    let (reason, lasting) = match listed_at {
        _ if machine.platform().distro.get().is_some_and(|distro| distro.id == "nixos") => (
            "NixOS's loader has no cache".to_owned(),
            variables::prepend_for_good(machine, "LD_LIBRARY_PATH", wsl::LIB),
        ),
        Some(place) => (
            format!("{}:{} lists the folder, but the loader's cache was not rebuilt", place.file, place.line),
            Remedy::new("To make it last, rebuild the loader's cache.").root("ldconfig"),
        ),
        None => (
            "No file in /etc/ld.so.conf.d lists the folder".to_owned(),
            Remedy::new("To make it last, list the folder and rebuild the loader's cache.")
                .bash(format!("echo {} | sudo tee /etc/ld.so.conf.d/wsl-lib.conf", wsl::LIB))
                .root("ldconfig"),
        ),
    };
    Some(
        Claim::failure(failure)
            .evidence(format!("{}/libcuda.so.1 exists", wsl::LIB))
            .evidence(reason)
            .evidence_from(switch.map(|(config, setting)| windows::describe_setting(config, key, setting)))
            .fix(variables::prepend("Add the folder to the loader's path in this shell.", "LD_LIBRARY_PATH", wsl::LIB))
            .fix(lasting),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    fn switched_off() -> Machine {
        wsl().with_wsl_conf("[automount]\nldconfig = false")
    }

    #[test]
    fn fires() {
        assert_fires!(switched_off().without_libcuda().with(|it| it.loader().wsl_folder_listed_at = None));
    }

    #[test]
    fn the_key_alone_leaves_the_old_list_in_place() {
        assert_silent(&CAUSE, &switched_off());
    }

    #[test]
    fn listing_the_folder_silences_it() {
        assert_silent(
            &CAUSE,
            &switched_off().without_libcuda().loading(Library::Cuda, WSL_LIBCUDA, cache(None)).working(),
        );
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WSL, "ImportError: libcuda.so.1: cannot open shared object file");
    }
}
