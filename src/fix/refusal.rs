//! Why an edit is not made.

use crate::fate::Keep;
use crate::finding::Risk;

/// Why an object must not be deleted. Completes "it stays, because …".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Hold {
    #[error("{0}")]
    Keep(Keep),
    #[error("its finding is silenced")]
    Silenced,
    #[error("{0} needs it after its own event")]
    NeededBy(String),
    #[error("it may be needed after its own event")]
    MayBeNeeded,
    #[error(
        "{0} may wait for it, in a part that fix could not render; if values switch that part on, \
         pass them with `-f`"
    )]
    UnseenWait(String),
    #[error(
        "the chart has Argo CD's annotations, and Argo CD would run it in a loop once it is deleted; \
         `--gitops=false` overrules that"
    )]
    WrittenForArgoCd,
    #[error("in the chart `{0}`, which depends on this one, {1}")]
    InParent(String, Box<Hold>),
    #[error(
        "the chart `{0}` depends on this one and may need it, but does not render; `jobsweep lint` on \
         that chart says why"
    )]
    ParentDoesNotRender(String),
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Held(Hold),
    #[error("the edit is unsafe, because {}", .0.text().harm)]
    Unsafe(Risk),
    #[error(
        "a GitOps controller runs it in a loop, each time that its TTL deletes it; remove the TTL"
    )]
    Loops,
    #[error("the edit would also reach {object}, which has to stay: {hold}")]
    ReachesHeld { object: String, hold: Hold },
    #[error("the edit would also reach the Job at {0}, which no render produced")]
    ReachesUnrendered(String),
    #[error(
        "its TTL is invalid, and too short or too unclear to repair; `jobsweep lint` says more"
    )]
    NoSoundTtl,
    #[error("with {values}, {refusal}")]
    Under { values: String, refusal: Box<Refusal> },
    #[error("with the edit, the chart no longer renders")]
    NoLongerRenders,
    #[error("the edit would change which objects the chart makes")]
    ChangesObjects,
    #[error("the edit would also change `{field}` of {object}")]
    ChangesField { field: String, object: String },
    #[error("the edit would bring the finding {0}")]
    BringsFinding(&'static str),
    #[error("the hook would name a Job that does not exist then")]
    NamesMissingJob,
    #[error("its values or a helper overrule the edit")]
    HasNoEffect,
    #[error("values.yaml has no clear place for the edit")]
    NoPlaceInValues,
    #[error("its template has no clear place for the edit, so try its values or helpers")]
    NoPlaceInTemplate,
    #[error("a helper builds it")]
    BuiltByHelper,
    #[error("it belongs to a dependency, and no key of the values reaches it")]
    InDependency,
    #[error("no key of the values reaches it")]
    NoKey,
    #[error("{file} {reason}")]
    Unwritable { file: String, reason: &'static str },
    #[error("a patch cannot tell it from `{0}`, which must not get the same")]
    PatchMatchesOther(String),
    #[error("its name is too vague for a patch, and no label tells it from other charts' Jobs")]
    PatchMatchesStrangers,
    #[error("it has no name for a patch to match")]
    HasNoName,
    #[error("a patch only sets a TTL, or takes one away")]
    NotPatchable,
}

impl Refusal {
    pub fn is_new_finding(&self) -> bool {
        matches!(self.cause(), Self::BringsFinding(_))
    }

    /// Whether the object itself has to stay, so that no edit by hand would be sound either.
    pub fn is_hold(&self) -> bool {
        matches!(self.cause(), Self::Held(_))
    }

    /// Some if `--unsafe-fixes` would lift it.
    pub fn risk(&self) -> Option<Risk> {
        if let Self::Unsafe(risk) = self.cause() { Some(*risk) } else { None }
    }

    /// Whether the object has to stay for good, and the user has not asked for that yet.
    pub fn is_lasting_hold(&self) -> bool {
        let wishes = [Keep::Named, Keep::ResourcePolicy, Keep::NeverAnnotation];
        match self.cause() {
            Self::Held(Hold::Keep(keep)) => !wishes.contains(keep),
            Self::Held(Hold::ParentDoesNotRender(_) | Hold::UnseenWait(_)) => false,
            cause => cause.is_hold(),
        }
    }

    fn cause(&self) -> &Self {
        if let Self::Under { refusal, .. } = self { refusal } else { self }
    }
}
