//! One line of sweep's list.

use serde::Serialize;

use super::ownership::Standing;
use super::{Candidate, Stay, View};
use crate::manifest::Object;
use crate::text::wording;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Leftover {
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    pub release: String,
    pub reason: String,
    pub deletable: bool,
    pub deleted: bool,
    pub needs_decision: bool,
    /// For one that needs a decision, the command that deletes it.
    pub delete_command: Option<String>,
    pub age_seconds: u64,
    /// The finalizers that hold it, once it is terminating.
    pub finalizers: Vec<String>,
    pub uid: String,
    pub api_version: String,
    #[serde(skip)]
    pub is_unjudged_job: bool,
    #[serde(skip)]
    pub has_pods: bool,
    #[serde(skip)]
    pub is_webhook: bool,
}

impl Leftover {
    pub(super) fn new(view: &View, Candidate { id, ownership, verdict }: &Candidate) -> Self {
        let object = &view.objects[*id];
        let origin = origin(object, ownership.standing);
        let reason = match verdict {
            Ok(()) => origin,
            Err(Stay::Undecided(doubt)) => format!("{origin}, but {doubt}"),
            Err(Stay::Held(why) | Stay::Protected(why) | Stay::Unjudged(why)) => why.clone(),
        };
        Self {
            deletable: verdict.is_ok(),
            needs_decision: matches!(verdict, Err(Stay::Undecided(_))),
            is_unjudged_job: object.is_job() && matches!(verdict, Err(Stay::Unjudged(_))),
            ..Self::deletable(object, ownership.release, reason, object.age(view.now))
        }
    }

    pub(super) fn pod_of(view: &View, pod: &Object, owner: &Candidate) -> Self {
        let job = &view.objects[owner.id];
        let reason = format!("a succeeded Pod of {job}, which stays complete without it");
        Self::deletable(pod, owner.ownership.release, reason, job.age(view.now))
    }

    fn deletable(object: &Object, release: &str, reason: String, age_seconds: u64) -> Self {
        let finalizers = object.holding_finalizers();
        Self {
            kind: object.kind.into(),
            name: object.name.into(),
            namespace: object.namespace.map(Into::into),
            release: release.into(),
            reason: match object.is_terminating() {
                true => format!("{}; {reason}", terminating(&finalizers)),
                false => reason,
            },
            deletable: true,
            deleted: false,
            needs_decision: false,
            delete_command: None,
            age_seconds,
            finalizers,
            uid: object.uid().into(),
            api_version: object.api_version.into(),
            is_unjudged_job: false,
            has_pods: object.kind != "Pod" && !object.pods().is_empty(),
            is_webhook: object.is_webhook(),
        }
    }

    pub(super) fn place_in_list(&self) -> impl Ord {
        let Self { release, deletable, needs_decision, namespace, kind, name, .. } = self;
        (release, !deletable, !needs_decision, namespace, kind, name)
    }

    /// Takes in a fresh listing of its kind: it is gone, or it is still there and why.
    pub fn observe(&mut self, present: Option<&Object>) {
        match present {
            None => (self.deleted, self.finalizers) = (true, Vec::new()),
            Some(object) => self.finalizers = object.holding_finalizers(),
        }
    }

    pub fn note_timeout(&mut self) {
        self.reason = format!("still {}", terminating(&self.finalizers));
    }
}

fn origin(object: &Object, standing: Standing) -> String {
    let what = if object.is_job() { "a finished Job" } else { "a hook" };
    match standing {
        Standing::Current if object.hook.is_none() => {
            "finished, and nothing will delete it; once deleted, the next upgrade runs it again"
                .into()
        }
        Standing::Current => "finished, and nothing will delete it".into(),
        Standing::Gone => format!("{what} of an uninstalled release"),
        _ => format!("{what} of an earlier revision"),
    }
}

fn terminating(finalizers: &[String]) -> String {
    match finalizers {
        [] => "terminating".into(),
        _ => format!("terminating, held by the finalizer {}", wording::list(finalizers)),
    }
}
