//! Has the calling Helm fetch what the planner needs to see. An ordinary upgrade takes three calls:
//! the release's record, the version with the live Jobs, and under Helm 3 a second render.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use crate::chart::Chart;
use crate::fate::Provenance;
use crate::host::Limits;
use crate::host::caller::{
    Caller, ClusterAnswers, Record, ReleaseRecords, SecondRender, Unanswered,
};
use crate::manifest::{Gitops, Object, Stream};
use crate::parallel;
use crate::post_render::{
    Address, HelmCall, HelmMajor, History, PastRevision, Purpose, StoredRevision,
};
use crate::text::source::Source;

const UNREAD_CHART: &str =
    "the chart's files could not be read; make `helm pull` work for it, or deploy it from a folder";

pub struct HelmSurvey<'c> {
    pub caller: &'c Caller,
    pub invocation: HelmCall,
    pub second_render: SecondRender<'c>,
    pub limits: Limits,
    records: Result<&'c ReleaseRecords, Unanswered>,
    renders: ExtraRenders,
}

/// Holds the text that `OtherHooks` points into.
#[derive(Default)]
struct ExtraRenders {
    same: OnceCell<Source>,
    with_real_names: OnceCell<Source>,
    as_upgrade: OnceCell<Source>,
}

/// Streams whose hooks bear on the release's Jobs, but which Helm did not hand to us.
#[derive(Default)]
pub struct OtherHooks<'s> {
    pub streams: Vec<(Stream<'s>, Provenance)>,
    /// The chart's files, and the text of the values from outside it.
    pub chart: Option<(&'s Chart, String)>,
    /// Why there may be more.
    pub doubt: Option<String>,
}

pub fn records(
    helm: &Caller,
    major: HelmMajor,
    limits: Limits,
) -> Result<ReleaseRecords, Unanswered> {
    match helm.args.purpose(major) {
        Purpose::Offline | Purpose::Install => Ok(ReleaseRecords::default()),
        Purpose::Preview | Purpose::Takeover | Purpose::Upgrade => helm.records(limits),
    }
}

impl<'c> HelmSurvey<'c> {
    pub fn new(
        caller: &'c Caller,
        major: HelmMajor,
        records: Result<&'c ReleaseRecords, Unanswered>,
        limits: Limits,
    ) -> Self {
        let mut invocation = caller.args.invocation(major);
        let revisions = records.map(|records| &records.revisions[..]);
        if invocation.purpose == Purpose::Upgrade && revisions.is_ok_and(<[Record]>::is_empty) {
            invocation.purpose = caller.args.purpose_of_install();
        }
        let second_render = SecondRender::new(caller, &invocation, revisions, limits);
        Self {
            caller,
            invocation,
            second_render,
            limits,
            records,
            renders: ExtraRenders::default(),
        }
    }

    pub fn history(&self) -> Result<History, String> {
        let contents = |record: &Record| {
            let read = PastRevision::read(&record.manifest, &record.hooks, &record.namespace);
            read.map(Arc::new).map_err(|_| "a recorded manifest is unreadable".to_owned())
        };
        let stored = |record: &Record| {
            let age = record.began.elapsed().map_or(0, |age| age.as_secs());
            Ok(StoredRevision {
                course: record.course,
                age,
                blamed: record.blamed.clone(),
                contents: contents(record)?,
            })
        };
        let ReleaseRecords { revisions, rolled_back } =
            self.records.map_err(|cause| cause.to_string())?;
        Ok(History {
            revisions: revisions.iter().map(stored).collect::<Result<_, String>>()?,
            rolled_back: rolled_back.as_ref().and_then(|record| contents(record).ok()),
        })
    }

    /// None if Helm itself stays away from the cluster, or there is nothing to ask.
    pub fn ask_cluster(
        &self,
        needs_version: bool,
        jobs: &BTreeSet<Address>,
    ) -> Option<ClusterAnswers> {
        let has_question = needs_version || !jobs.is_empty();
        (has_question && self.invocation.purpose != Purpose::Offline)
            .then(|| self.caller.ask_cluster(self.invocation.major, jobs, self.limits))
    }

    /// The namespaces of those Jobs in which the deployer is not known to be able to manage Roles.
    pub fn namespaces_without_roles(
        &self,
        jobs: &BTreeSet<Address>,
        warnings: &mut Vec<String>,
    ) -> Vec<Option<String>> {
        let asks = self.invocation.purpose != Purpose::Offline;
        let namespaces: BTreeSet<_> =
            jobs.iter().filter(|_| asks).map(|(namespace, _)| namespace).collect();
        let (namespaces, caller, limits) = (Vec::from_iter(namespaces), self.caller, self.limits);
        let answers = parallel::map(&namespaces, |namespace| {
            caller.may_manage_roles(namespace.as_deref(), limits)
        });
        warnings.extend(answers.iter().find_map(|answer| answer.as_ref().err()).map(|cause| {
            format!("could not ask whether this user may create Roles ({cause:#}), so no cleanup Job is added.")
        }));
        let answered = namespaces.into_iter().zip(answers);
        answered
            .filter(|(_, answer)| !matches!(answer, Ok(true)))
            .map(|(namespace, _)| namespace.clone())
            .collect()
    }

    /// Whether the chart may have a hook Job that Helm does not hand to us.
    pub fn may_hide_a_job(&self) -> bool {
        self.invocation.major == HelmMajor::Three
            && self.second_render.chart().is_some_and(Chart::may_have_hook_jobs)
    }

    pub fn other_hooks(&self, objects: &[&Object]) -> OtherHooks<'_> {
        let (again, mut found) = (&self.second_render, OtherHooks::default());
        let values = again.given_values();
        if self.invocation.major == HelmMajor::Three {
            let rendered = objects.iter().filter_map(|object| object.template()).collect();
            match self.same_render(objects) {
                Ok(render) => found.streams.push((render, Provenance::HiddenHook)),
                Err(_)
                    if again.chart().is_some_and(|chart| {
                        !chart.may_have_hooks(values.as_deref(), &rendered)
                    }) => {}
                Err(cause) => found.doubt = Some(doubt("Helm 3 hides hooks", cause)),
            }
        }
        // A TTL that is given now has acted by the time that an upgrade's hook looks for the Job.
        let may_differ = || {
            again.chart().is_none_or(|chart| chart.may_have_hooks_of_upgrades(values.as_deref()))
        };
        if !again.is_upgrade && found.doubt.is_none() && may_differ() {
            match again.as_upgrade() {
                Ok(render) => {
                    found.add_other_revision(self.renders.as_upgrade.get_or_init(|| render))
                }
                Err(cause) => {
                    found.doubt = Some(doubt("some hooks exist only at an upgrade", cause))
                }
            }
        }
        if let Some(deployed) = self.records.ok().and_then(|records| records.revisions.first()) {
            found.add_other_revision(&deployed.hooks);
        }
        found.chart = again.chart().map(|chart| (chart, values.unwrap_or_default()));
        if found.chart.is_none() {
            found.doubt.get_or_insert_with(|| UNREAD_CHART.into());
        }
        found
    }

    /// Helm 3's own render, with its hooks.
    fn same_render(&self, real: &[&Object]) -> Result<Stream<'_>, Unanswered> {
        let unreadable = |_| Unanswered::Failed("template");
        let render = self.second_render.same()?;
        let stream = Stream::read(self.renders.same.get_or_init(|| render)).map_err(unreadable)?;
        let objects = stream.objects(Gitops::Off).map_err(unreadable)?;
        match with_real_names(stream.source.text(), &objects, real) {
            Some(text) => {
                Stream::read(self.renders.with_real_names.get_or_init(|| text)).map_err(unreadable)
            }
            None => Ok(stream),
        }
    }
}

