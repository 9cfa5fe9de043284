//! Containers, from the inside and from their host.

crate::check::family! {
    "containers", "Containers";
    container_started_without_gpu,
    stale_compat_libcuda,
    container_toolkit_missing,
    container_toolkit_too_old,
    container_toolkit_regression,
    container_no_cgroups,
    container_lost_gpu,
    container_driver_capabilities_missing,
    stale_cdi_spec,
    image_contains_driver_libs,
    image_requires_newer_driver,
    forward_compat_on_unsupported_gpu,
    container_shm_too_small,
    docker_desktop_on_linux_no_gpu,
    cdi_spec_not_found,
    podman_too_old_for_cdi,
}
