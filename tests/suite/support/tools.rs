//! The programs that `scripts/install-tools` provides. A test that needs one is marked `ignore`,
//! and fails if it is run without it.

use std::path::PathBuf;

use super::project;

pub fn find(tool: &str, program: &str) -> PathBuf {
    let path = project(".tools").join(tool).join("bin").join(program);
    assert!(path.is_file(), "{tool} is not installed; scripts/test installs it");
    path
}

#[derive(Debug, Clone)]
pub struct Helm {
    pub major: u8,
    pub program: PathBuf,
}

/// Helm 3 and Helm 4.
pub fn helms() -> [Helm; 2] {
    [3, 4].map(|major| Helm { major, program: find(&format!("helm{major}"), "helm") })
}
