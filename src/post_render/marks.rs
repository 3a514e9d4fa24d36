//! Comments that Helm stores with a revision, so that the next render knows what this one did.
//!
//! Deployed releases hold these lines, so every spelling here has to stay readable.

use std::collections::HashSet;

use serde_json::json;

use super::{Draft, HelmMajor, Plan, Planner, Purpose, splice};
use crate::fate::{Provenance, Release};
use crate::manifest::Object;
use crate::text::fingerprint;
use crate::yaml;

const CARRIER: &str = "jobsweep-marks";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// The Job succeeded, and this revision goes without it.
    LeftOut,
    /// The Job is gone, but nobody saw how it ended.
    LeftOutUnseen,
    /// The Job is in this revision, and has succeeded if this revision was deployed.
    Succeeded,
    /// The Job has the name of an earlier one, which its own spec does not explain.
    NameKept,
}

#[derive(Debug, Clone)]
pub struct Mark {
    pub meaning: Meaning,
    /// `NAMESPACE/NAME` as the chart has them, with `.` for no namespace. Version 0.2 wrote the name
    /// alone.
    job: String,
    pub deployed_as: String,
    pub fingerprint: String,
}

impl Meaning {
    const ALL: [Self; 4] = [Self::LeftOut, Self::LeftOutUnseen, Self::Succeeded, Self::NameKept];

    pub fn is_left_out(self) -> bool {
        matches!(self, Self::LeftOut | Self::LeftOutUnseen)
    }

    fn opening(self) -> &'static str {
        match self {
            Self::LeftOut => "jobsweep: left out the finished Job ",
            Self::LeftOutUnseen => "jobsweep: left out the vanished Job ",
            Self::Succeeded => "jobsweep: counts on the success of the Job ",
            Self::NameKept => "jobsweep: kept an earlier name for the Job ",
        }
    }
}

impl Mark {
    pub fn new(meaning: Meaning, job: &Object, deployed_as: &str) -> Self {
        Self {
            meaning,
            job: format!("{}/{}", job.namespace.unwrap_or("."), job.name),
            deployed_as: deployed_as.into(),
            fingerprint: job.immutable_spec().fingerprint(job.name),
        }
    }

    pub fn read(line: &str) -> Option<Self> {
        let comment = line.trim().strip_prefix("# ")?;
        let opened = |meaning: Meaning| Some((meaning, comment.strip_prefix(meaning.opening())?));
        let (meaning, rest) = Meaning::ALL.into_iter().find_map(opened)?;
        let (job, rest) = rest.split_once(" (deployed as ")?;
        let (name, spec) = rest.strip_suffix(')')?.split_once(", spec ")?;
        Some(Self { meaning, job: job.into(), deployed_as: name.into(), fingerprint: spec.into() })
    }

    pub fn job_name(&self) -> &str {
        self.job.split_once('/').map_or(&self.job, |(_, name)| name)
    }

    pub fn is_about(&self, job: &Object, own_namespace: &str) -> bool {
        match self.job.split_once('/') {
            Some((namespace, name)) => {
                let namespace = if namespace == "." { own_namespace } else { namespace };
                name == job.name && job.namespace.unwrap_or(own_namespace) == namespace
            }
            None => self.job == job.name,
        }
    }

    fn comment(&self) -> String {
        let Self { meaning, job, deployed_as, fingerprint } = self;
        format!("{}{job} (deployed as {deployed_as}, spec {fingerprint})", meaning.opening())
    }
}

pub fn is_carrier(object: &Object) -> bool {
    object.kind == "ConfigMap" && object.label("app.kubernetes.io/name") == Some(CARRIER)
}

/// Puts the marks on the first plain object that stays. Never on a hook: Helm 3 hides those, and a
/// chart may leave one out of its next render.
pub fn write(planner: &Planner, release: &Release, drafts: &[Draft], plan: &mut Plan) {
    let marks = drafts.iter().filter_map(|draft| draft.placement.as_ref()?.mark.as_ref());
    let comments: Vec<_> = marks.map(Mark::comment).collect();
    let dropped: HashSet<_> =
        drafts.iter().filter(|it| it.action.drops_the_job()).map(|it| it.job.id).collect();
    let mut staying = release.members().filter(|member| {
        member.provenance() == Provenance::Input
            && member.hook.is_none()
            && !dropped.contains(&member.id)
    });
    let on_object = staying.find_map(|object| {
        let above_metadata = |comment: &String| splice::comment(&object, "metadata", comment);
        comments.iter().map(above_metadata).collect::<Option<Vec<_>>>()
    });
    let homeless = if on_object.is_some() { &[] } else { &comments[..] };
    let lines: String = homeless.iter().map(|comment| format!("# {comment}\n")).collect();
    plan.splices.extend(on_object.into_iter().flatten());

    // Helm 4 stores no comment without an object. Once that object is live it stays, since Helm
    // loses track of what only a failed revision had.
    let seen = &planner.seen;
    let had_carrier = match seen.purpose() {
        Purpose::Preview => seen.past().deployed().is_some_and(|it| it.has_mark_carrier),
        _ => seen.past().all().any(|it| it.has_mark_carrier),
    };
    if had_carrier || !lines.is_empty() && seen.major() == Some(HelmMajor::Four) {
        let release = seen.helm.as_ref().and_then(|helm| helm.release.as_deref());
        let name = format!("{CARRIER}-{}", fingerprint::of(release.unwrap_or_default()));
        let metadata = json!({"name": name, "labels": {"app.kubernetes.io/name": CARRIER}});
        let metadata = yaml::to_yaml(&json!({"metadata": metadata}));
        plan.added += &format!("---\napiVersion: v1\nkind: ConfigMap\n{lines}{metadata}");
    } else if !lines.is_empty() {
        plan.added += &format!("---\n{lines}");
    }
}
