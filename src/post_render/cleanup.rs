//! Before Kubernetes 1.23: decides which Jobs need a cleanup Job, and adds one per namespace.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Cleanup, CleanupBasis, Options, Plan};
use crate::fate::{Member, Provenance, Release};
use crate::finding::Action;
use crate::manifest::{Event, Policy, is_valid_name};
use crate::text::source::{Splice, line_break};
use crate::text::wording;

/// The official image, at the version that the cluster tests run.
pub const DEFAULT_IMAGE: &str = "registry.k8s.io/kubectl:v1.34.3";
pub const DEFAULT_USER: u32 = 65532;
/// Each target takes a container, and etcd limits the size of a Pod.
const MAX_TARGETS: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Hook,
    Job,
}

#[derive(Debug, Clone)]
pub struct CleanupOptions {
    /// None adds no cleanup Job.
    pub form: Option<Form>,
    /// Completes "a hook, because …".
    pub reason: &'static str,
    pub image: String,
    /// Empty takes the targets' own, as for `tolerations`.
    pub pull_secrets: Vec<String>,
    pub tolerations: Vec<Value>,
    pub node_selector: BTreeMap<String, String>,
    /// None leaves the choice to the platform.
    pub user: Option<u32>,
    /// The namespaces, as manifests state them, in which the deployer may not manage Roles.
    pub without_roles: Vec<Option<String>>,
}

impl Default for CleanupOptions {
    fn default() -> Self {
        Self {
            form: Some(Form::Hook),
            reason: "that leaves nothing behind",
            image: DEFAULT_IMAGE.into(),
            pull_secrets: Vec::new(),
            tolerations: Vec::new(),
            node_selector: BTreeMap::new(),
            user: Some(DEFAULT_USER),
            without_roles: Vec::new(),
        }
    }
}

impl CleanupOptions {
    pub fn under_helm3(self) -> Self {
        match self.form {
            Some(Form::Hook) => Self {
                form: Some(Form::Job),
                reason: "Helm 3 takes no hook from a post-renderer",
                ..self
            },
            _ => self,
        }
    }
}

pub fn add(text: &str, release: &mut Release, options: &Options, plan: &mut Plan) {
    note_own_cleanups(release, plan);
    let Some(form) = options.cleanup.form else { return };
    let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
    let mut left_out = Vec::new();
    let is_lingering =
        |job: &Member| job.hook.is_none() && job.on_success().lingers() && job.may_go();
    for job in release.jobs().filter(is_lingering) {
        let lacks_rights =
            options.cleanup.without_roles.iter().any(|it| it.as_deref() == job.namespace);
        let no_role = "this user may not create the Role that a cleanup Job needs";
        match obstacle(job, form).or(lacks_rights.then_some(no_role)) {
            Some(reason) => left_out.push((job.id, reason)),
            None => by_namespace.entry(job.namespace).or_default().push(job),
        }
    }
    let basis = CleanupBasis::new(form, release, options);
    for targets in by_namespace.values().flat_map(|jobs| jobs.chunks(MAX_TARGETS)) {
        let cleanup = Cleanup::new(targets, &basis);
        plan.added += &cleanup.documents();
        plan.actions.extend(targets.iter().map(|job| (job.id, Action::CleanupAdded)));
        let (what, when) = match form {
            Form::Hook => ("hook", "once successful".to_owned()),
            Form::Job => ("Job", format!("after {} s, if successful", cleanup.pause)),
        };
        let names = wording::names(targets.iter().map(|job| job.name));
        plan.notes.push(format!(
            "Added the cleanup {what} `{}`, which deletes {names} {when}.",
            cleanup.name
        ));
    }
    if !plan.added.is_empty() {
        plan.splices.push(append(text, release, &plan.added));
        plan.notes.extend(caveat(form, release.target.default_ttl(), release.target.helm_timeout));
    }
    left_out.into_iter().for_each(|(id, reason)| release.leave_alone(id, reason));
}

fn note_own_cleanups(release: &Release, plan: &mut Plan) {
    let cleanups = release.jobs().filter_map(|job| job.cleanup(Policy::Succeeded));
    let names: BTreeSet<_> = cleanups.map(|cleanup| cleanup.name).collect();
    if !names.is_empty() {
        let names = wording::names(names.into_iter());
        plan.notes
            .push(format!("Kept the cleanup Job {names}, as a TTL is not guaranteed before 1.23."));
    }
}

pub fn obstacle(job: Member, form: Form) -> Option<&'static str> {
    if !job.node.text_at(&["metadata", "name"]).is_some_and(is_valid_name)
        || !job.namespace.is_none_or(is_valid_name)
    {
        Some("it has no fixed, valid name for a cleanup Job to ask for")
    } else if job.stall().is_some() {
        Some("it looks as if it never finishes")
    } else if form == Form::Hook
        && job.deleters().any(|by| by.hook.is_none() || by.events().any(Event::follows_apply))
    {
        Some(
            "the chart sometimes deletes it, which would fail a cleanup hook; `--cleanup job` copes with that",
        )
    } else {
        None
    }
}

fn caveat(form: Form, pause: u32, timeout: u32) -> Option<String> {
    match form {
        Form::Hook => Some(format!(
            "The hook makes Helm wait for those Jobs, so one that outlasts Helm's --timeout \
             ({timeout} s) fails the release. `--cleanup job` does not wait."
        )),
        Form::Job => (pause < timeout).then(|| {
            format!("That is sooner than Helm's timeout ({timeout} s), so it can fail a slow `--wait-for-jobs`.")
        }),
    }
}

fn append(text: &str, release: &Release, documents: &str) -> Splice {
    let newline = if line_break(text, 0) == "\r\n" { "\r\n" } else { "\n" };
    let documents = documents.replace('\n', newline);
    // A line break after a block scalar that the input cuts off would change its value.
    let input = release.members().filter(|member| member.provenance() == Provenance::Input);
    let last = input.last().map(|object| object.node.document);
    match last.filter(|last| last.extent().end == text.len() && last.ends_inside_block_scalar()) {
        Some(last) if last.has_separator() => Splice::insert(last.extent().start, documents),
        Some(last) => Splice::insert(last.extent().start, format!("{documents}---{newline}")),
        None if text.ends_with('\n') => Splice::insert(text.len(), documents),
        None => Splice::insert(text.len(), format!("{newline}{documents}")),
    }
}
