//! Objects that a hook needs, and that are not there at the moment when it runs.

use crate::effects::dealings::{ApiCall, Host};
use crate::fate::Member;
use crate::fate::timeline::{Absence, Cause, HelmCommand, Identity, Moment, Phase, Presence};
use crate::finding::Severity;
use crate::manifest::{Event, Policy, Reference};
use crate::rules::{Draft, is_custom};

pub fn lack<'a>(moment: Moment<'_, 'a>) -> Option<Draft<'a>> {
    let job = moment.workload;
    let required = job.required_references().into_iter();
    super::gravest(required.filter_map(|reference| missing_reference(moment, reference))).or_else(
        || {
            let dealings = job.dealings()?;
            (dealings.hosts.iter().find_map(|host| missing_server(moment, host)))
                .or_else(|| dealings.calls.iter().find_map(|call| missing_operand(moment, call)))
        },
    )
}

fn missing_reference<'a>(moment: Moment<'_, 'a>, reference: Reference<'a>) -> Option<Draft<'a>> {
    let Moment { workload: job, time, .. } = moment;
    let object = Identity::built_in(reference.kind, reference.name, job.namespace);
    let absence = match moment.presence(object) {
        Presence::Unknown => return misnamed_account(moment, reference),
        Presence::Present(step) if matches!(step.cause, Cause::Manifest) => {
            return missing_key(moment, reference, step.by);
        }
        Presence::Present(_) => return None,
        Presence::Absent(absence) => absence,
    };
    let culprit = absence.culprit();
    // A hook that we cannot follow may have made what another one only describes.
    let is_earlier = |event| matches!(event, Event::PreInstall | Event::PostInstall);
    let is_hooks = !matches!(absence, Absence::Later(_)) && culprit.hook.is_some();
    if is_hooks
        && job.release.opaque_hook_has_permission("create", object, is_earlier)
        && time.command != HelmCommand::Install
    {
        return None;
    }
    let help = match absence {
        Absence::Later(step) if step.time.phase == time.phase && time.is_argo() => {
            format!("give {culprit} an earlier `argocd.argoproj.io/sync-wave` than the Job's")
        }
        Absence::Later(step) if step.time.phase == time.phase => {
            format!("give {culprit} a lower `helm.sh/hook-weight` than the Job's")
        }
        // A claim of its own would be empty.
        Absence::Later(_) if object.kind == "PersistentVolumeClaim" && culprit.hook.is_none() => {
            later_start(moment).into()
        }
        Absence::Deleted(step) if matches!(step.cause, Cause::Script { .. }) => {
            format!("run this Job before {culprit}")
        }
        _ if culprit.hook.is_none() || culprit.lasting_user().is_some() => {
            own_copy(moment, culprit.kind)
        }
        _ => format!("make {culprit} {} too", earlier_hook(moment)),
    };
    let headline = format!("{job} cannot start at {time}: {object} does not exist then");
    let draft = Draft::new(headline, reference.node.span(), "no Pod starts without it");
    let draft = draft.also(culprit.span(), explanation(absence)).help(help);
    let is_plain = matches!(absence, Absence::Later(step) if matches!(step.cause, Cause::Manifest))
        && culprit.hook.is_none();
    let is_sure = is_plain && is_helms_first_step(moment) && !may_come_earlier(culprit, moment);
    Some(if is_sure { draft.by_default(Severity::Error) } else { draft })
}

/// Render may be serving an upgrade, which no fault of the install should stop.
fn is_helms_first_step(Moment { workload: job, time, .. }: Moment) -> bool {
    let target = job.target();
    time.event() == Some(Event::PreInstall)
        && !target.gitops.may_be_argo_cd()
        && !target.is_post_renderer
}

/// Whether the plain object may exist when the `pre-install` hook starts, or may not be needed.
fn may_come_earlier(object: Member, Moment { workload: job, time, .. }: Moment) -> bool {
    let release = job.release;
    let at_pre_install = |event| event == Event::PreInstall;
    let has_right = release.opaque_hook_has_permission("create", object.identity(), at_pre_install);
    // The operator behind a custom resource can make anything.
    let may_make_it = |hook: Member| if hook.runs_once() { has_right } else { is_custom(&hook) };
    let starts_earlier = |hook: &Member| hook.times(HelmCommand::Install).any(|start| start < time);
    let mut earlier_hooks = release.members().filter(starts_earlier);
    object.has_keep_policy()
        || object.facts().has_lookup
        || job.facts().has_lookup
        || earlier_hooks.any(may_make_it)
}

/// `present` is the manifest that the object was last written from.
fn missing_key<'a>(
    moment: Moment<'_, 'a>,
    reference: Reference<'a>,
    present: Member<'_, 'a>,
) -> Option<Draft<'a>> {
    let Moment { workload: job, time, .. } = moment;
    // A key that no manifest states may be added at run time.
    let (key, later) = reference.keys().find_map(|key| {
        let name = key.text().filter(|name| !present.has_key(name))?;
        Some((key, job.release.copies_of(&present).find(|copy| copy.has_key(name))?))
    })?;
    let headline =
        format!("{job} cannot start at {time}: {present} has no key `{}` then", key.text()?);
    let draft = Draft::new(headline, key.span(), "no Pod starts without it");
    Some(
        draft
            .also(later.span(), "this gets the key at another step")
            .help(own_copy(moment, later.kind)),
    )
}

