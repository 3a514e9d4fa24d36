//! The `jobsweep` command.

/// On large inputs, the system's allocator loses much time to page faults and small blocks.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    jobsweep::run()
}
