//! Python's GPU packages. What is not installed is never a finding.

mod bitsandbytes_no_binary_for_cuda;
mod built_without_cuda;
mod cpu_only_jax;
mod cpu_only_torch;
mod cupy_builds_conflict;
mod cupy_built_for_other_cuda;
mod extension_built_for_other_torch;
mod framework_broken;
mod framework_refuses_variable;
mod framework_switched_to_cpu;
mod gpu_dropped_by_build;
mod gpu_too_new_for_build;
mod nvidia_wheels_missing;
mod onnxruntime_cpu_shadows_gpu;
mod onnxruntime_discovery_warning;
mod pip_cuda_wheels_mixed;
mod python_headers_missing;
mod tensorflow_no_native_windows_gpu;
mod tensorflow_startup_noise;
mod tensorrt_engine_version_mismatch;
mod toolkit_torch_major_mismatch;
mod torch_companion_cuda_mismatch;
mod triton_missing_on_windows;
mod triton_too_new_for_torch;
mod xla_libdevice_missing;
mod zlibwapi_missing;

crate::check::cause::family! {
    "frameworks", "Frameworks and builds";
    gpu_too_new_for_build,
    gpu_dropped_by_build,
    cpu_only_torch,
    cpu_only_jax,
    onnxruntime_cpu_shadows_gpu,
    built_without_cuda,
    framework_switched_to_cpu,
    framework_refuses_variable,
    framework_broken,
    toolkit_torch_major_mismatch,
    torch_companion_cuda_mismatch,
    extension_built_for_other_torch,
    pip_cuda_wheels_mixed,
    bitsandbytes_no_binary_for_cuda,
    python_headers_missing,
    xla_libdevice_missing,
    zlibwapi_missing,
    tensorflow_no_native_windows_gpu,
    tensorflow_startup_noise,
    nvidia_wheels_missing,
    cupy_builds_conflict,
    cupy_built_for_other_cuda,
    tensorrt_engine_version_mismatch,
    triton_missing_on_windows,
    onnxruntime_discovery_warning,
    triton_too_new_for_torch,
}
