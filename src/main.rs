fn main() -> std::process::ExitCode {
    cudoctor::main()
}
