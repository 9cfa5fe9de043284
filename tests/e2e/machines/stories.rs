//! Failures from real reports, and fixes that must last, each followed in detail.

use crate::support::{Driver, Lookalike, assert_has};

fn machine(setup: &str) -> Lookalike {
    Lookalike::new(Driver::Fake, setup)
}

#[test]
#[ignore = "needs root, to mount"]
fn thrust_dies_in_an_old_distro() {
    let report = machine("wsl2; distro ubuntu 18.04; driver_does 'cuInit 999'").probe();
    let finding = report.expect("broken", "distro-too-old");
    assert_eq!(finding["possible"], true);
    assert_has(&finding["evidence"].to_string(), "Ruled out: the Windows side");
    assert_has(finding["fixes"][0]["commands"][0]["text"].as_str().unwrap(), "wsl --export 'Ubuntu' ");
}

#[test]
#[ignore = "needs root, to mount"]
fn an_old_distro_is_not_blamed_for_a_linux_driver() {
    let report = machine("wsl2; distro ubuntu 18.04; linux_driver_package; export LD_LIBRARY_PATH=$SYSTEM").probe();
    report.expect("broken", "linux-driver-in-wsl");
    assert!(report.lacks("distro-too-old"));
}

#[test]
#[ignore = "needs root, to mount"]
fn nvcc_programs_run_and_stdpar_programs_do_not() {
    let mut machine = machine("wsl2; hpc_sdk; driver_does 'cuda_version 11080'");
    let report = machine.probe();
    let finding = report.expect("warning", "unversioned-libcuda-not-found");
    assert_has(
        &finding["evidence"].to_string(),
        "The driver says CUDA 11.8 and the toolkit says 11.7. They do not clash",
    );
    assert_eq!(finding["fixes"][0]["trial"], "proved");
    machine.paste(&finding["fixes"][1]);
    machine.report("cudoctor probe --fresh-shell").expect_healthy();
}

#[test]
#[ignore = "needs root, to mount"]
fn cuda_gdb_fails_at_the_launch() {
    let mut machine = machine("wsl2; toolkit 12.4; program /usr/local/cuda/bin/cuda-gdb true");
    let report = machine.probe();
    let command = &report.expect("ok", "debugger-interface-disabled")["fixes"][0]["commands"][0];
    let create =
        r#"reg.exe add "HKLM\SOFTWARE\NVIDIA Corporation\GPUDebugger" /v EnableInterface /t REG_DWORD /d 1 /f"#;
    assert_eq!((&command["shell"], &command["text"]), (&"powershell_admin".into(), &create.into()));
    machine.sh("windows_says GPUDebugger '    EnableInterface    REG_DWORD    0x1'");
    assert!(machine.probe().lacks("debugger-interface-disabled"));
}

#[test]
#[ignore = "needs root, to mount"]
fn managed_memory_fails_and_so_does_windows_own_nvidia_smi() {
    let setup = "wsl2; driver_does 'cuMemAllocManaged 999'
        windows_says smi \"NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\"";
    let report = machine(setup).probe();
    assert_has(
        &report.expect("broken", "windows-driver-broken")["evidence"].to_string(),
        "cuMemAllocManaged returned 999",
    );
}

#[test]
#[ignore = "needs root, to mount"]
fn a_desktop_whose_windows_driver_does_not_answer_has_that_one_error() {
    let setup = "wsl2; driver_does 'cuInit 100'; rm /mnt/c/Windows/System32/WindowsPowerShell/v1.0/powershell.exe
        windows_says smi \"NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\"";
    let report = machine(setup).probe();
    assert_eq!(report.expect("broken", "windows-driver-broken")["possible"], false);
    assert_eq!(report.list("findings").iter().filter(|finding| finding["severity"] == "error").count(), 1, "{report}");
}

#[test]
#[ignore = "needs root, to mount"]
fn touching_managed_memory_during_a_kernel_segfaults() {
    let report = machine("wsl2").report("cudoctor probe --deep");
    let finding = report.expect("ok", "no-concurrent-managed-access");
    assert_has(&finding["evidence"].to_string(), "SIGSEGV");
    let fix = &finding["fixes"][0];
    assert_eq!(
        (&fix["trial"], &fix["commands"][0]["text"]),
        (&"proved".into(), &"export CUDA_LAUNCH_BLOCKING=1".into())
    );
}

