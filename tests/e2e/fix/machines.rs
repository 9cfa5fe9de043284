//! Look-alike machines whose fault can be mended from inside.

use serde_json::Value;

use crate::machines::machines;
use crate::support::{Driver, Lookalike, assert_has};

/// What `cudoctor` printed with `--json`. Its plan and its steps are in /tmp/said.
#[track_caller]
pub fn answer(machine: &mut Lookalike, command: &str, status: u8) -> Value {
    let printed = machine.sh(&format!("{command} --json 2> /tmp/said && echo 0 || echo $?"));
    let (json, ended_with) =
        printed.trim_end().rsplit_once('\n').unwrap_or_else(|| panic!("{}", machine.sh("cat /tmp/said")));
    assert_eq!(ended_with, status.to_string(), "{json}\n{}", machine.sh("cat /tmp/said"));
    serde_json::from_str(json).unwrap()
}

fn mended_and_undone(machine: &mut Lookalike, named: &str) {
    machine.sh("remember");
    let plan = answer(machine, &format!("cudoctor fix {named} --dry-run --strict"), 1);
    assert_eq!(plan["rehearsal"], "proved", "{plan:#}");
    machine.sh("unchanged");

    let fixed = answer(machine, &format!("cudoctor fix {named} --yes"), 0);
    assert!(
        fixed["outcome"] == "mended" && fixed["plan"].as_array().unwrap().iter().all(|it| it["trial"] == "proved"),
        "{fixed:#}"
    );
    machine.report("cudoctor probe --fresh-shell").expect_healthy();

    answer(machine, "cudoctor undo --yes", 0);
    machine.sh("unchanged");
}

