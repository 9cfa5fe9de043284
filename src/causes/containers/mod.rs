//! Containers, from the inside and from their host.

mod container_started_without_gpu;
mod stale_compat_libcuda;

super::family! {
    "containers", "Containers":
    container_started_without_gpu,
    stale_compat_libcuda,
}
