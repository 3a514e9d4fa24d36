//! An edit that a finding proposes. Fix writes it as a template edit, a value or a patch.

use serde::Serialize;

use super::Risk;
use crate::manifest::Hook;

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

    /// Gives an object the delete policy that `hook` has.
    pub fn to_policy_of(hook: Hook) -> Self {
        let annotation = hook.policy_vocabulary().annotation;
        Self::SetDeletePolicy { annotation, value: hook.policy_words() }
    }
}

/// A change, and whether it is safe.
#[derive(Debug, Clone)]
pub struct RatedChange {
    pub change: Change,
    /// None for a safe one, which fix makes without `--unsafe-fixes`.
    pub risk: Option<Risk>,
}