#[test]
#[ignore = "needs root, to mount"]
fn a_variable_is_traced_to_its_line_and_the_lasting_fix_shows_in_a_fresh_shell() {
    let mut machine =
        machine("wsl2; in_bashrc 'export HF_TOKEN=hf_private'; in_bashrc 'export CUDA_VISIBLE_DEVICES=-1'");
    let report = machine.report("cudoctor probe --fresh-shell");
    let finding = report.expect("broken", "cuda-visible-devices-hides-gpu");
    assert_has(&finding["evidence"].to_string(), "Set at ~/.bashrc:3");
    assert!(!report.0.to_string().contains("hf_private"));
    machine.paste(&finding["fixes"][1]);
    machine.report("cudoctor probe --fresh-shell").expect_healthy();
    machine.probe().expect("broken", "cuda-visible-devices-hides-gpu");
}

#[test]
#[ignore = "needs root, to mount"]
fn a_windows_line_ending_in_bashrc_is_traced_and_named() {
    let report = machine("wsl2; printf 'export CUDA_DEVICE_ORDER=PCI_BUS_ID\\r\\n' >> ~/.bashrc")
        .report("cudoctor --fresh-shell");
    let evidence = report.expect("broken", "cuda-variable-invalid")["evidence"].to_string();
    assert!(evidence.contains("carriage return") && evidence.contains("~/.bashrc:2"), "{evidence}");
}

#[test]
#[ignore = "needs root, to mount"]
fn a_conda_activation_script_is_traced() {
    let setup = "wsl2; linked_stub; export CONDA_PREFIX=\"$HOME/my env\"; script=\"$CONDA_PREFIX/etc/conda/activate.d/x.sh\"
        mkdir -p \"${script%/*}\"; echo 'export LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs:$LD_LIBRARY_PATH' > \"$script\"; . \"$script\"";
    let mut machine = machine(setup);
    let report = machine.probe();
    let finding = report.expect("broken", "stub-libcuda-loaded");
    assert_has(&finding["evidence"].to_string(), "~/my env/etc/conda/activate.d/x.sh:1");
    machine.paste(&finding["fixes"][1]);
    machine.sh("unset LD_LIBRARY_PATH; . \"$script\"");
    machine.probe().expect_healthy();
}

#[test]
#[ignore = "needs root, to mount"]
fn a_purge_names_its_packages_and_dependants_and_is_rehearsed() {
    let mut machine = machine("wsl2; linux_driver_package");
    let report = machine.probe();
    let purge = report.expect("warning", "linux-driver-in-wsl")["fixes"].as_array().unwrap().last().unwrap();
    assert_eq!((&purge["trial"], &purge["apply_with"]), (&"proved".into(), &"cudoctor fix linux-driver-in-wsl".into()));
    assert_has(&purge["side_effects"].to_string(), "depends on them: nvidia-cuda-toolkit.");
    let captor = &report["facts"]["loader"]["libcuda_unversioned"][0];
    assert_eq!(
        (&captor["kind"], &captor["package"], &captor["mapped"]),
        (&"linux_driver".into(), &"libnvidia-compute-535".into(), &true.into())
    );
    machine.paste(purge);
    machine.paste(purge);
    assert!(machine.probe().lacks("linux-driver-in-wsl"));
}

#[test]
#[ignore = "needs root, to mount"]
fn every_lasting_fix_of_the_loader_lasts() {
    for setup in [
        "wsl2; linux_driver_files",
        "wsl2; toolkit 12.4; write /etc/ld.so.preload /usr/local/cuda/lib64/stubs/libcuda.so",
        "wsl2; rm /etc/ld.so.conf.d/ld.wsl.conf; ldconfig",
        "wsl2; linked_stub; write /etc/ld.so.conf.d/cuda.conf /usr/local/cuda/lib64 /usr/local/cuda/lib64/stubs; ldconfig",
    ] {
        let mut machine = machine(setup);
        let report = machine.probe();
        assert_ne!(report["verdict"], "ok");
        machine.paste(report["findings"][0]["fixes"].as_array().unwrap().last().unwrap());
        machine.probe().expect_healthy();
    }
}