machines! {
    also on a GPU; mended_and_undone;
    no_visible_device: "wsl2; in_bashrc 'export CUDA_VISIBLE_DEVICES='" => "";
    another_machines_uuid: "wsl2; in_bashrc 'export CUDA_VISIBLE_DEVICES=GPU-deadbeef'" => "";
    a_number_in_etc_environment: "wsl2; export SSH_CONNECTION=remote; write /etc/environment 'LANG=C' 'CUDA_VISIBLE_DEVICES=\"1\"'" => "";
    a_misspelt_order_in_profile_d: "wsl2; write /etc/profile.d/cuda.sh 'export CUDA_DEVICE_ORDER=pci'" => "";
    a_device_named_twice: "wsl2; in_bashrc 'export CUDA_VISIBLE_DEVICES=0,0'" => "";
    jit_switched_off: "wsl2; in_bashrc 'export CUDA_DISABLE_PTX_JIT=1'" => "";
    an_address_space_limit: "wsl2; in_bashrc 'ulimit -Sv 4000000'" => "";
    stubs_on_the_library_path: "wsl2; linked_stub; in_bashrc 'export LD_LIBRARY_PATH=\"/opt/my lib:/usr/local/cuda/lib64/stubs/\"'" => "";
    stubs_twice_on_the_library_path: "wsl2; linked_stub; in_bashrc 'export LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs:/usr/local/cuda-12.4/lib64/stubs'" => "";
    stubs_in_the_loaders_cache: "wsl2; linked_stub; write /etc/ld.so.conf.d/cuda.conf /usr/local/cuda/lib64/stubs; ldconfig" => "";
    a_preloaded_stub: "wsl2; toolkit 12.4; in_bashrc 'export LD_PRELOAD=/usr/local/cuda/lib64/stubs/libcuda.so'" => "";
    a_stub_for_all_that_hides_a_variable: "wsl2; toolkit 12.4; write /etc/ld.so.preload /usr/local/cuda/lib64/stubs/libcuda.so; in_bashrc 'export CUDA_VISIBLE_DEVICES=-1'" => "";
    a_stub_in_a_container: "container_on_wsl2; linked_stub; in_bashrc 'export LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs'" => "";
    a_linux_driver_put_first: "wsl2; linux_driver_package; repository; in_bashrc \"export LD_LIBRARY_PATH=$SYSTEM\"" => "linux-driver-in-wsl";
    a_linux_driver_that_captures_one_name: "wsl2; linux_driver_package; repository" => "linux-driver-in-wsl";
    a_linux_drivers_files_and_a_variable: "wsl2; linux_driver_files; in_bashrc \"export LD_LIBRARY_PATH=$SYSTEM CUDA_VISIBLE_DEVICES=\"" => "";
    a_stub_before_a_linux_driver: "wsl2; linked_stub; linux_driver_package; repository; in_bashrc 'export CUDA_HOME=/usr/local/cuda'; in_bashrc 'export LD_LIBRARY_PATH=$CUDA_HOME/lib64:$CUDA_HOME/lib64/stubs:$LD_LIBRARY_PATH'" => "stub-libcuda-loaded";
    a_compat_library: "wsl2; mkdir -p /usr/local/cuda/compat; cp /kit/mismatched/* /usr/local/cuda/compat; in_bashrc 'export LD_LIBRARY_PATH=/usr/local/cuda/compat'" => "";
    a_copy_in_a_conda_environment: "wsl2; mkdir -p ~/conda/lib; cp /kit/no-gpu/libcuda.so.1 ~/conda/lib; in_bashrc 'export LD_LIBRARY_PATH=~/conda/lib'" => "";
    a_copy_on_another_file_system: "wsl2; mkdir /usr/local/lib; cp /kit/no-gpu/libcuda.so.1 /usr/local/lib; write /etc/ld.so.conf.d/a.conf /usr/local/lib; ldconfig" => "";
    wsls_folder_not_listed: "wsl2; rm /etc/ld.so.conf.d/ld.wsl.conf; ldconfig" => "";
    the_hpc_sdk: "wsl2; hpc_sdk" => "";
    cuda_home_as_a_list: "wsl2; toolkit 12.4; in_bashrc 'export CUDA_HOME=$CUDA_HOME:/usr/local/cuda'" => "";
    a_dangling_toolkit_link: "wsl2; toolkit 12.4; ln -sfn cuda-11.8 /usr/local/cuda" => "";
    two_toolkits_mixed: "wsl2; toolkit 12.4; toolkit 12.1; in_bashrc 'export CUDA_HOME=/usr/local/cuda-12.4 PATH=/usr/local/cuda-12.1/bin:$PATH'; ln -sfn cuda-12.4 /usr/local/cuda" => "";
    a_windows_nvcc_first: "wsl2; toolkit 12.4; write /mnt/c/CUDA/bin/nvcc MZ; in_bashrc 'PATH=$PATH:/mnt/c/CUDA/bin'" => "";
    three_faults_in_a_row: "wsl2; rm /etc/ld.so.conf.d/ld.wsl.conf; ldconfig; in_bashrc 'export CUDA_VISIBLE_DEVICES= CUDA_DISABLE_PTX_JIT=1'" => "";
}

fn machine(setup: &str) -> Lookalike {
    Lookalike::new(Driver::Fake, setup)
}

#[test]
#[ignore = "needs root, to mount"]
fn a_wrong_cuda_home_is_corrected_even_in_a_windows_line() {
    let mut machine = machine("wsl2; toolkit 12.4; printf 'export CUDA_HOME=/usr/local/cuda-12.4\\r\\n' >> ~/.bashrc");
    answer(&mut machine, "cudoctor fix --yes", 0);
    assert_eq!(machine.sh("tail -1 ~/.bashrc"), "export CUDA_HOME=/usr/local/cuda-12.4 #\r\n");
}

#[test]
#[ignore = "needs root, to mount"]
fn the_fix_for_a_stub_keeps_libcuda_so_loading() {
    let mut machine = machine("wsl2; linked_stub; in_bashrc 'export LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs'");
    answer(&mut machine, "cudoctor fix --yes", 0);
    assert_eq!(machine.report("cudoctor --fresh-shell").step("library-unversioned")["status"], "passed");
}

#[test]
#[ignore = "needs root, to mount"]
fn a_fix_that_breaks_what_worked_is_neither_proved_nor_applied() {
    let mut machine =
        machine("wsl2; mkdir /opt/x; cp /kit/no-gpu/libcuda.so.1 /opt/x; mv $LIB/libnvidia-ml* /opt/x; ldconfig");
    machine.sh("cp /kit/stub/libcuda.so.1 /opt/x; in_bashrc 'export LD_LIBRARY_PATH=/opt/x'");
    let fix = machine.probe().expect("broken", "stub-libcuda-loaded")["fixes"][0].clone();
    assert!(fix["trial"] == "failed" && fix["trial_detail"].as_str().unwrap().contains("no longer passes"), "{fix}");
    assert_eq!(answer(&mut machine, "cudoctor fix --yes", 1)["outcome"], "cannot_mend");
}

