//! Helm's records: which releases there are, and what each revision holds.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::sync::Arc;
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde::Deserialize;

const GZIP_MAGIC: [u8; 3] = [0x1f, 0x8b, 0x08];

/// Names a record, and differs once Helm has written to it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    pub release: String,
    pub namespace: String,
    pub version: String,
}

#[derive(Debug, Clone)]
pub struct Revision {
    pub stamp: Stamp,
    pub number: u32,
    pub status: String,
    pub created: Option<SystemTime>,
    /// Its manifest and its hooks. None if the record is unreadable.
    pub manifests: Option<Arc<str>>,
}

/// The records of one name, or of any, in one namespace, or in any.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecordFilter {
    pub release: Option<String>,
    pub namespace: Option<String>,
}

/// One release's revisions, oldest first. There is at least one.
#[derive(Debug, Clone)]
pub struct History {
    pub name: String,
    pub namespace: String,
    pub revisions: Vec<Revision>,
}

#[derive(Debug, Clone, Default)]
pub struct Records {
    /// Sorted by name.
    pub(super) releases: Vec<History>,
    /// Why not every namespace's records could be listed.
    pub failure: Option<String>,
    /// In that case, the one namespace whose records were.
    pub seen_in: Option<String>,
}

impl Revision {
    /// Reads what Helm stores under `release`: base64 of JSON, which is mostly gzipped.
    pub fn decode(stamp: Stamp, created: Option<SystemTime>, stored: &[u8], limit: u64) -> Self {
        #[derive(Deserialize)]
        struct Release {
            version: u32,
            info: Info,
            manifest: Option<String>,
            hooks: Option<Vec<Hook>>,
        }
        #[derive(Deserialize)]
        struct Info {
            status: String,
        }
        #[derive(Deserialize)]
        struct Hook {
            manifest: Option<String>,
        }
        let read = || {
            let mut json = BASE64_STANDARD.decode(stored).ok()?;
            if json.starts_with(&GZIP_MAGIC) {
                let packed = std::mem::take(&mut json);
                GzDecoder::new(&packed[..]).take(limit).read_to_end(&mut json).ok()?;
            }
            serde_json::from_slice::<Release>(&json).ok()
        };
        let Some(Release { version, info, manifest, hooks }) = read() else {
            return Self::unreadable(stamp);
        };
        let hooks = hooks.into_iter().flatten().filter_map(|hook| hook.manifest);
        let manifests = Vec::from_iter(manifest.into_iter().chain(hooks)).join("\n---\n");
        Self {
            stamp,
            number: version,
            status: info.status,
            created,
            manifests: Some(manifests.into()),
        }
    }

    pub fn unreadable(stamp: Stamp) -> Self {
        Self { stamp, number: 0, status: "failed".into(), created: None, manifests: None }
    }
}

impl RecordFilter {
    pub fn admits(&self, stamp: &Stamp) -> bool {
        self.release.as_ref().is_none_or(|name| *name == stamp.release)
            && self.namespace.as_ref().is_none_or(|name| *name == stamp.namespace)
    }
}

impl History {
    fn status(&self) -> &str {
        self.revisions.last().map_or("", |latest| &latest.status)
    }

    pub fn is_uninstalled(&self) -> bool {
        self.status() == "uninstalled"
    }

    pub fn is_busy(&self) -> bool {
        !matches!(self.status(), "deployed" | "failed" | "superseded" | "uninstalled")
    }

    /// The latest revision is, and after a failure also the one that is still deployed.
    pub fn is_current(&self, revision: &Revision) -> bool {
        let deployed = self.revisions.iter().rfind(|it| it.status == "deployed");
        let mut current = self.revisions.last().into_iter().chain(deployed);
        !self.is_uninstalled() && current.any(|it| it.number == revision.number)
    }

    /// Whether Helm has dropped its first revisions.
    pub fn is_pruned(&self) -> bool {
        self.revisions.first().is_some_and(|oldest| oldest.number > 1)
    }

    pub fn begins_after(&self, time: Option<SystemTime>) -> bool {
        let start = self.revisions.first().and_then(|oldest| oldest.created);
        // Times are in whole seconds, and a quick upgrade follows its hooks within one.
        time.zip(start)
            .is_some_and(|(time, start)| time < start || time == start && self.is_pruned())
    }
}

impl Records {
    pub fn add(&mut self, revisions: impl IntoIterator<Item = Revision>) {
        let mut by_release = BTreeMap::<_, Vec<_>>::new();
        for revision in self.releases.drain(..).flat_map(|it| it.revisions).chain(revisions) {
            let Stamp { release, namespace, .. } = revision.stamp.clone();
            by_release.entry((release, namespace)).or_default().push(revision);
        }
        let history = |((name, namespace), mut revisions): (_, Vec<Revision>)| {
            revisions.sort_by_key(|revision| revision.number);
            History { name, namespace, revisions }
        };
        self.releases = by_release.into_iter().map(history).collect();
    }

    /// The releases of that name, or of any, in that namespace, or in any.
    pub(super) fn find(
        &self,
        name: Option<&str>,
        namespace: Option<&str>,
    ) -> impl Iterator<Item = &History> {
        let first = self.releases.partition_point(|it| name.is_some_and(|name| *it.name < *name));
        let named = self.releases[first..].iter();
        named
            .take_while(move |it| name.is_none_or(|name| it.name == name))
            .filter(move |it| namespace.is_none_or(|namespace| it.namespace == namespace))
    }

    pub fn stamps(&self, filter: &RecordFilter) -> BTreeSet<Stamp> {
        let releases = self.find(filter.release.as_deref(), filter.namespace.as_deref());
        releases.flat_map(|it| &it.revisions).map(|revision| revision.stamp.clone()).collect()
    }

    /// Whether the records of `namespace`, or of all, could be listed.
    pub(super) fn covers(&self, namespace: Option<&str>) -> bool {
        self.failure.is_none() || namespace.is_some() && namespace == self.seen_in.as_deref()
    }
}
