//! How the platform is, with nothing set wrongly. These are faults only when something fails on them.

mod cuda_ipc_fails;
mod multi_gpu_cuinit_out_of_memory;
mod no_concurrent_managed_access;
mod nvml_query_unsupported;
mod pinned_memory_limit;
mod sysmem_fallback_slowdown;
mod wddm_residency_budget_exceeded;

super::family! {
    "limits", "Limits of the platform":
    no_concurrent_managed_access,
    pinned_memory_limit,
    multi_gpu_cuinit_out_of_memory,
    wddm_residency_budget_exceeded,
    cuda_ipc_fails,
    nvml_query_unsupported,
    sysmem_fallback_slowdown,
}
