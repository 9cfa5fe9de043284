//! How the platform is, with nothing set wrongly. These are faults only when something fails on them.

mod cuda_ipc_fails;
mod cuda_malloc_async_unsupported;
mod expandable_segments_fail;
mod gpu_has_no_nvenc;
mod gpu_lacks_feature;
mod gpudirect_storage_unsupported;
mod half_precision_fails_on_gtx_16;
mod int8_unsupported_on_blackwell;
mod managed_memory_cannot_oversubscribe;
mod multi_gpu_cuinit_out_of_memory;
mod nccl_not_on_windows;
mod nccl_nvls_fails_on_wsl;
mod nccl_too_old_for_wsl;
mod no_concurrent_managed_access;
mod no_nvidia_egl_in_wsl;
mod numa_warning;
mod nvenc_library_missing;
mod nvml_query_unsupported;
mod opengl_interop_unsupported;
mod opengl_on_another_gpu;
mod optix_not_shipped;
mod pascal_limits_on_wsl;
mod pinned_memory_limit;
mod profiler_sampling_unsupported_on_wsl;
mod sysmem_fallback_slowdown;
mod vllm_pinned_memory_off;
mod vulkan_unavailable_in_wsl;
mod wddm_residency_budget_exceeded;

crate::check::cause::family! {
    "limits", "Limits of the platform";
    no_concurrent_managed_access,
    pinned_memory_limit,
    multi_gpu_cuinit_out_of_memory,
    wddm_residency_budget_exceeded,
    cuda_ipc_fails,
    nvml_query_unsupported,
    sysmem_fallback_slowdown,
    vllm_pinned_memory_off,
    expandable_segments_fail,
    opengl_interop_unsupported,
    optix_not_shipped,
    gpudirect_storage_unsupported,
    pascal_limits_on_wsl,
    nccl_too_old_for_wsl,
    numa_warning,
    gpu_lacks_feature,
    cuda_malloc_async_unsupported,
    gpu_has_no_nvenc,
    nccl_not_on_windows,
    nvenc_library_missing,
    vulkan_unavailable_in_wsl,
    profiler_sampling_unsupported_on_wsl,
    nccl_nvls_fails_on_wsl,
    no_nvidia_egl_in_wsl,
    int8_unsupported_on_blackwell,
    opengl_on_another_gpu,
    managed_memory_cannot_oversubscribe,
    half_precision_fails_on_gtx_16,
}
