//! Has the calling Helm fetch what the planner needs to see. An ordinary upgrade takes three calls:
//! the release's record, the version with the live Jobs, and under Helm 3 a second render.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use crate::fate::Provenance;
use crate::host::Limits;
use crate::host::caller::{Caller, ClusterAnswers, Record, SecondRender, Unanswered};
use crate::manifest::{Gitops, Object, SourceTemplate, Stream};
use crate::parallel;
use crate::post_render::{Address, HelmMajor, History, Invocation, PastRevision, Purpose};
use crate::text::source::Source;

pub struct Survey<'c> {
    pub caller: &'c Caller,
    pub invocation: Invocation,
    pub second_render: SecondRender<'c>,
    pub limits: Limits,
    records: Result<&'c [Record], Unanswered>,
}

/// Streams whose hooks bear on the release's Jobs, but which Helm did not hand to us.
#[derive(Default)]
pub struct OtherHooks {
    pub streams: Vec<(Source, Provenance)>,
    /// Why there may be more.
    pub doubt: Option<String>,
}

pub fn records(helm: &Caller, major: HelmMajor, limits: Limits) -> Result<Vec<Record>, Unanswered> {
    match helm.args.purpose(major) {
        Purpose::Offline | Purpose::Install => Ok(Vec::new()),
        Purpose::Preview | Purpose::Takeover | Purpose::Upgrade => helm.records(limits),
    }
}

impl<'c> Survey<'c> {
    pub fn new(
        caller: &'c Caller,
        major: HelmMajor,
        records: Result<&'c [Record], Unanswered>,
        limits: Limits,
    ) -> Self {
        let mut invocation = caller.args.invocation(major);
        if invocation.purpose == Purpose::Upgrade && records.is_ok_and(<[Record]>::is_empty) {
            invocation.purpose = caller.args.purpose_of_install();
        }
        let second_render = SecondRender::new(caller, major, records, limits);
        Self { caller, invocation, second_render, limits, records }
    }

    pub fn history(&self) -> Result<History, String> {
        let read = |record: &Record| match PastRevision::read(
            &record.manifest,
            record.hooks.text(),
            &record.namespace,
        ) {
            Ok(revision) => Ok((record.standing, Arc::new(revision))),
            Err(_) => Err("a recorded manifest is unreadable".to_owned()),
        };
        let records = self.records.map_err(|cause| cause.to_string())?;
        Ok(History { revisions: records.iter().map(read).collect::<Result<_, _>>()? })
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
        let namespaces: BTreeSet<_> = jobs.iter().filter(|_| asks).map(|(it, _)| it).collect();
        let (namespaces, caller, limits) = (Vec::from_iter(namespaces), self.caller, self.limits);
        let answers =
            parallel::map(&namespaces, |it| caller.may_manage_roles(it.as_deref(), limits));
        warnings.extend(answers.iter().find_map(|answer| answer.as_ref().err()).map(|cause| {
            format!("could not ask whether this user may create Roles ({cause:#}), so no cleanup Job is added.")
        }));
        let answered = namespaces.into_iter().zip(answers);
        answered
            .filter(|(_, answer)| !matches!(answer, Ok(true)))
            .map(|(it, _)| it.clone())
            .collect()
    }

    pub fn other_hooks(&self, objects: &[&Object]) -> OtherHooks {
        let (again, mut found) = (&self.second_render, OtherHooks::default());
        let values = again.given_values();
        if self.invocation.major == HelmMajor::Three {
            let origins = objects.iter().filter_map(|it| SourceTemplate::of(it.node.document));
            let rendered: HashSet<_> = origins.map(|origin| origin.template).collect();
            match again.same().and_then(|render| with_real_names(&render, objects)) {
                Ok(render) => found.streams.push((render, Provenance::HiddenHook)),
                Err(_)
                    if again
                        .chart()
                        .is_some_and(|it| !it.may_have_hooks(values.as_deref(), &rendered)) => {}
                Err(cause) => found.doubt = Some(doubt("Helm 3 hides them", cause)),
            }
        }
        // A TTL that is given now has acted by the time that an upgrade's hook looks for the Job.
        let may_differ =
            || again.chart().is_none_or(|it| it.may_have_hooks_of_upgrades(values.as_deref()));
        if !again.is_upgrade && found.doubt.is_none() && may_differ() {
            match again.as_upgrade() {
                Ok(render) => found.streams.push((render, Provenance::OtherRevisionsHook)),
                Err(cause) => found.doubt = Some(doubt("some exist only at an upgrade", cause)),
            }
        }
        let deployed = self.records.ok().and_then(<[Record]>::first);
        let recorded = deployed.map(|record| Source::new(record.hooks.text().into()));
        found.streams.extend(recorded.map(|hooks| (hooks, Provenance::OtherRevisionsHook)));
        found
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
/// know a Job by another name than the real render does.
fn with_real_names(render: &Source, real: &[&Object]) -> Result<Source, Unanswered> {
    let unreadable = |_| Unanswered::Failed("template");
    let stream = Stream::read(render).map_err(unreadable)?;
    let objects = stream.objects(Gitops::Off).map_err(unreadable)?;
    let is_plain_job = |object: &&Object| object.is_job() && object.hook.is_none();
    let rendered: Vec<_> = objects.iter().filter(is_plain_job).map(|job| job.name).collect();
    let real: Vec<_> = real.iter().copied().filter(is_plain_job).map(|job| job.name).collect();
    let mut text = render.text().to_owned();
    for (name, real_name) in rendered.iter().zip(&real).filter(|_| rendered.len() == real.len()) {
        if !real.contains(name) {
            text = text.replace(name, real_name);
        }
    }
    Ok(Source::new(text))
}
