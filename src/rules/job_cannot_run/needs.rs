//! Objects and rights that a Job does not have at the moment when it runs.

use crate::effects::{Removal, Which};
use crate::fate::{Member, Moment};
use crate::manifest::{
    Access, Event, Permission, Reference, built_in_kind, group_of, is_cluster_scoped, is_valid_name,
};
use crate::rules::Draft;
use crate::text::wording;

pub fn lack<'a>(job: Member<'_, 'a>, moment: Moment) -> Option<Draft<'a>> {
    let references = job.pods().into_iter().flat_map(|pod| pod.references());
    let mut required = references
        .filter(|it| !it.is_optional && (it.kind, it.name) != ("ServiceAccount", "default"));
    (required.find_map(|reference| missing_object(job, moment, reference)))
        .or_else(|| missing_service(job, moment))
        .or_else(|| missing_right(job, moment))
}

fn when(job: Member, event: Event) -> &'static str {
    let is_argos = job.hook.is_some_and(|hook| hook.is_run_by_argo);
    if is_argos && event == Event::PreInstall { "the first sync" } else { event.name() }
}

fn missing_object<'a>(
    job: Member<'_, 'a>,
    moment: Moment,
    reference: Reference<'a>,
) -> Option<Draft<'a>> {
    let (event, kind) = (moment.event?, reference.kind);
    let copies: Vec<_> = job.release.find(kind, reference.name, job.namespace).collect();
    let Some(&object) = copies.first() else { return misnamed_account(job, moment, reference) };
    if copies.iter().any(|copy| moment.sees(copy)) {
        return None;
    }
    let own_hook = format!("a {} hook with a lower weight", event.name());
    let (why, help) = match event {
        _ if object.runs_on(event) => (
            "this is created after the Job",
            "give it a lower `helm.sh/hook-weight` than the Job's".into(),
        ),
        // A claim of its own would be empty.
        Event::PreInstall if kind == "PersistentVolumeClaim" && object.hook.is_none() => {
            ("this is created only after the pre-install hooks", later_start(job).into())
        }
        _ if object.lasting_user().is_some() || object.hook.is_none() => (
            match event {
                _ if object.hook.is_some() => "this hook does not exist at that event",
                Event::PreInstall => "this is created only after the pre-install hooks",
                _ => "this has been deleted by then",
            },
            format!(
                "give the Job a separate {kind} under another name, as {own_hook} and the policy `before-hook-creation,hook-succeeded`; turning this one \
                 into a hook would delete it at the next upgrade of an existing release"
            ),
        ),
        _ => ("this hook does not exist at that event", format!("make it {own_hook} too")),
    };
    let headline =
        format!("{job} cannot start at {}: {object} does not exist then", when(job, event));
    let draft = Draft::new(headline, reference.node.span(), "no Pod starts without it");
    Some(draft.also(object.span(), why).help(help))
}

/// An account from outside the release gets the benefit of the doubt, unless the release makes one
/// for this very event that nothing uses.
fn misnamed_account<'a>(
    job: Member<'_, 'a>,
    moment: Moment,
    reference: Reference<'a>,
) -> Option<Draft<'a>> {
    let event = moment.event.filter(|_| reference.kind == "ServiceAccount")?;
    let unused =
        job.release.unused_hook_accounts().find(|it| it.runs_on(event) && moment.sees(it))?;
    let headline = format!(
        "{job} names the ServiceAccount `{}`, which the release does not make",
        reference.name
    );
    let draft = Draft::new(headline, reference.node.span(), "no Pod starts without it");
    Some(
        draft
            .also(unused.span(), "nothing uses this one")
            .help(format!("write `serviceAccountName: {}`", unused.name)),
    )
}

fn missing_service<'a>(job: Member<'_, 'a>, moment: Moment) -> Option<Draft<'a>> {
    let event = moment.event.filter(|event| *event == Event::PreInstall)?;
    let (service, span) = job.contacted_hosts().iter().find_map(|host| {
        let copies: Vec<_> = job.release.find("Service", &host.name, job.namespace).collect();
        Some((*copies.first().filter(|_| !copies.iter().any(|copy| moment.sees(copy)))?, host.span))
    })?;
    let headline =
        format!("{job} cannot succeed at {}: {service} does not exist then", when(job, event));
    let draft = Draft::new(headline, span, "this has nothing to connect to");
    let draft = draft.also(service.span(), "this is created only after the pre-install hooks");
    Some(draft.help(later_start(job)))
}

fn later_start(job: Member) -> &'static str {
    // A workload that waits for a post-install hook never becomes ready.
    match job.may_delay_a_workload() {
        true => {
            "make it a plain Job with `jobsweep/ttl: never`, and put the chart's version in its name"
        }
        false => "run the Job at `post-install` instead, when the release's plain objects exist",
    }
}

fn missing_right<'a>(job: Member<'_, 'a>, moment: Moment) -> Option<Draft<'a>> {
    let name =
        Some(moment.account()).filter(|name| *name != "default" && !job.removals().is_empty())?;
    let (account, rights) =
        (job.release.find("ServiceAccount", name, job.namespace).next()?, moment.rights());
    let refused_verbs = |Removal { selection, verbs, .. }: &Removal| {
        let name =
            if let Which::Named(name) = &selection.which { Some(name.as_str()) } else { None };
        // Only the cluster knows what a custom resource's short name stands for.
        let kind = built_in_kind(&selection.resource)?;
        let namespace = selection.namespace.as_deref().filter(|_| !is_cluster_scoped(kind));
        let access = |verb| Access {
            verb,
            group: group_of(kind),
            resource: &selection.resource,
            name,
            namespace,
        };
        let refused =
            verbs.iter().copied().filter(|verb| rights.permit(access(verb)) == Permission::Denied);
        // kubectl sees a deletion through by `list` alone, only with more calls.
        Some(Vec::from_iter(refused)).filter(|refused| !refused.is_empty() && refused != &["watch"])
    };
    let (removal, verbs) = job.removals().iter().find_map(|it| Some((it, refused_verbs(it)?)))?;
    let resource = &removal.selection.resource;
    let only = match &removal.selection.which {
        Which::Named(name) if is_valid_name(name) => format!(" with `resourceNames: [{name}]`"),
        _ => String::new(),
    };
    let is_namespaced = built_in_kind(resource).is_some_and(|kind| !is_cluster_scoped(kind));
    let role = if is_namespaced { "Role" } else { "ClusterRole" };
    let grant = |verbs: &[&str]| {
        format!(
            "grant {} on `{resource}`{only} to {account}, by a {role} and a binding that exist when the Job runs",
            wording::names(verbs.iter().copied())
        )
    };
    let (headline, label, help) = match verbs.contains(&"delete") {
        true => (
            format!("{job} deletes {resource} without the right to"),
            "the API server refuses this",
            grant(&verbs),
        ),
        false => (
            format!("{job} waits for {resource} to go, without the right to look"),
            "this hangs on an object that does not go at once",
            match removal.selection.which {
                Which::Named(_) => format!("pass `--wait=false`, or {}", grant(&verbs)),
                _ => grant(&verbs),
            },
        ),
    };
    Some(Draft::new(headline, removal.span, label).help(help))
}
