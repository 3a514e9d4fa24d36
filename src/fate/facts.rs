//! What is known of an object beyond its own text.

use super::Member;
use crate::manifest::Ttl;

/// How an object came to be known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Provenance {
    #[default]
    Input,
    /// Render added it.
    Added,
    /// Helm 3 will run this hook, but does not let a post-renderer edit it.
    HiddenHook,
    /// A hook of the deployed revision, which a rollback may run again, or of the next upgrade.
    OtherRevisionsHook,
}

/// How a template reads a Job with `lookup`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobLookedUp {
    /// By a call that may find it, such as one whose name is worked out.
    Possibly,
    ByName,
}

#[derive(Debug, Clone, Default)]
pub struct Facts {
    pub provenance: Provenance,
    /// Set if its name changes between renders: which of its template's objects of this kind it is.
    pub number_in_template: Option<u16>,
    /// Its name changes with the time or at random, and not only with the revision.
    pub has_volatile_name: bool,
    /// The chart's `NOTES.txt` tells users to read its log.
    pub is_log_pointed_to: bool,
    /// None if no template reads it with `lookup`.
    pub looked_up: Option<JobLookedUp>,
    /// Its name changes between renders, but a value can give it a fixed one.
    pub may_have_fixed_name: bool,
    /// The values that would give it a TTL, where its chart has such.
    pub ttl_values: Option<Box<str>>,
    /// Another Job's template reads those values too.
    pub shares_ttl_values: bool,
    /// A value that would give it a TTL is null by default.
    pub has_null_ttl_value: bool,
    /// It is a hook, but other values may make it a plain Job.
    pub may_be_plain: bool,
    /// Other values may give it another delete policy.
    pub may_have_other_policy: bool,
    /// What has to hold in its chart for it to render.
    pub conditions_to_render: Box<[String]>,
    /// What may have to hold in its chart for it to delete what it does.
    pub conditions_to_delete: Box<[String]>,
    /// The chart renders it for an install, and not for an upgrade.
    pub is_install_only: bool,
    /// Its template looks its content up in the cluster, or makes that up.
    pub is_generated: bool,
    /// Its template calls `lookup`, so it may render differently against a cluster.
    pub has_lookup: bool,
    /// For a plain Job, the part of a template that makes it.
    pub source: Option<Box<str>>,
    /// The TTL that render gives it.
    pub(super) given_ttl: Option<u32>,
    /// Why render could not see to its deletion.
    pub(super) left_alone: Option<&'static str>,
}

impl Facts {
    pub fn of(provenance: Provenance) -> Self {
        Self { provenance, ..Self::default() }
    }
}

impl<'r> Member<'r, '_> {
    pub fn ttl_values(self) -> Option<&'r str> {
        self.facts().ttl_values.as_deref()
    }

    pub fn facts(self) -> &'r Facts {
        &self.release.facts[self.id]
    }

    pub fn provenance(self) -> Provenance {
        self.facts().provenance
    }

    /// Its TTL once render's edits are made.
    pub fn ttl(self) -> Ttl {
        self.facts().given_ttl.map_or(self.stated_ttl, Ttl::Seconds)
    }

    pub fn why_left_alone(self) -> Option<&'static str> {
        self.facts().left_alone
    }

    /// Whether every run gives it another name.
    pub fn has_changing_name(self) -> bool {
        self.has_generated_name || self.facts().number_in_template.is_some()
    }

    pub fn has_volatile_name(self) -> bool {
        self.has_generated_name || self.facts().has_volatile_name
    }

    pub(super) fn is_looked_up(self) -> bool {
        self.facts().looked_up.is_some()
    }

    /// Whether every run gives it another name, whatever the values.
    pub(super) fn is_always_renamed(self) -> bool {
        self.has_changing_name() && !self.facts().may_have_fixed_name
    }

    /// What tells it apart from one render to the next, where its name does not.
    pub fn lasting_name(self) -> Option<Box<str>> {
        let number = self.facts().number_in_template?;
        Some(format!("{}#{number}", self.template()?).into())
    }
}
