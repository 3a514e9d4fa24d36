//! The one chain that every command runs: objects, then fates, then edits and findings.

mod comparison;
mod input;
mod lint;
mod masks;
mod matrix;
mod other_runs;
mod previous;
mod revision;
mod timelines;
mod verdict;

use std::collections::HashMap;
use std::sync::Arc;

pub use comparison::{Differences, Standing};
pub use input::{ManifestError, ManifestSource, Manifests};
pub use matrix::{Case, Coverage, Failed, Matrix, Renders, Unrendered};
pub use previous::Previous;
pub use revision::Revision;
pub use timelines::{NameMasking, TimelineRun, Timelines};

use crate::fate::{Facts, Member, Provenance, Release, Target};
use crate::finding::location::{InFile, InPipe};
use crate::finding::{Action, Run, Verdict};
use crate::manifest::{Id, Object, Stream};
use crate::post_render::{JobPlan, Plan, Planner, RenderRefusal};
use crate::rules::{self, Preferences};
use crate::text::source::{InputError, Source, Splice};
use crate::yaml::Node;
use revision::Locators;
use verdict::verdict;

#[derive(Clone, Copy)]
pub struct Analysis<'a> {
    pub target: &'a Target,
    pub preferences: &'a Preferences,
    /// With this, it judges what render would output.
    pub render: Option<&'a Planner>,
}

pub struct Outcome {
    pub run: Run,
    /// What turns the input into render's output.
    pub splices: Vec<Splice>,
    pub warnings: Vec<String>,
    /// Set if render must output nothing.
    pub refusal: Option<RenderRefusal>,
}

impl<'a> Analysis<'a> {
    pub fn run_on_pipe(self, source: &Source) -> Result<Outcome, InputError> {
        let stream = Stream::read(source)?;
        let locator = InPipe(InFile { source, name: "-".into() });
        self.run("-".into(), Revision::new(&stream, &locator, self.target)?, None)
    }

    pub fn run(
        self,
        input: Arc<str>,
        current: Revision<'a>,
        previous: Option<Revision<'a>>,
    ) -> Result<Outcome, InputError> {
        self.run_and_inspect(input, current, previous, |_, _| ()).map(|(outcome, ())| outcome)
    }

    /// Also lets `inspect` see the release that the findings are about.
    fn run_and_inspect<T>(
        self,
        input: Arc<str>,
        current: Revision<'a>,
        previous: Option<Revision<'a>>,
        inspect: impl FnOnce(&Release, &Run) -> T,
    ) -> Result<(Outcome, T), InputError> {
        let Revision { stream, objects, mut locators } = current;
        let mut release = Release::with_facts(objects, self.target);
        let plan = self.render.map(|planner| planner.plan(stream.source.text(), &release));
        let (mut plan, refusal) = match plan.transpose() {
            Ok(plan) => (plan.unwrap_or_default(), None),
            Err(refusal) => (Plan::default(), Some(refusal)),
        };
        for job in &plan.jobs {
            release.record_edit(job.id, job.ttl, job.left_alone);
        }

        // Findings keep their places in the input, so the edits are laid over it, not read back.
        let added_source = Source::new(std::mem::take(&mut plan.added));
        let added = Stream::read(&added_source)?;
        let mut added_objects = added.objects(self.target.gitops)?;
        // A cleanup Job that render has stopped deletes nothing.
        added_objects
            .retain(|object| object.spec("parallelism").and_then(Node::integer) != Some(0));
        let (mut release, jobs) = with_edits(release, &plan, added_objects);

        let added_locator = InFile { source: &added_source, name: "(added by jobsweep)".into() };
        let previous = previous.map(|previous| {
            locators.extend(previous.locators);
            Release::with_facts(previous.objects, self.target)
        });
        let locator = Locators([locators, vec![(&added, &added_locator)]].concat());
        let findings = rules::check(&mut release, previous.as_ref(), self.preferences, &locator);

        let Plan { splices, notes, warnings, .. } = plan;
        let Target { version, version_source, .. } = self.target.clone();
        let chart = release
            .members()
            .find_map(|object| object.template()?.split('/').next())
            .map(Into::into);
        let run =
            Run { input, chart, values: None, version, version_source, jobs, findings, notes };
        let seen = inspect(&release, &run);
        Ok((Outcome { run, splices, warnings, refusal }, seen))
    }
}

/// The release as render leaves it, and the verdict on every Job, the dropped ones too.
fn with_edits<'a>(
    release: Release<'a>,
    plan: &Plan,
    added: Vec<Object<'a>>,
) -> (Release<'a>, Vec<Verdict>) {
    let plans: HashMap<_, _> = plan.jobs.iter().map(|job| (job.id, job)).collect();
    let is_dropped = |id: &Id| plans.get(id).is_some_and(|job| job.action.drops_the_job());
    // `id` is the Job's place before the edits, which an added Job does not have.
    let judge = |job: Member, id: Option<Id>| match id.map(|id| plans.get(&id)) {
        Some(Some(JobPlan { action, step, .. })) => verdict(job, *action, step.as_ref()),
        Some(None) => verdict(job, Action::None, None),
        None => verdict(job, Action::Added, None),
    };
    let judge_in_place = |job: Member| judge(job, Some(job.id));
    let dropped: Vec<_> =
        release.jobs().filter(|job| is_dropped(&job.id)).map(judge_in_place).collect();
    if dropped.is_empty() && added.is_empty() {
        let jobs = release.jobs().map(judge_in_place).collect();
        return (release, jobs);
    }
    let target = release.target;
    let (old_ids, kept): (Vec<_>, Vec<_>) =
        release.into_objects().enumerate().filter(|(id, _)| !is_dropped(id)).unzip();
    let added = added.into_iter().map(|object| (object, Facts::of(Provenance::Added)));
    let release = Release::with_facts(kept.into_iter().chain(added), target);
    let jobs = release.jobs().map(|job| judge(job, old_ids.get(job.id).copied()));
    let jobs = jobs.chain(dropped).collect();
    (release, jobs)
}

#[cfg(test)]
pub mod testing {
    use super::*;
    use crate::finding::Finding;

    pub fn findings(manifests: &str, previous: Option<&str>, target: &Target) -> Vec<Finding> {
        let sources =
            [manifests, previous.unwrap_or_default()].map(|text| Source::new(text.into()));
        let streams = sources.each_ref().map(|source| Stream::read(source).unwrap());
        let locators = sources.each_ref().map(|source| InFile { source, name: "-".into() });
        let [new, old] =
            [0, 1].map(|side| Revision::new(&streams[side], &locators[side], target).unwrap());
        let analysis = Analysis { target, preferences: &Preferences::default(), render: None };
        analysis.run("-".into(), new, previous.and(Some(old))).unwrap().run.findings
    }
}
