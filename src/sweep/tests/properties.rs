//! What holds for any cluster. Each generated one knows what its revisions need, by construction.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;
use crate::sweep::resource::ESSENTIAL_KINDS;

const SEEDS: u64 = 150;

struct Generated {
    cluster: Cluster,
    /// For each revision, the hooks that it needs once it is the current one again.
    needs: Vec<BTreeSet<String>>,
    /// The Jobs that are held by something which lies outside the exception for Jobs.
    held_from_afar: BTreeSet<String>,
}

fn generate(random: &mut Rng) -> Generated {
    let (mut revisions, mut needs, mut hooks) = (Vec::new(), Vec::new(), Vec::new());
    for number in 0..random.usize(1..5) {
        let name = |stem| format!("{stem}-{number}");
        let (account, role) = (name("account"), name("role"));
        let own = [
            bare_job(&name("migrate")),
            core("ConfigMap", &name("config")),
            core("ServiceAccount", &account),
            object(RBAC, "Role", &role, json!({})),
            binding(&name("binding"), &role, &[&account]),
        ];
        let mut objects = Vec::from(own.map(|it| hook_at("pre-install,post-upgrade", it)));
        hooks.extend(objects.clone());
        let mut needed = BTreeSet::new();
        for user in 0..random.usize(..3) {
            let mut pick = |stem| format!("{stem}-{}", random.usize(..=number));
            let (awaited, mounted, account) = (pick("migrate"), pick("config"), pick("account"));
            let script = if random.bool() { wait_for(&awaited) } else { "serve".into() };
            let name = format!("user-{number}-{user}");
            let workload = match random.u8(..3) {
                0 => object("apps/v1", "Deployment", &name, running(&script)),
                1 => job(&name, &script, "Complete"),
                _ => hook_at("pre-rollback", merged(bare_job(&name), running(&script))),
            };
            needed.extend((script != "serve").then_some(awaited));
            objects.push(if random.bool() {
                needed.insert(mounted.clone());
                mounting(&mounted, workload)
            } else {
                needed.extend(
                    ["account", "role", "binding"].map(|it| account.replace("account", it)),
                );
                with_pod(workload, json!({"serviceAccountName": account}))
            });
        }
        revisions.push(objects);
        needs.push(needed);
    }
    let mut cluster = Cluster::upgraded(revisions).with(hooks.clone());
    match random.u8(..5) {
        0 => cluster.revisions.last_mut().unwrap().0 = "uninstalled",
        1 => (cluster.revisions, needs) = (Vec::new(), Vec::new()),
        _ => {}
    }

    let mut held_from_afar = BTreeSet::new();
    for number in 0..random.usize(..4) {
        let target = &hooks[random.usize(..hooks.len())]["metadata"];
        let (name, uid) = (target["name"].as_str().unwrap(), &target["uid"]);
        let waiter = deployment(&format!("{} -n ns", wait_for(name)));
        let (outsider, is_afar) = match random.u8(..5) {
            0 => (waiter, false),
            1 => (with_metadata(waiter, json!({"namespace": "other"})), true),
            2 => (object("a.example/v1", "Thing", "thing", json!({"spec": {"uses": name}})), false),
            3 => (
                with_metadata(core("Secret", "owned"), json!({"ownerReferences": [{"uid": uid}]})),
                true,
            ),
            _ => (labelled(core("LimitRange", "sign")), true),
        };
        if is_afar && outsider["kind"] == "LimitRange" {
            held_from_afar.extend(
                cluster.live.iter().map(|it| it["metadata"]["name"].as_str().unwrap().to_owned()),
            );
        }
        held_from_afar.extend(is_afar.then(|| name.to_owned()));
        cluster.live.push(with_metadata(outsider, json!({"uid": number.to_string()})));
    }
    cluster.scope.rollback_depth = random.bool().then(|| random.usize(..3));
    Generated { cluster, needs, held_from_afar }
}

/// The cluster as a user sees it who may list some kinds only in `ns`, or nowhere.
fn with_fewer_rights(cluster: &Cluster, random: &mut Rng) -> Snapshot {
    let mut blind_spots = Vec::new();
    let mut live = cluster.live.clone();
    for resource in BTreeSet::from_iter(cluster.live.iter().map(resource_of)) {
        if random.u8(..6) == 0 {
            let seen_in = random.bool().then(|| "ns".to_owned());
            live.retain(|it| {
                resource_of(it) != resource
                    || it["metadata"]["namespace"].as_str() == seen_in.as_deref()
            });
            blind_spots.push(BlindSpot {
                seen_in,
                is_refusal: true,
                ..BlindSpot::of_kind(&resource, "403".into())
            });
        }
    }
    let mut snapshot = cluster.snapshot_of(&live, blind_spots);
    match random.u8(..8) {
        0 => snapshot.records = Records { failure: Some("403".into()), ..Records::default() },
        1 => {
            (snapshot.records.failure, snapshot.records.seen_in) =
                (Some("403".into()), Some("ns".into()))
        }
        _ => {}
    }
    snapshot
}

#[test]
fn nothing_is_deletable_that_a_reachable_revision_needs() {
    let mut deleted = 0;
    for seed in 0..SEEDS {
        let random = &mut Rng::with_seed(seed);
        let Generated { cluster, needs, .. } = generate(random);
        let is_deployed = cluster.revisions.last().is_some_and(|(status, _)| *status == "deployed");
        let reachable =
            cluster.scope.rollback_depth.map_or(usize::MAX, |it| it + usize::from(is_deployed));
        let needed: BTreeSet<_> = needs.iter().rev().take(reachable).flatten().collect();
        for snapshot in [cluster.snapshot(), with_fewer_rights(&cluster, random)] {
            for name in deletable(&Plan::new(&snapshot, &cluster.scope)) {
                assert!(!needed.contains(&name), "seed {seed}: {name}");
                deleted += 1;
            }
        }
    }
    assert!(deleted > SEEDS, "only {deleted} were deletable at all");
}

#[test]
fn fewer_rights_never_delete_more() {
    let (mut spared, mut exceptions) = (0, 0);
    for seed in 0..SEEDS {
        let random = &mut Rng::with_seed(seed);
        let Generated { cluster, held_from_afar, .. } = generate(random);
        let with_all_rights = cluster.deletable();
        for _ in 0..4 {
            let snapshot = with_fewer_rights(&cluster, random);
            let plan = Plan::new(&snapshot, &cluster.scope);
            spared += with_all_rights.len().saturating_sub(plan.deletable().count());
            for extra in plan.deletable().filter(|it| !with_all_rights.contains(&it.name)) {
                let hides_workloads = |spot: &BlindSpot| {
                    ESSENTIAL_KINDS.iter().any(|&kind| spot.hides(kind, Some("ns")))
                };
                let is_the_exception = extra.kind == "Job"
                    && held_from_afar.contains(&extra.name)
                    && !snapshot.blind_spots.iter().any(hides_workloads)
                    && !plan.warnings.is_empty();
                assert!(is_the_exception, "seed {seed}: {extra:?}");
                exceptions += 1;
            }
        }
    }
    assert!(spared > SEEDS as usize && exceptions > 0, "{spared} spared, {exceptions} exceptions");
}