#[test]
#[ignore = "needs root, to mount"]
fn a_cache_that_is_merely_stale_is_rebuilt() {
    let mut machine = machine("wsl2; linked_stub; ldconfig /usr/local/cuda/lib64/stubs");
    assert_eq!(
        answer(&mut machine, "cudoctor fix --yes", 0)["plan"][0]["steps"],
        serde_json::json!(["/usr/sbin/ldconfig"])
    );
}

#[test]
#[ignore = "needs root, to mount"]
fn packages_go_only_when_their_cause_is_named_or_the_user_has_seen_the_plan() {
    let mut machine = machine("wsl2; linux_driver_package");
    let refused = answer(&mut machine, "cudoctor fix --yes", 0);
    assert_has(refused["summary"].as_str().unwrap(), "`cudoctor fix linux-driver-in-wsl` makes it");
    let plan = machine.sh("cudoctor fix --dry-run | tr -s ' \\n' ' '");
    assert_has(&plan, "none comes: libnvidia-compute-535=1.0, nvidia-cuda-toolkit=1.0.");
    machine.sh("test -e $SYSTEM/libcuda.so.1");

    machine.sh("mkdir /dev/pts; mount -t devpts -o ptmxmode=666 none /dev/pts; ln -s pts/ptmx /dev/ptmx");
    assert_has(&machine.sh("echo y | script --quiet --return --command 'cudoctor fix' /dev/null"), "Fix 1 is applied");
    machine.sh("test ! -e $SYSTEM/libcuda.so.1");
}

#[test]
#[ignore = "needs root, to mount"]
fn a_linux_driver_that_a_variable_puts_first_gets_the_gentle_edit() {
    let mut machine = machine("wsl2; linux_driver_package; in_bashrc \"export LD_LIBRARY_PATH=$SYSTEM\"");
    let fixed = answer(&mut machine, "cudoctor fix --yes", 0);
    assert_eq!(fixed["plan"][0]["steps"], serde_json::json!(["edit /home/ada/.bashrc"]));
    machine.report("cudoctor probe --fresh-shell").expect_healthy();
    machine.sh("test -e $SYSTEM/libcuda.so.1");
}

#[test]
#[ignore = "needs root, to mount"]
fn a_removed_package_comes_back_with_no_repository_and_with_its_edited_settings() {
    let mut machine = machine("wsl2; linux_driver_files");
    machine.sh(
        "write /tmp/p/DEBIAN/control 'Package: libnvidia-compute-535' 'Version: 1.0' 'Architecture: all' 'Maintainer: none' 'Description: none'
        write /tmp/p/DEBIAN/conffiles /etc/gpu/edited.conf /etc/gpu/stock.conf; program /tmp/p/DEBIAN/postinst 'echo ran >> /tmp/postinst'
        write /tmp/p/etc/gpu/edited.conf stock; write /tmp/p/etc/gpu/stock.conf stock
        mkdir -p /tmp/p$SYSTEM; mv $SYSTEM/lib{cuda,nvidia-ml}.so* /tmp/p$SYSTEM
        dpkg-deb --build /tmp/p /tmp/p.deb; dpkg --install /tmp/p.deb; rm -r /tmp/p /tmp/p.deb; ldconfig
        write /etc/gpu/edited.conf mine; remember",
    );
    assert_eq!(answer(&mut machine, "cudoctor fix linux-driver-in-wsl --yes", 0)["outcome"], "mended");
    assert_eq!(machine.sh("test ! -e $SYSTEM/libcuda.so.1; cat /etc/gpu/edited.conf"), "mine\n");
    answer(&mut machine, "cudoctor undo --yes", 0);
    assert_eq!(machine.sh("unchanged; cat /tmp/postinst"), "ran\nran\n");
}

