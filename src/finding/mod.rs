//! What a run found, in a form that no longer borrows the manifests.

mod baseline;
mod change;
pub mod location;
mod run;

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use baseline::Baseline;
pub use change::Change;
pub use run::{Action, Failure, Report, Run, UpgradeStep, Verdict};

use crate::manifest::Object;
use crate::text::source::ByteRange;
use crate::text::wording;
use location::FileLocation;

/// How much a finding matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing.
    Note,
    /// Harmful in some deployments.
    Warning,
    /// Fails `jobsweep lint` by default.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectName {
    pub kind: Box<str>,
    pub name: Box<str>,
    pub namespace: Option<Box<str>>,
}

impl ObjectName {
    pub fn of(object: &Object) -> Self {
        Self {
            kind: object.kind.into(),
            name: object.name.into(),
            namespace: object.namespace.map(Into::into),
        }
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} `{}`", self.kind, self.name)
    }
}

/// An object that a finding is about.
#[derive(Debug, Clone)]
pub struct Subject {
    pub object: ObjectName,
    pub template: Option<Box<str>>,
    pub lasting_name: Option<Box<str>>,
    /// Where its name spells the chart's version.
    pub version_in_name: Option<ByteRange>,
    /// The edits that put this object right, where they are safe to make.
    pub changes: Vec<Change>,
}

impl Subject {
    /// What stays the same from one render to the next.
    pub fn identity(&self) -> ObjectName {
        let name = self.lasting_name.as_ref().unwrap_or(&self.object.name).clone();
        ObjectName { name, ..self.object.clone() }
    }

    pub fn chart(&self) -> Option<&str> {
        self.template.as_deref()?.split('/').next()
    }
}

#[derive(Debug, Clone)]
pub struct Label {
    pub location: FileLocation,
    pub text: Cow<'static, str>,
}

/// How a finding's rule bears on other rules, by their names.
#[derive(Debug, Clone, Copy)]
pub struct Kin {
    /// The rule that used to report this, and whose baseline entries still count for it.
    pub successor_of: Option<&'static str>,
    /// The rule whose advice this finding makes unsafe, in any render of the same object.
    pub overrules: Option<&'static str>,
    /// It says that a Job stays after it succeeds.
    pub reports_lingering: bool,
}

/// One thing that a rule reports.
#[derive(Debug, Clone)]
pub struct Finding {
    pub(crate) rule: &'static str,
    pub(crate) kin: Kin,
    pub(crate) severity: Severity,
    pub(crate) subject: Subject,
    /// More objects with the same problem.
    pub(crate) others: Vec<Subject>,
    pub(crate) headline: Box<str>,
    pub(crate) help: Cow<'static, str>,
    pub(crate) label: Label,
    pub(crate) related: Box<[Label]>,
}

impl Finding {
    /// The rule's name, such as `job-never-cleaned`.
    pub fn rule(&self) -> &str {
        self.rule
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// The name of the object that it is about.
    pub fn name(&self) -> &str {
        &self.subject.object.name
    }

    /// What is wrong. The wording may change between releases.
    pub fn message(&self) -> String {
        self.others_sentence().map_or_else(
            || self.headline.to_string(),
            |others| format!("{}; {others}", self.headline),
        )
    }

    /// How to put it right.
    pub fn help(&self) -> &str {
        &self.help
    }

    pub(crate) fn subjects(&self) -> impl Iterator<Item = &Subject> {
        std::iter::once(&self.subject).chain(&self.others)
    }

    pub(crate) fn others_sentence(&self) -> Option<String> {
        let others = wording::list(self.others.iter().map(|subject| &subject.object));
        (!others.is_empty()).then(|| format!("the same goes for {others}"))
    }

    /// Equal for the same finding in another render.
    pub(crate) fn identity(&self) -> (&'static str, Vec<ObjectName>) {
        (self.rule, self.subjects().map(Subject::identity).collect())
    }
}