#[test]
#[ignore = "needs root, to mount"]
fn every_fix_of_a_stub_and_of_the_jit_compiler_behind_it_is_proved() {
    let mut machine =
        machine("wsl2; linked_stub; foreign_jit; in_bashrc 'export LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs'");
    let report = machine.probe();
    for cause in ["stub-libcuda-loaded", "linux-driver-in-wsl"] {
        let trials: Vec<_> =
            report.finding(cause)["fixes"].as_array().unwrap().iter().map(|fix| &fix["trial"]).collect();
        assert_eq!(trials, ["proved"; 2], "{report}");
    }
    machine.sh("cudoctor fix --yes");
    machine.report("cudoctor probe --fresh-shell").expect_healthy();
}

#[test]
#[ignore = "needs root, to mount"]
fn a_guess_that_a_trial_disproves_is_dropped() {
    let setup = "wsl2; mkdir ~/lib; cp $LIB/libcuda.so.1 ~/lib; export LD_LIBRARY_PATH=~/lib; driver_does 'cuInit 999'";
    let report = machine(setup).probe();
    report.expect("broken", "unexplained-failure");
    assert!(report.lacks("stray-libcuda-shadows-wsl"));
}

#[test]
#[ignore = "needs root, to mount"]
fn a_fix_that_is_not_enough_is_not_called_proved() {
    let setup = "wsl2; linked_stub; export LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs; driver_does 'cuInit 999'";
    let report = machine(setup).probe();
    assert_eq!(report.expect("broken", "stub-libcuda-loaded")["fixes"][0]["trial"], "failed");
    assert_has(&report.finding("unexplained-failure")["evidence"].to_string(), "cuInit returned 999");
}

#[test]
#[ignore = "needs root, to mount"]
fn four_gpus_start_only_as_a_subset() {
    let report = machine("wsl2; driver_does 'gpus 4' 'most_visible 3'").probe();
    let finding = report.expect("broken", "multi-gpu-cuinit-out-of-memory");
    assert_eq!((&finding["possible"], &finding["fixes"][0]["trial"]), (&false.into(), &"proved".into()));
}

#[test]
#[ignore = "needs root, to mount"]
fn both_sides_of_wsl_are_in_the_report_and_a_silent_windows_is_only_unreadable() {
    let mut machine = machine("wsl2");
    let report = machine.probe();
    let windows = &report["facts"]["windows"];
    let read = ["build", "wsl_version", "tdr_delay_seconds"].map(|fact| windows[fact]["value"].to_string());
    assert_eq!(read, ["26100", "\"2.6.1.0\"", "8"]);
    machine.sh("interop_lost");
    assert_has(&machine.probe()["unchecked"].to_string(), "lost its handler for Windows programs");
    machine.sh("interop_off");
    assert_has(&machine.probe()["unchecked"].to_string(), "WSL's interop is off");
}

#[test]
#[ignore = "needs root, to mount"]
fn windows_limits_on_pinning_and_on_device_memory_are_found() {
    let report = machine("wsl2; driver_does 'pinned_limit_mib 64'").report("cudoctor bench pinned-ceiling spill");
    assert_eq!(
        (&report.measure("pinned-ceiling")["value"], &report.measure("spill")["limit_found"]),
        (&0.0625.into(), &true.into())
    );
    assert!((0.23..=0.25).contains(&report.measure("spill")["value"].as_f64().unwrap()));
    assert!(!report.lacks("pinned-memory-limit") && !report.lacks("sysmem-fallback-slowdown"));
}