impl<'s> OtherHooks<'s> {
    fn add_other_revision(&mut self, source: &'s Source) {
        self.streams
            .extend(Stream::read(source).map(|stream| (stream, Provenance::OtherRevisionsHook)));
    }
}

fn doubt(why_unseen: &str, cause: Unanswered) -> String {
    let remedy = match cause {
        Unanswered::NotRepeatable => "give Helm its values in a file",
        Unanswered::TimedOut(_) => "raise --command-timeout",
        _ => "make `helm template --is-upgrade` work with the same chart and values",
    };
    format!("{why_unseen}, and the chart could not be rendered again ({cause}); {remedy}")
}

/// `helm template` does not know the real revision and rolls its own random values, so a hook may
/// know a Job by another name than the real render does. None if the names agree.
fn with_real_names(text: &str, objects: &[Object], real: &[&Object]) -> Option<Source> {
    let is_plain_job = |object: &&Object| object.is_job() && object.hook.is_none();
    let rendered: Vec<_> = objects.iter().filter(is_plain_job).map(|job| job.name).collect();
    let real: Vec<_> = real.iter().copied().filter(is_plain_job).map(|job| job.name).collect();
    let pairs = rendered.iter().zip(&real).filter(|_| rendered.len() == real.len());
    let real_names: HashSet<_> = real.iter().collect();
    let mut renamed = pairs.filter(|(name, _)| !real_names.contains(name)).peekable();
    renamed.peek()?;
    Some(Source::new(renamed.fold(text.into(), |text, (name, real)| text.replace(name, real))))
}