/// An account from outside the release gets the benefit of the doubt, unless the release makes one
/// for this very event that nothing uses.
fn misnamed_account<'a>(moment: Moment<'_, 'a>, reference: Reference<'a>) -> Option<Draft<'a>> {
    let Moment { workload: job, time, .. } = moment;
    let event = time.event().filter(|_| reference.kind == "ServiceAccount")?;
    let mut accounts = job.release.unused_hook_accounts();
    let unused = accounts
        .find(|account| account.runs_on(event) && moment.misses(account.identity()).is_none())?;
    let headline = format!(
        "at {time}, {job} names the ServiceAccount `{}`, which the release does not make",
        reference.name
    );
    let draft = Draft::new(headline, reference.node.span(), "no Pod starts without it");
    let draft = draft.also(unused.span(), "nothing uses this one");
    Some(draft.help(format!("write `serviceAccountName: {}`", unused.name)))
}

/// The Service behind the host, or every workload behind that.
fn missing_server<'a>(moment: Moment<'_, 'a>, host: &Host<'a>) -> Option<Draft<'a>> {
    let Moment { workload: job, time, .. } = moment;
    let service = job.service_behind(host)?;
    let absence = moment.misses(service.identity()).or_else(|| {
        let selects = service.selection();
        let servers = job.release.lasting_workloads().filter(|workload| selects(workload.object()));
        let absences: Option<Vec<_>> =
            servers.map(|server| moment.misses(server.identity())).collect();
        absences?.pop()
    })?;
    let missing = if absence.culprit().is_lasting_workload() { absence.culprit() } else { service };
    let headline = format!("{job} cannot succeed at {time}: {missing} does not exist then");
    let draft = Draft::new(headline, host.span, "this has nothing to connect to");
    Some(draft.also(absence.culprit().span(), explanation(absence)).help(other_start(moment)))
}

fn missing_operand<'a>(moment: Moment<'_, 'a>, call: &ApiCall<'a>) -> Option<Draft<'a>> {
    let Moment { workload: job, time, .. } = moment;
    let name = call.name.as_deref().filter(|_| call.needs_its_object)?;
    let object = job.release.identity_of(&call.resource, name, call.namespace.as_deref())?;
    let stated = call.namespace.as_deref().filter(|_| object.is_namespaced());
    stated
        .is_none_or(|namespace| job.release.is_likely_in(object.namespace, namespace))
        .then_some(())?;
    let absence = moment.misses(object)?;
    let object = job.release.printable_identity(object);
    let headline = format!("{job} fails at {time}: {object} does not exist then");
    let draft = Draft::new(headline, call.span, "this ends with \"not found\"");
    let help =
        if call.deleting.is_some() { "pass `--ignore-not-found`" } else { other_start(moment) };
    Some(draft.also(absence.culprit().span(), explanation(absence)).help(help))
}

/// A pre-delete hook that fails stops the uninstall, and then runs again at the next attempt.
pub fn unrepeatable_deletion<'a>(job: Member<'_, 'a>) -> Option<Draft<'a>> {
    let mut calls = job.dealings().filter(|_| job.runs_on(Event::PreDelete))?.calls.iter();
    let call = calls.find(|call| call.deleting.is_some() && call.needs_its_object)?;
    let headline = format!(
        "{job} fails at pre-delete once `{}` is gone, so an interrupted uninstall cannot be repeated",
        job.release.printable(call.name.as_ref()?)
    );
    let draft = Draft::new(headline, call.span, "the second time, this ends with \"not found\"");
    Some(draft.help("pass `--ignore-not-found`").at_most(Severity::Note))
}

/// What to write beside the culprit.
pub fn explanation(absence: Absence) -> String {
    match absence {
        Absence::OtherEvent(_) => "this hook is made at other events only".into(),
        Absence::Later(step) => match (step.cause, step.time.command) {
            (Cause::Made(_), _) => "this makes it, but only after the Job".into(),
            _ if step.by.hook.is_some() => "this is created after the Job".into(),
            (_, HelmCommand::Upgrade) => "this is new, and created only after the Job".into(),
            _ => "this is created only after the Job".into(),
        },
        Absence::Deleted(step) => match step.cause {
            Cause::Policy(Policy::Succeeded) => {
                format!("its policy has deleted it at {}", step.time)
            }
            Cause::Script { .. } => format!("this has deleted it at {}", step.time),
            _ => "this has been deleted by then".into(),
        },
    }
}

fn earlier_hook(moment: Moment) -> String {
    format!("a {} hook with a lower weight", moment.time.hook_word(&moment.workload))
}

pub fn own_copy(moment: Moment, kind: &str) -> String {
    format!(
        "give the Job a separate {kind} under another name, as {} and the policy `before-hook-creation,hook-succeeded`; turning this one into a hook \
         would delete it at the next upgrade",
        earlier_hook(moment)
    )
}

fn other_start(moment: Moment) -> &'static str {
    match (moment.time.command, moment.time.phase) {
        (HelmCommand::Uninstall, Phase::After) => {
            "run the Job at `pre-delete` instead, when the release's plain objects still exist"
        }
        (HelmCommand::Install | HelmCommand::Upgrade, Phase::Before) => later_start(moment),
        _ => "run the Job at an event when that exists, or let it go on without",
    }
}

fn later_start(moment: Moment) -> &'static str {
    // A workload that waits for a post-install hook never becomes ready.
    match moment.time.command {
        _ if moment.workload.may_delay_a_workload() => {
            "make it a plain Job with `jobsweep/ttl: never`, and put the chart's version in its name"
        }
        HelmCommand::Upgrade => {
            "run the Job at `post-upgrade` instead, when the new plain objects exist"
        }
        _ => "run the Job at `post-install` instead, when the release's plain objects exist",
    }
}
