//! Faults whose fix a trial proves. Each test then pastes the gentlest, and the machine must work.

use super::machines;
use crate::support::Lookalike;

/// `causes` are the first findings, in order.
fn mended(machine: &mut Lookalike, verdict: &str, causes: &[&str]) {
    let report = machine.probe();
    report.expect(verdict, causes[0]);
    for (finding, cause) in report.list("findings").iter().zip(causes) {
        assert!(finding["cause"] == *cause && finding["possible"] == false, "{report}");
        let proved: Vec<_> =
            finding["fixes"].as_array().unwrap().iter().filter(|fix| fix["trial"] == "proved").collect();
        assert!(!proved.is_empty(), "{cause} has no proved fix: {report}");
        machine.paste(proved[0]);
    }
    machine.probe().expect_healthy();
}

machines! {
    also on a GPU; mended;
    no_visible_device: "wsl2; in_bashrc 'export CUDA_VISIBLE_DEVICES='" => "broken", &["cuda-visible-devices-hides-gpu"];
    a_device_number_too_high: "wsl2; export CUDA_VISIBLE_DEVICES=1" => "broken", &["cuda-visible-devices-hides-gpu"];
    another_machines_uuid: "wsl2; export CUDA_VISIBLE_DEVICES=GPU-deadbeef" => "broken", &["cuda-visible-devices-hides-gpu"];
    a_number_that_counts_a_card_in_tcc_mode: "wsl2; windows_says smi 'P40, 581.57, TCC' 'RTX 4070, 581.57, WDDM'; export CUDA_VISIBLE_DEVICES=1" => "broken", &["cuda-visible-devices-hides-gpu"];
    a_misspelt_device_order: "wsl2; export CUDA_DEVICE_ORDER=pci" => "broken", &["cuda-variable-invalid"];
    a_device_named_twice: "wsl2; export CUDA_VISIBLE_DEVICES=0,0" => "broken", &["cuda-variable-invalid"];
    jit_switched_off: "wsl2; export CUDA_DISABLE_PTX_JIT=1" => "broken", &["ptx-jit-disabled"];
    an_address_space_limit: "wsl2; ulimit -Sv 4000000" => "broken", &["address-space-limit"];
    stubs_on_the_library_path: "wsl2; linked_stub; export LD_LIBRARY_PATH='/opt/my lib:/usr/local/cuda/lib64/stubs/'" => "broken", &["stub-libcuda-loaded"];
    stubs_twice_on_the_library_path: "wsl2; linked_stub; export LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs:/usr/local/cuda-12.4/lib64/stubs" => "broken", &["stub-libcuda-loaded"];
    stubs_in_the_loaders_cache: "wsl2; linked_stub; write /etc/ld.so.conf.d/cuda.conf /usr/local/cuda/lib64/stubs; ldconfig" => "broken", &["stub-libcuda-loaded"];
    a_preloaded_stub: "wsl2; toolkit 12.4; export LD_PRELOAD=/usr/local/cuda/lib64/stubs/libcuda.so" => "broken", &["stub-libcuda-loaded"];
    a_stub_in_a_container: "container_on_wsl2; linked_stub; export LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs" => "broken", &["stub-libcuda-loaded"];
    a_linux_driver_put_first: "wsl2; linux_driver_package; export LD_LIBRARY_PATH=$SYSTEM" => "broken", &["linux-driver-in-wsl"];
    a_linux_driver_that_captures_one_name: "wsl2; linux_driver_package" => "warning", &["linux-driver-in-wsl"];
    a_compat_library: "wsl2; mkdir -p /usr/local/cuda/compat; cp /kit/mismatched/* /usr/local/cuda/compat; export LD_LIBRARY_PATH=/usr/local/cuda/compat" => "broken", &["stale-compat-libcuda"];
    a_copy_in_a_conda_environment: "wsl2; mkdir -p ~/conda/lib; cp /kit/no-gpu/libcuda.so.1 ~/conda/lib; export LD_LIBRARY_PATH=~/conda/lib" => "broken", &["stray-libcuda-shadows-wsl"];
    wsls_folder_not_listed: "wsl2; rm /etc/ld.so.conf.d/ld.wsl.conf; ldconfig" => "broken", &["wsl-libs-not-on-loader-path"];
    the_hpc_sdk: "wsl2; hpc_sdk" => "warning", &["unversioned-libcuda-not-found"];
    cuda_home_as_a_list: "wsl2; toolkit 12.4; export CUDA_HOME=$CUDA_HOME:/usr/local/cuda" => "warning", &["cuda-home-wrong"];
    a_windows_nvcc_first: "wsl2; toolkit 12.4; write /mnt/c/CUDA/bin/nvcc MZ; PATH=$PATH:/mnt/c/CUDA/bin" => "warning", &["windows-path-leak"];
    a_stub_that_hides_a_variable: "wsl2; linked_stub; export LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs CUDA_VISIBLE_DEVICES=-1" => "broken", &["stub-libcuda-loaded", "cuda-visible-devices-hides-gpu"];
    three_faults_in_a_row: "wsl2; rm /etc/ld.so.conf.d/ld.wsl.conf; ldconfig; export CUDA_VISIBLE_DEVICES= CUDA_DISABLE_PTX_JIT=1" => "broken", &["wsl-libs-not-on-loader-path", "cuda-visible-devices-hides-gpu", "ptx-jit-disabled"];
    a_linux_driver_and_a_variable: "wsl2; linux_driver_files; export LD_LIBRARY_PATH=$SYSTEM CUDA_VISIBLE_DEVICES=" => "broken", &["linux-driver-in-wsl", "cuda-visible-devices-hides-gpu"];
}

// These faults are the fake driver's own doing, so a real one cannot show them.
mod crashes {
    use super::*;

    machines! {
        mended;
        a_linux_drivers_jit_compiler: "wsl2; foreign_jit; package libnvidia-compute-535 '' $SYSTEM/libnvidia-ptx*" => "broken", &["linux-driver-in-wsl"];
        a_jit_compiler_that_no_package_owns: "wsl2; foreign_jit" => "broken", &["linux-driver-in-wsl"];
        a_hidden_gpu_on_driver_576: "wsl2; driver_does 'driver 576'; in_bashrc 'export CUDA_VISIBLE_DEVICES=-1'" => "broken", &["cuda-visible-devices-hides-gpu"];
    }
}
