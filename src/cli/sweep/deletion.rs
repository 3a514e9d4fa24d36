//! Deletes leftovers, and keeps looking until they are really gone.

use std::collections::{BTreeMap, HashMap};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::host::cluster::{Cluster, Listing};
use crate::parallel;
use crate::sweep::{Leftover, Resource};

const POLL: Duration = Duration::from_millis(500);

pub fn delete(cluster: &Cluster, resources: &[Resource], leftovers: &mut [Leftover], timeout: u32) {
    let resource_of = |leftover: &Leftover| {
        resources.iter().find(|resource| {
            resource.kind == leftover.kind && resource.api_version == leftover.api_version
        })
    };
    // Webhooks first: one with no Service behind it can refuse the other deletions.
    let (webhooks, others): (Vec<_>, Vec<_>) = leftovers
        .iter_mut()
        .filter(|leftover| leftover.deletable)
        .partition(|leftover| leftover.is_webhook);
    let mut pending = BTreeMap::<_, Vec<_>>::new();
    for batch in [webhooks, others] {
        let results = parallel::map(&batch, |leftover| {
            let resource =
                resource_of(leftover).context("the cluster no longer serves this kind")?;
            cluster.delete(leftover, resource).map(|()| resource)
        });
        for (leftover, result) in batch.into_iter().zip(results) {
            match result {
                Ok(resource) => pending
                    .entry((resource, leftover.namespace.clone()))
                    .or_default()
                    .push(leftover),
                Err(error) => leftover.reason = format!("not deleted: {error:#}"),
            }
        }
    }

    let deadline = Instant::now() + Duration::from_secs(timeout.into());
    loop {
        // A look that fails proves nothing, and the next one may work.
        let looks: Vec<_> = pending
            .iter_mut()
            .map(|((resource, namespace), group)| {
                look(cluster, resource, namespace.as_deref(), group)
            })
            .collect();
        if Instant::now() >= deadline {
            for (group, look) in pending.values_mut().zip(looks) {
                group.iter_mut().for_each(|leftover| match &look {
                    Ok(()) => leftover.note_timeout(),
                    Err(error) => {
                        leftover.reason = format!("could not see whether it is gone: {error:#}")
                    }
                });
            }
            return;
        }
        pending.retain(|_, group| !group.is_empty());
        if pending.is_empty() {
            return;
        }
        thread::sleep(POLL);
    }
}

/// Drops from `group` those that have gone.
fn look(
    cluster: &Cluster,
    resource: &Resource,
    namespace: Option<&str>,
    group: &mut Vec<&mut Leftover>,
) -> Result<()> {
    let listing = cluster.list(&[resource], namespace, &[])?;
    anyhow::ensure!(listing.refused.is_empty(), "not allowed to list {}", resource.plural);
    let documents = listing.documents()?;
    let objects = Listing::objects(&documents)?;
    let present: HashMap<_, _> = objects.iter().map(|object| (object.uid(), object)).collect();
    group
        .iter_mut()
        .for_each(|leftover| leftover.observe(present.get(leftover.uid.as_str()).copied()));
    group.retain(|leftover| !leftover.deleted);
    Ok(())
}
