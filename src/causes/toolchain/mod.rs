//! Compilers and toolkits. These matter only to someone who compiles.

crate::check::family! {
    "toolchain", "Compilers and toolkits";
    host_gcc_too_new,
    host_gxx_missing,
    nvcc_gcc11_std_function_bug,
    glibc_math_header_clash,
    mixed_toolkits,
    ptx_newer_than_driver,
    nvcc_too_old_for_arch,
    nvcc_dropped_arch,
    nvcc_not_on_path,
    toolkit_not_installed,
    msvc_version_unsupported,
    cccl_needs_cxx17,
    hpc_sdk_cuda_version_missing,
    nvprof_unsupported_gpu,
    cuda_vs_integration_missing,
    msvc_not_found,
    nvcc_cxx_standard_mismatch,
    nvcc_refuses_option,
    nvcc_too_old_for_project,
    project_too_old_for_toolkit,
    unix_linker_shadows_msvc,
    host_gcc_too_old,
    msvc_32_bit_compiler,
}
