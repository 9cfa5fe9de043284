//! Which library a program gets when it asks for one by name.

mod bundled_library_shadowed;
mod conda_libstdcxx_too_old;
mod cuda_library_missing;
mod cuda_library_not_on_loader_path;
mod cudnn_older_than_build;
mod dependency_missing;
mod lcuda_not_on_link_path;
mod ldconfig_symlink_warning;
mod library_file_damaged;
mod stray_libcuda_shadows_wsl;
mod stub_libcuda_loaded;
mod unversioned_libcuda_not_found;
mod wsl_libs_not_on_loader_path;

crate::check::cause::family! {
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
