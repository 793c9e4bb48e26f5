/// Indexing and the rules allocate many small strings on all threads, and a warm run is short enough for page faults to
/// show. This allocator is cheaper at both.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    mustread::run()
}
