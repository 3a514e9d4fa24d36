//! An edit that a finding proposes. Fix writes it as a template edit, a value or a patch.

use serde::Serialize;

use crate::manifest::{Hook, Policy};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "change", rename_all = "kebab-case")]
pub enum Change {
    /// Give the Job this `ttlSecondsAfterFinished`.
    SetTtl { seconds: u32 },
    /// Put a valid TTL in the place of one that has the wrong type, or stands in the wrong place.
    RepairTtl { seconds: u32 },
    /// Make this the value of the hook's delete policy annotation.
    SetDeletePolicy { annotation: &'static str, value: String },
}

impl Change {
    /// Whether both are the same sort of edit, whatever their values.
    pub fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// Keeps the policies that the hook has, and `before-hook-creation`.
    pub fn add_policy(hook: Hook, policy: Policy) -> Self {
        Self::SetDeletePolicy {
            annotation: hook.policy_vocabulary().annotation,
            value: hook.policies_with(policy),
        }
    }
}