#[test]
#[ignore = "needs root, to mount"]
fn wsls_settings_are_changed_and_wait_for_a_restart() {
    for setup in [
        "write /etc/wsl.conf '[GPU]' 'Enabled = False'; without_wsl_libraries",
        "wslconfig '[wsl2]' gpuSupport=false; rm /dev/dxg",
    ] {
        let mut machine = machine(&format!("wsl2; {setup}"));
        machine.sh("remember");
        let fixed = answer(&mut machine, "cudoctor fix --yes", 1);
        assert_eq!((&fixed["outcome"], &fixed["rehearsal"]), (&"awaits_restart".into(), &"untried".into()));
        assert_has(fixed["next"][0].as_str().unwrap(), "wsl --shutdown");
        assert!(!machine.probe()["findings"].to_string().contains("Turn off line"));
        answer(&mut machine, "cudoctor undo --yes", 0);
        machine.sh("unchanged");
    }
}

#[test]
#[ignore = "needs root, to mount"]
fn the_debuggers_registry_value_is_set_when_named() {
    let mut machine = machine("wsl2; toolkit 12.4; program /usr/local/cuda/bin/cuda-gdb true");
    assert_eq!(answer(&mut machine, "cudoctor fix --yes", 0)["outcome"], "nothing_to_mend");
    assert_eq!(answer(&mut machine, "cudoctor fix debugger-interface-disabled --yes", 0)["outcome"], "mended");
    assert!(machine.probe().lacks("debugger-interface-disabled"));
    let set = |data: u32| format!("reg.exe add 'HKLM\\GPUDebugger' /v EnableInterface /t REG_DWORD /d {data}");
    machine.sh(&set(2));
    let clash = answer(&mut machine, "cudoctor undo --yes", 1);
    assert_has(clash["summary"].as_str().unwrap(), "EnableInterface has been changed since the fix");
    machine.sh(&set(1));
    answer(&mut machine, "cudoctor undo --yes", 0);
    assert!(!machine.probe().lacks("debugger-interface-disabled"));
}

#[test]
#[ignore = "needs root, to mount"]
fn a_step_that_fails_takes_the_earlier_ones_back() {
    let mut machine = machine("wsl2; linux_driver_files");
    machine.sh("program /usr/local/sbin/ldconfig '[[ $# == 0 && ! -e /tmp/failed ]] && touch /tmp/failed && exit 1' 'exec /sbin/ldconfig \"$@\"'");
    machine.sh("remember");
    assert_eq!(answer(&mut machine, "cudoctor fix --yes", 1)["outcome"], "taken_back");
    machine.sh("unchanged");
}