#[test]
#[ignore = "needs root, to mount"]
fn the_package_that_broke_it_leads_the_changes_with_its_date() {
    let mut machine = machine("wsl2; export LD_LIBRARY_PATH=$SYSTEM");
    machine.probe().expect_healthy();
    machine.sh("linux_driver_package; PATH=$PATH:/opt/new; write /var/log/dpkg.log '2026-12-24 09:30:12 install libnvidia-compute-535:amd64 <none> 1.0'");
    let changes = machine.probe()["since_it_worked"]["changes"].as_array().unwrap().clone();
    let package =
        changes.iter().position(|it| it["summary"] == "Package libnvidia-compute-535 was added: 1.0").unwrap();
    assert_eq!((package, &changes[package]["when"]), (0, &"2026-12-24 09:30".into()), "{changes:#?}");
    assert!(changes.iter().any(|it| it["summary"] == "PATH: /opt/new was added" && it["bears_on_failure"] == false));
}

#[test]
#[ignore = "needs root, to mount"]
fn root_leaves_no_file_of_its_own_in_a_users_folder() {
    let mut machine = machine("wsl2; chown -R 1000:1000 ~; export SUDO_USER=ada");
    assert_eq!(machine.probe()["environment"]["sudo_user"], "ada");
    assert_eq!(machine.sh("find ~/.local ! -uid 1000 -o -perm /077"), "");
}

#[test]
#[ignore = "needs root, to mount"]
fn a_removal_brings_no_other_linux_driver_in_for_a_dependant() {
    let mut machine = machine(
        "wsl2; linux_driver_package; package libcuinj 'libnvidia-compute-535 | libnvidia-compute-535-server'
        package libnvidia-compute-535-server ''; repository; dpkg --purge libnvidia-compute-535-server",
    );
    let report = machine.probe();
    machine.paste(report.finding("linux-driver-in-wsl")["fixes"].as_array().unwrap().last().unwrap());
    assert!(!machine.sh("dpkg --list").contains("ii  libnvidia-compute"));
}

#[test]
#[ignore = "needs root, to mount"]
fn pacman_is_given_the_dependants_too() {
    let setup = "wsl2; linux_driver_files; arch_package nvidia-utils '' $SYSTEM/libcuda.so*
        arch_package nvidia-settings 'nvidia-utils>=1'; arch_package tuner nvidia-settings; arch_package cuda gcc";
    let fixes = machine(setup).probe().finding("linux-driver-in-wsl")["fixes"].to_string();
    assert_has(&fixes, r#""@@ system packages","-nvidia-utils","-nvidia-settings","-tuner","@@"#);
}

#[test]
#[ignore = "needs root, to mount"]
fn without_device_managers_word_a_broken_driver_is_only_possible() {
    let setup = "wsl2; windows_says smi 'NVIDIA-SMI has failed'; program $POWERSHELL false; driver_does 'cuInit 100'";
    let report = machine(setup).probe();
    for cause in ["windows-driver-broken", "gpu-switched-off"] {
        assert_eq!(report.finding(cause)["possible"], true);
        assert_eq!(report.finding(cause)["stand_in_only"], true);
    }
}

#[test]
#[ignore = "needs root, to mount"]
fn a_new_terminal_gets_what_windows_shares_and_a_login_gets_etc_environment() {
    let mut machine = machine("wsl2; write /etc/environment CUDA_DISABLE_PTX_JIT=1");
    machine
        .report("WSLENV=A/p:CUDA_VISIBLE_DEVICES/u CUDA_VISIBLE_DEVICES=4 cudoctor --fresh-shell")
        .expect("broken", "cuda-visible-devices-hides-gpu");
    machine.report("SSH_CONNECTION=remote cudoctor --fresh-shell").expect("broken", "ptx-jit-disabled");
}

#[test]
#[ignore = "needs root, to mount"]
fn an_idle_job_that_holds_much_memory_keeps_a_benchmark_off_the_gpu() {
    let report =
        machine("wsl2; driver_does $'processes 1\\nfree_mib 200\\ntotal_mib 1024'").report("cudoctor bench copy");
    let finding = report.finding("gpu-busy");
    assert_has(&finding["evidence"].to_string(), "other processes hold 824 MiB");
    assert_has(&finding["fixes"].to_string(), "In WSL it lists only Linux programs");
}
