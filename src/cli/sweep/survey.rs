//! Reads a cluster's objects and Helm's records, in a number of calls that no object adds to.

use std::collections::{BTreeSet, HashSet};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};

use crate::cli::args::SweepArgs;
use crate::host::cluster::{Cluster, Listing};
use crate::parallel;
use crate::report::SweepReport;
use crate::sweep::{self, Records, ReleaseRecord, Resource, Scope, View};
use crate::text::wording;

pub fn survey(
    cluster: &Cluster,
    resources: &[Resource],
    scope: &Scope,
    args: &SweepArgs,
) -> Result<SweepReport> {
    // Objects first: an install that starts in between then shows in the records, as in progress.
    let namespace = scope.namespace.as_deref();
    let wanted: Vec<_> = resources.iter().filter(|resource| resource.may_be_leftover()).collect();
    let inside = cluster.list(&wanted, namespace, &["--selector=owner!=helm"])?;
    if inside.refused.contains("jobs") {
        bail!("this user may not list Jobs in {}", namespace.unwrap_or("every namespace"));
    }
    let users: Vec<_> = resources.iter().filter(|resource| resource.may_use_leftovers()).collect();
    let others = |namespace| {
        cluster.list(&users, None, &[&format!("--field-selector=metadata.namespace!={namespace}")])
    };
    let outside = namespace.map(others).transpose()?.unwrap_or_default();

    let (inside_documents, outside_documents) = (inside.documents()?, outside.documents()?);
    let mut objects = Listing::objects(&inside_documents)?;
    let mut seen = HashSet::new();
    objects.retain(|object| seen.insert(object.uid()));
    let in_scope = objects.len();
    objects.extend(Listing::objects(&outside_documents)?);
    let view = View {
        objects,
        in_scope,
        refused: inside.refused.clone(),
        covers_all_namespaces: outside.refused.is_empty(),
        now: SystemTime::now(),
    };

    let records = read_records(cluster, scope, &view)?;
    let namesakes = records.releases.iter().filter(|record| is_in_scope(record, scope)).count();
    if args.delete && scope.release.is_some() && namesakes > 1 {
        bail!("{namesakes} namespaces have a release of that name; choose one with -n");
    }
    let mut leftovers = sweep::leftovers(&view, &records, scope);
    let found = leftovers.len();
    leftovers.retain(|leftover| leftover.age_seconds >= scope.minimum_age);
    for leftover in leftovers.iter_mut().filter(|leftover| leftover.needs_decision) {
        leftover.delete_command = cluster.delete_command(leftover);
    }
    Ok(SweepReport {
        context: cluster.context.clone(),
        namespace: scope.namespace.clone(),
        too_young: found - leftovers.len(),
        leftovers,
        warnings: warnings(&inside.refused, &records),
    })
}

fn is_in_scope(record: &ReleaseRecord, scope: &Scope) -> bool {
    scope.namespace.as_ref().is_none_or(|name| *name == record.namespace)
        && scope.release.as_ref().is_none_or(|name| *name == record.name)
}

fn read_records(cluster: &Cluster, scope: &Scope, view: &View) -> Result<Records> {
    let mut records = Records::default();
    let mut covered = None;
    let mut releases = cluster.releases(None)?;
    records.covers_all_namespaces = releases.is_some();
    if releases.is_none() && scope.namespace.is_some() {
        covered = scope.namespace.as_deref();
        releases = cluster.releases(covered)?;
    }
    let Some(releases) = releases else { return Ok(records) };
    records.covered_namespace = covered.map(Into::into);
    let is_listed = |(namespace, name): &(String, String)| {
        releases.iter().any(|record| (&record.namespace, &record.name) == (namespace, name))
    };
    records.unreadable =
        cluster.stored_releases(covered)?.into_iter().filter(|stored| !is_listed(stored)).collect();
    records.releases = releases;

    // Every release's, since one may put objects in another namespace, or take a name over.
    add_revisions(&mut records, true, |release| current_revisions(cluster, release));
    let labels = view.labels_of_unclaimed_hooks(&records);
    if !labels.is_empty() {
        let earlier_hooks = |release: &ReleaseRecord| {
            // A release elsewhere may have put its hooks here.
            let is_wanted = is_in_scope(release, scope) || labels.contains(&Some(&release.name));
            let history = if is_wanted { cluster.history(release)? } else { Vec::new() };
            history
                .iter()
                .map(|entry| cluster.recorded(release, &entry.revision.to_string(), "hooks"))
                .collect()
        };
        add_revisions(&mut records, false, earlier_hooks);
    }
    Ok(records)
}

/// The latest revision, and after a failure also the one that is still deployed.
fn current_revisions(cluster: &Cluster, release: &ReleaseRecord) -> Result<Vec<String>> {
    if release.is_uninstalled() {
        return Ok(Vec::new());
    }
    let mut revisions = BTreeSet::from([release.revision.clone()]);
    if release.status != "deployed" {
        let history = cluster.history(release)?;
        revisions.extend(
            history
                .iter()
                .rfind(|entry| entry.status == "deployed")
                .map(|entry| entry.revision.to_string()),
        );
    }
    let whole = |revision: &String| {
        Ok(cluster.recorded(release, revision, "manifest")?
            + "\n---\n"
            + &cluster.recorded(release, revision, "hooks")?)
    };
    revisions.iter().map(whole).collect()
}

fn add_revisions(
    records: &mut Records,
    is_current: bool,
    read: impl Fn(&ReleaseRecord) -> Result<Vec<String>> + Sync,
) {
    for (index, revisions) in parallel::map(&records.releases, read).into_iter().enumerate() {
        let add = |text| records.add_revision(index, text, is_current).context("unreadable record");
        if revisions.and_then(|revisions| revisions.into_iter().try_for_each(add)).is_err() {
            let ReleaseRecord { name, namespace, .. } = records.releases[index].clone();
            records.unreadable.push((namespace, name));
        }
    }
}

fn warnings(refused: &BTreeSet<String>, records: &Records) -> Vec<String> {
    let unreadable: BTreeSet<_> =
        records.unreadable.iter().map(|(_, name)| name.as_str()).collect();
    let warnings = [
        (!refused.is_empty()).then(|| {
            format!("Could not list {}.", wording::names(refused.iter().map(String::as_str)))
        }),
        (!records.covers_all_namespaces)
            .then(|| "Not allowed to read Helm's records in every namespace.".into()),
        (!unreadable.is_empty()).then(|| {
            format!(
                "Helm could not read the records of {}.",
                wording::names(unreadable.into_iter())
            )
        }),
    ];
    warnings.into_iter().flatten().collect()
}
