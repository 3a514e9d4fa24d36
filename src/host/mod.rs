//! Everything that touches the machine: files, other programs and the calling Helm.

pub mod caller;
pub mod chart_files;
pub mod cluster;
pub mod debug;
pub mod earlier;
pub mod files;
mod git;
pub mod helm;
mod helmignore;
pub mod inputs;
pub mod kustomize;
mod loose_files;
pub mod manifests;
pub mod plugin;
mod process;
pub mod progress;
pub mod renderer;
pub mod scratch;
pub mod signals;
pub mod snapshots;
pub mod terminal;

use std::ffi::OsString;
use std::time::Duration;

/// Bounds on what is read from outside.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub bytes: u64,
    /// For one call of Helm or kubectl.
    pub time: Duration,
}

/// An empty variable counts as unset, as it does for Helm.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
