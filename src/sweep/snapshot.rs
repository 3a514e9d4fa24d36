//! A cluster as it was read, and what could not be read of it.

use std::collections::HashSet;
use std::time::SystemTime;

use super::{BlindSpot, RecordReader, Records, Resource, Scope};
use crate::manifest::{self, Gitops, Id, Index, Object, Ttl};
use crate::text::source::Fault;
use crate::yaml::{self, Document};

/// Lets every ServiceAccount read Jobs. It stands in for the roles and bindings that went unseen,
/// since a workload that may read Jobs is more readily taken for a waiter.
const ASSUMED_RIGHTS: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
roleRef: {kind: ClusterRole, name: cluster-admin}
subjects: [{kind: Group, name: 'system:serviceaccounts'}]
";

pub struct Snapshot {
    pub listings: Vec<Listing>,
    pub blind_spots: Vec<BlindSpot>,
    pub records: Records,
    pub time: SystemTime,
}

pub struct Listing {
    pub resource: Resource,
    /// Its objects, as a YAML stream.
    pub objects: String,
}

type Parsed<'a> = Result<Vec<Document<'a>>, Fault>;

/// A snapshot, parsed.
pub struct View<'a> {
    pub index: Index<'a>,
    pub blind_spots: Vec<BlindSpot>,
    pub records: &'a Records,
    pub now: SystemTime,
}

impl Snapshot {
    pub fn new(listings: Vec<Listing>, blind_spots: Vec<BlindSpot>) -> Self {
        Self { listings, blind_spots, records: Records::default(), time: SystemTime::now() }
    }

    /// Lends out what digests Helm's records for these objects.
    pub fn with_record_reader<T>(&self, scope: &Scope, work: impl FnOnce(&RecordReader) -> T) -> T {
        let streams = self.parse();
        work(&RecordReader::new(&View::new(self, &streams), scope))
    }

    /// None if they were listed, if only in one namespace.
    pub fn why_jobs_are_unseen(&self) -> Option<&str> {
        if self.listings.iter().any(|listing| listing.resource.is("batch", "jobs")) {
            return None;
        }
        let spot = self.blind_spots.iter().find(|spot| spot.hides(("batch", "jobs"), None));
        Some(spot.map_or("the server does not serve them", |spot| &spot.cause))
    }

    pub(super) fn parse(&self) -> Vec<Parsed<'_>> {
        let listed = self.listings.iter().map(|listing| listing.objects.as_str());
        let are_rights_unseen = self.blind_spots.iter().any(BlindSpot::may_hide_rights);
        listed.chain(are_rights_unseen.then_some(ASSUMED_RIGHTS)).map(yaml::read).collect()
    }
}

impl<'a> View<'a> {
    pub fn new(snapshot: &'a Snapshot, streams: &'a [Parsed<'a>]) -> Self {
        let (mut objects, mut blind_spots) = (Vec::new(), snapshot.blind_spots.clone());
        for (place, stream) in streams.iter().enumerate() {
            let cause = |fault: &Fault| format!("an object is unreadable: {}", fault.cause);
            let read =
                |documents| manifest::objects(documents, Gitops::Off).map_err(|it| cause(&it));
            match stream.as_deref().map_err(cause).and_then(read) {
                Ok(listed) => objects.extend(listed),
                Err(cause) => {
                    let listing = snapshot.listings.get(place);
                    blind_spots.extend(
                        listing.map(|listing| BlindSpot::of_kind(&listing.resource, cause)),
                    );
                }
            }
        }
        // A few built-in kinds are served under two groups.
        let mut seen = HashSet::new();
        objects.retain(|object| seen.insert(object.uid()));
        Self {
            index: Index::new(objects),
            blind_spots,
            records: &snapshot.records,
            now: snapshot.time,
        }
    }

    pub fn objects(&self) -> &[Object<'a>] {
        &self.index.objects
    }

    pub fn object(&self, id: Id) -> &Object<'a> {
        &self.index.objects[id]
    }

    /// The objects that could be leftovers at all.
    pub fn candidates(&self) -> impl Iterator<Item = Id> {
        (0..self.objects().len()).filter(|&id| {
            let object = self.object(id);
            let is_swept_by_ttl =
                matches!(object.stated_ttl, Ttl::Seconds(_)) && !object.is_terminating();
            (object.is_job() || object.hook.is_some()) && !is_swept_by_ttl
        })
    }
}
