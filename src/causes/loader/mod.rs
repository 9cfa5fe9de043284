//! Which library a program gets when it asks for one by name.

crate::check::family! {
    "loader", "Libraries and the loader";
    stub_libcuda_loaded,
    stray_libcuda_shadows_wsl,
    wsl_libs_not_on_loader_path,
    unversioned_libcuda_not_found,
    lcuda_not_on_link_path,
    ldconfig_symlink_warning,
    cuda_library_missing,
    cuda_library_not_on_loader_path,
    bundled_library_shadowed,
    dependency_missing,
    conda_libstdcxx_too_old,
    cudnn_older_than_build,
    library_file_damaged,
}
