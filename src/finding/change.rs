//! An edit as meaning. Render writes it as a splice, and fix as a template edit, a value or a patch.

use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "change", rename_all = "kebab-case")]
pub enum Change {
    /// Give the Job this `ttlSecondsAfterFinished`.
    SetTtl {
        seconds: u32,
    },
    /// Make this the value of the hook's delete policy annotation.
    SetDeletePolicy {
        annotation: &'static str,
        value: String,
    },
    Rename {
        name: String,
    },
    Remove,
}
