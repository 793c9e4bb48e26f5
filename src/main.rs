fn main() -> std::process::ExitCode {
    mustread::run()
}
