use super::{Check, Draft, Example, Rule};
use crate::effects::shell::{base_name, is_shell};
use crate::effects::{Removal, Which};
use crate::fate::{Member, Moment};
use crate::finding::Severity;
use crate::manifest::version::KubeVersion;
use crate::manifest::{
    Access, Container, Event, Image, Permission, built_in_kind, group_of, is_cluster_scoped,
};

pub const RULE: Rule = Rule {
    name: "job-cannot-run",
    level: Severity::Warning,
    what: "A hook or a cleanup Job lacks its ServiceAccount, its rights or a usable image.",
    why: "\
Plain objects do not exist yet at `pre-install`, and are gone at `post-delete`; hooks of one event
are created by weight, then by name. A Job that lacks something at that moment hangs or fails, and
blocks the release. So does one whose kubectl image has no shell for its script, or a tag that
cannot be pulled.",
    example: Example::new(
        "
 apiVersion: v1
 kind: ServiceAccount
 metadata:
   name: setup
+  annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: '-1', helm.sh/hook-delete-policy: hook-succeeded}
 ---
 apiVersion: batch/v1
 kind: Job
 metadata:
   name: setup
   annotations: {helm.sh/hook: pre-install}
 spec:
   ttlSecondsAfterFinished: 600
   template:
     spec:
       restartPolicy: Never
       serviceAccountName: setup
       containers: [{name: setup, image: example/shop:1}]
",
    ),
    fix: "\
Make the ServiceAccount, its Role and its binding hooks of the same event with a lower weight, and
grant `delete` on what the Job deletes. Give `registry.k8s.io/kubectl` arguments, not a script.",
    checks: &[Check::Jobs(check)],
    ..Rule::BASE
};

const OFFICIAL_IMAGE: &str = "registry.k8s.io/kubectl";

fn check<'a>(job: Member<'_, 'a>) -> Option<Draft<'a>> {
    if job.hook.is_none() && job.removals().is_empty() {
        return None;
    }
    // Argo CD orders by waves and Helm 3 hides hooks, so what exists when is then unknown.
    let knows_order = !job.hook.is_some_and(|hook| hook.is_argo) && !job.target().hooks_hidden;
    let mut moments = job.moments().filter(|_| knows_order);
    let lacking =
        moments.find_map(|moment| lacks_account(job, moment).or_else(|| lacks_right(job, moment)));
    lacking.or_else(|| job.containers().find_map(|container| unusable_image(job, container)))
}

fn accounts<'r, 'a>(job: Member<'r, 'a>) -> Vec<Member<'r, 'a>> {
    let name =
        job.pods().first().map(|pod| pod.service_account_name()).filter(|name| *name != "default");
    name.into_iter()
        .flat_map(|name| job.release.find("ServiceAccount", name, job.namespace))
        .collect()
}

fn lacks_account<'a>(job: Member<'_, 'a>, moment: Moment) -> Option<Draft<'a>> {
    let (accounts, event) = (accounts(job), moment.event?);
    let account =
        accounts.first().filter(|_| !accounts.iter().any(|account| moment.sees(account)))?;
    let why = match event {
        _ if account.runs_on(event) => "Helm creates this after the Job",
        _ if account.hook.is_some() => "this hook does not exist at that event",
        Event::PreInstall => "Helm creates this only after the pre-install hooks",
        _ => "Helm has deleted this by then",
    };
    let headline = format!("{job} cannot start at {}: {account} does not exist then", event.name());
    let draft = Draft::new(
        headline,
        job.pods().first()?.service_account()?.span(),
        "no Pod is created without it",
    );
    let help = format!(
        "make the ServiceAccount a {} hook with a lower `helm.sh/hook-weight` than the Job's",
        event.name()
    );
    Some(draft.also(account.span(), why).help(help))
}

fn lacks_right<'a>(job: Member<'_, 'a>, moment: Moment) -> Option<Draft<'a>> {
    let account = *accounts(job).first()?;
    let is_refused = |Removal { selection, verbs, .. }: &Removal| {
        let name =
            if let Which::Named(name) = &selection.which { Some(name.as_str()) } else { None };
        // Only the cluster knows what a custom resource's short name stands for.
        let Some(kind) = built_in_kind(&selection.resource) else { return false };
        let namespace = selection.namespace.as_deref().filter(|_| !is_cluster_scoped(kind));
        let access = Access {
            verb: "delete",
            group: group_of(kind),
            resource: &selection.resource,
            name,
            namespace,
        };
        !verbs.is_empty() && moment.rights().permit(access) == Permission::Denied
    };
    let removal = job.removals().iter().find(|removal| is_refused(removal))?;
    let resource = &removal.selection.resource;
    let draft = Draft::new(
        format!("{job} deletes {resource} without the right to"),
        removal.span,
        "the API server refuses this",
    );
    Some(draft.help(format!("grant `delete` on `{resource}` to {account}, by a role and a binding that exist when the Job runs")))
}

fn unusable_image<'a>(job: Member<'_, 'a>, container: Container<'a>) -> Option<Draft<'a>> {
    let image = container.image();
    let lacks_shell = [OFFICIAL_IMAGE, "rancher/kubectl"].contains(&image.repository);
    let wants_shell = container
        .first_command_word()
        .and_then(|word| word.text())
        .is_some_and(|word| is_shell(base_name(word)));
    let (problem, help) = if lacks_shell && wants_shell {
        (
            "this image has no shell for the container's script",
            "give kubectl its arguments directly, or use an image with a shell",
        )
    } else {
        tag_problem(image)?
    };
    Some(
        Draft::new(
            format!("{job} cannot run with its image"),
            container.image_node().span(),
            problem,
        )
        .help(help),
    )
}

fn tag_problem(image: Image) -> Option<(&'static str, &'static str)> {
    const USE_OFFICIAL: &str =
        "use a full version of the official image, such as `registry.k8s.io/kubectl:v1.34.3`";
    let tag = image.tag?;
    let is_well_formed = tag.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && tag.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    let version = tag.parse::<KubeVersion>().ok();
    let is_official_tag = |version: &KubeVersion| {
        *version >= KubeVersion::new(1, 28, 0) && tag == format!("v{version}")
    };
    match image.repository {
        _ if !is_well_formed => Some((
            "this is not a valid image tag",
            "a tag is letters, digits, `_`, `.` and `-`; if it is the cluster's version, cut the vendor's suffix off",
        )),
        _ if image.digest.is_some() => None,
        "bitnami/kubectl" if version.is_some() => {
            Some(("versioned tags of this image were withdrawn in August 2025", USE_OFFICIAL))
        }
        OFFICIAL_IMAGE if version.is_some_and(|version| !is_official_tag(&version)) => {
            Some(("this image has only full `vX.Y.Z` tags, from 1.28 on", USE_OFFICIAL))
        }
        _ => None,
    }
}
