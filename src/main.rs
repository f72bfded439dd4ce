fn main() -> std::process::ExitCode {
    helmroom::run()
}