#[test]
#[ignore = "needs root, to mount"]
fn undo_keeps_a_docker_context_that_was_chosen_since() {
    let mut machine = machine("bare_linux; pci_gpu; cp /kit/driver/* $SYSTEM; ldconfig");
    machine.sh(r#"program /usr/local/bin/docker 'case $2 in' 'show) cut -d\" -f4 ~/.docker/config.json ;;' \
        'use) echo "{\"currentContext\": \"$3\"}" > ~/.docker/config.json ;; esac'
        mkdir ~/.docker; docker context use desktop-linux"#);
    assert_eq!(answer(&mut machine, "cudoctor fix docker-desktop-on-linux-no-gpu --yes", 0)["outcome"], "mended");
    machine.sh("docker context use cluster");
    assert_has(answer(&mut machine, "cudoctor undo --yes", 1)["summary"].as_str().unwrap(), "Now:            cluster");
    machine.sh("docker context use default");
    answer(&mut machine, "cudoctor undo --yes", 0);
    assert_eq!(machine.sh("docker context show"), "desktop-linux\n");
}

const STUB_IN_THE_CACHE: &str =
    "wsl2; linked_stub; write /etc/ld.so.conf.d/cuda.conf /usr/local/cuda/lib64/stubs; ldconfig";

#[test]
#[ignore = "needs root, to mount, and sudo"]
fn a_user_rehearses_without_root_and_calls_sudo_for_single_steps() {
    let mut machine = machine(&format!(
        "{STUB_IN_THE_CACHE}; linux_driver_files; in_bashrc 'export CUDA_VISIBLE_DEVICES='; ordinary_user"
    ));
    machine.sh("remember");
    assert_eq!(answer(&mut machine, "as_ada cudoctor fix --dry-run", 1)["rehearsal"], "proved");
    machine.sh("test ! -e /tmp/sudo.log");

    let fixed = answer(&mut machine, "as_ada cudoctor fix --yes", 0);
    let steps: Vec<_> =
        fixed["plan"].as_array().unwrap().iter().flat_map(|it| it["steps"].as_array().unwrap()).collect();
    let with_sudo = steps.iter().filter(|step| step.as_str().unwrap().contains("sudo")).count();
    assert!(
        steps.contains(&&"edit /home/ada/.bashrc".into()) && steps.contains(&&"sudo /usr/sbin/ldconfig".into()),
        "{steps:?}"
    );
    assert_eq!(machine.sh("grep -c COMMAND= /tmp/sudo.log").trim(), (with_sudo + 1).to_string());

    answer(&mut machine, "as_ada cudoctor undo --yes", 0);
    assert_has(&machine.sh("cat /tmp/said"), "with sudo, edit /etc/ld.so.conf.d/cuda.conf");
    assert_eq!(machine.sh("unchanged; find ~ ! -user ada"), "");
}

#[test]
#[ignore = "needs root, to mount, and sudo"]
fn a_refused_sudo_changes_nothing_and_says_so() {
    let mut machine = machine(&format!("{STUB_IN_THE_CACHE}; linux_driver_package; ordinary_user"));
    machine.sh("sed -i /^ada/d /etc/sudoers; remember");
    let refused = answer(&mut machine, "as_ada cudoctor fix linux-driver-in-wsl --yes", 1);
    assert_eq!(refused["outcome"], "not_applied");
    assert_has(refused["summary"].as_str().unwrap(), "Nothing has been changed: sudo refused");
    machine.sh("unchanged");
}

#[test]
#[ignore = "needs root, to mount, and sudo"]
fn with_no_rehearsal_an_edit_that_changes_more_is_taken_back_for_one_that_does_not() {
    let mut machine = machine("wsl2; in_bashrc 'export CUDA_VISIBLE_DEVICES=5'; touch ~/.copy; in_bashrc '. ~/.copy'");
    machine.sh("echo 'COPY=$CUDA_VISIBLE_DEVICES' > ~/.copy");
    machine.sh("ordinary_user; mkdir /kit/jail; mount --rbind / /kit/jail; cp ~/.bashrc /tmp/old");
    let fixed = answer(&mut machine, "chroot --userspec ada:ada /kit/jail cudoctor fix --yes", 0);
    assert_eq!((&fixed["outcome"], &fixed["id"]), (&"mended".into(), &2.into()));
    assert_has(&machine.sh("cat /tmp/said"), "the variable COPY changes too");
    assert_has(&machine.sh("head -n -1 ~/.bashrc | cmp - /tmp/old; tail -1 ~/.bashrc"), "added by cudoctor fix");
}

#[test]
#[ignore = "needs root, to mount, and sudo"]
fn where_no_rehearsal_is_allowed_a_fix_is_untried_and_is_checked_afterwards() {
    let mut machine =
        machine(&format!("{STUB_IN_THE_CACHE}; ordinary_user; mkdir /kit/jail; mount --rbind / /kit/jail"));
    // The kernel gives no user namespace to a process whose root was changed.
    machine.sh("jailed() { chroot --userspec ada:ada /kit/jail \"$@\"; }");
    let fix = machine.report("jailed cudoctor").expect("broken", "stub-libcuda-loaded")["fixes"][1].clone();
    assert!(
        fix["trial"] == "untried" && fix["trial_detail"].as_str().unwrap().contains("allows no private namespace"),
        "{fix}"
    );

    machine.sh("driver_does 'cuMemAlloc 999'; remember");
    assert_eq!(answer(&mut machine, "jailed cudoctor fix --yes", 1)["outcome"], "taken_back");
    machine.sh("unchanged");
    machine.sh("sed -i /cuMemAlloc/d /etc/fake-driver");
    assert_eq!(answer(&mut machine, "jailed cudoctor fix --yes", 0)["outcome"], "mended");
}
