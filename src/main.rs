//! The `jobsweep` command.

/// On large inputs, the system's allocator spends a fifth of the run on page faults and small blocks.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    jobsweep::run()
}
