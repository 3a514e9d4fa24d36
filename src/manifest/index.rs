//! Finds objects by name or label without a scan, which keeps large releases linear.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use super::{Binding, Object, Selector, may_share_namespace};
use crate::yaml::Node;

/// An object's place in the manifest.
pub type Id = usize;

pub const JOB_NAME_LABELS: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];

type Labelled<'a> = HashMap<(&'a str, &'a str), Vec<Id>>;

pub struct Index<'a> {
    pub objects: Vec<Object<'a>>,
    pub jobs: Vec<Id>,
    job_names: HashSet<&'a str>,
    /// Sorted by name, then namespace.
    by_name: Vec<Id>,
    /// Sorted by name read backwards.
    jobs_by_ending: OnceLock<Vec<Id>>,
    workloads_by_label: OnceLock<Labelled<'a>>,
    /// Bindings of a whole group are under the empty name.
    bindings_by_account: OnceLock<HashMap<&'a str, Vec<Id>>>,
}

impl<'a> Index<'a> {
    pub fn new(objects: Vec<Object<'a>>) -> Self {
        let mut by_name: Vec<Id> = (0..objects.len()).collect();
        by_name.sort_by_key(|&id| (objects[id].name, objects[id].namespace));
        let jobs: Vec<Id> = (0..objects.len()).filter(|&id| objects[id].is_job()).collect();
        Self {
            job_names: jobs.iter().map(|&id| objects[id].name).collect(),
            objects,
            jobs,
            by_name,
            jobs_by_ending: OnceLock::new(),
            workloads_by_label: OnceLock::new(),
            bindings_by_account: OnceLock::new(),
        }
    }

    pub fn is_job_name(&self, name: &str) -> bool {
        self.job_names.contains(name)
    }

    /// The objects called `name` that may be in `namespace`.
    pub fn named(
        &self,
        name: &str,
        namespace: Option<&str>,
    ) -> impl Iterator<Item = Id> + use<'_, 'a> {
        let all = equal_range(&self.by_name, |id| self.objects[id].name.cmp(name));
        let within = |wanted| equal_range(all, |id| self.objects[id].namespace.cmp(&wanted));
        let ranges =
            if namespace.is_some() { [within(None), within(namespace)] } else { [all, &[]] };
        ranges.into_iter().flatten().copied()
    }

    pub fn find(
        &self,
        kind: &str,
        name: &str,
        namespace: Option<&str>,
    ) -> impl Iterator<Item = &Object<'a>> {
        self.named(name, namespace).map(|id| &self.objects[id]).filter(move |o| o.kind == kind)
    }

    /// The Jobs whose names might have that start and that ending.
    pub fn jobs_between(&self, start: &str, ending: &str) -> Vec<Id> {
        let name = |id: Id| self.objects[id].name.bytes();
        let by_ending = self.jobs_by_ending.get_or_init(|| {
            let mut jobs = self.jobs.clone();
            jobs.sort_by(|&a, &b| name(a).rev().cmp(name(b).rev()));
            jobs
        });
        let starting =
            equal_range(&self.by_name, |id| name(id).take(start.len()).cmp(start.bytes()));
        let ending = equal_range(by_ending, |id| {
            name(id).rev().take(ending.len()).cmp(ending.bytes().rev())
        });
        let fewer = if starting.len() < ending.len() { starting } else { ending };
        fewer.iter().copied().filter(|&id| self.objects[id].is_job()).collect()
    }

    /// The Jobs and other workloads that might match, by their own labels or their Pods'.
    pub fn workloads_for(&self, selector: &Selector) -> Vec<Id> {
        let labelled = self.workloads_by_label.get_or_init(|| self.label_workloads());
        let carriers = |label| labelled.get(&label).map_or(&[][..], Vec::as_slice);
        match selector.required_labels().map(carriers).min_by_key(|ids| ids.len()) {
            Some(fewest) => fewest.to_vec(),
            None => (0..self.objects.len()).collect(),
        }
    }

    fn label_workloads(&self) -> Labelled<'a> {
        let mut labelled = Labelled::new();
        for (id, object) in self.objects.iter().enumerate() {
            let pods = object.pods();
            let own = object.node.get("metadata").filter(|_| object.is_job());
            let metadata = pods.iter().filter_map(|pod| pod.metadata).chain(own);
            let entries =
                metadata.filter_map(|metadata| metadata.get("labels")).flat_map(Node::entries);
            let stated = entries.filter_map(|(key, (_, value))| Some((key, value.text()?)));
            let implied =
                JOB_NAME_LABELS.iter().filter(|_| object.is_job()).map(|key| (*key, object.name));
            for label in stated.chain(implied) {
                let carriers = labelled.entry(label).or_insert_with(|| Vec::with_capacity(1));
                if carriers.last() != Some(&id) {
                    carriers.push(id);
                }
            }
        }
        labelled
    }

    /// The bindings that may apply to a ServiceAccount.
    pub fn bindings_of(&self, account: &str, namespace: Option<&str>) -> Vec<Binding<'_, 'a>> {
        let by_account = self.bindings_by_account.get_or_init(|| {
            let mut by_account = HashMap::<_, Vec<Id>>::new();
            for (id, object) in self.objects.iter().enumerate() {
                let Some(binding) = Binding::of(object) else { continue };
                let group = binding.binds_account_group().then_some("");
                for name in binding.accounts().map(|(name, _)| name).chain(group) {
                    by_account.entry(name).or_default().push(id);
                }
            }
            by_account
        });
        let is_it = |(name, place)| name == account && may_share_namespace(place, namespace);
        let ids = [account, ""].into_iter().filter_map(|name| by_account.get(name)).flatten();
        ids.map(|&id| Binding(&self.objects[id]))
            .filter(|binding| binding.binds_account_group() || binding.accounts().any(is_it))
            .collect()
    }
}

/// The run of a sorted slice for which `compare` says equal.
pub fn equal_range<T: Copy>(sorted: &[T], compare: impl Fn(T) -> std::cmp::Ordering) -> &[T] {
    let rest = &sorted[sorted.partition_point(|&item| compare(item).is_lt())..];
    &rest[..rest.partition_point(|&item| compare(item).is_eq())]
}
