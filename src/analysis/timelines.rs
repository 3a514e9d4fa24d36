//! Works out the timeline of manifests, or of each render of a chart.

use std::sync::Arc;

use super::lint::Unjudged;
use super::masks::{Masks, Named};
use super::matrix::Matrix;
use super::{
    Analysis, Case, Coverage, ManifestError, ManifestSource, Manifests, Previous, Renders,
};
use crate::chart::{
    Files, Overlay, RenderError, Request, Variant, at_a_later_time, at_next_revision,
    at_other_versions,
};
use crate::fate::timeline::Timeline;
use crate::fate::{Operation, Release};
use crate::finding::Failure;
use crate::manifest::Gitops;
use crate::manifest::version::{KubeVersion, VersionSource};
use crate::parallel;
use crate::text::source::Source;

#[derive(Default)]
pub struct Timelines {
    pub runs: Vec<TimelineRun>,
    pub failures: Vec<Failure>,
    pub warnings: Vec<String>,
}

/// One input, with one values file and for one version.
pub struct TimelineRun {
    pub input: Arc<str>,
    pub values: Option<String>,
    pub version: KubeVersion,
    pub version_source: VersionSource,
    pub timeline: Timeline,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Names {
    AsRendered,
    /// Without the parts that chance, the time or the chart's version decide.
    Masked,
}

/// Manifests and, for a chart, which of its renders they are.
type Side<'s> = (Manifests<'s>, Option<&'s Case>);

impl Analysis<'_> {
    pub fn timeline_of_manifests(
        self,
        name: &str,
        manifests: &Manifests,
        previous: Option<&Previous>,
    ) -> Result<TimelineRun, Unjudged> {
        let variant = Variant::new(self.target.version.clone(), self.target.version_source);
        let side = self.deployed((manifests.clone(), None))?;
        self.timeline_run(name.into(), &variant, [side.clone(), side], previous)
    }

    pub fn timelines_of_chart(
        self,
        renders: &Renders,
        coverage: &Coverage,
        previous: Option<&Previous>,
        names: Names,
    ) -> Timelines {
        let name = &*renders.chart.shown;
        let Matrix { cases, mut warnings, failure, .. } = renders.matrix(coverage);
        let mut timelines = Timelines::default();
        match failure {
            Some(failed)
                if names == Names::Masked
                    && matches!(failed.error, RenderError::VersionRefused(_)) =>
            {
                warnings.push("skipped, as its kubeVersion rules out every version".into());
            }
            _ => timelines.failures.extend(failure.map(|it| Failure::new(name.into(), &it))),
        }
        timelines.warnings.extend(warnings.iter().map(|warning| format!("{name}: {warning}.")));

        let variants: Vec<_> =
            cases.chunk_by(|_, next| next.request.operation == Operation::Upgrade).collect();
        for run in
            parallel::map(&variants, |cases| self.of_variant(renders, cases, previous, names))
        {
            match run {
                Ok(run) => timelines.runs.push(run),
                Err(error) if timelines.failures.is_empty() => {
                    timelines.failures.push(Failure::new(name.into(), &anyhow::Error::from(error)));
                }
                Err(_) => {}
            }
        }
        timelines
    }

    fn of_variant(
        self,
        renders: &Renders,
        cases: &[Case],
        previous: Option<&Previous>,
        names: Names,
    ) -> Result<TimelineRun, Unjudged> {
        let (files, may_vary) = (&renders.chart.files, renders.sensitivity);
        // Argo CD renders every sync as revision 1.
        let counts_revisions = may_vary.revision && self.target.gitops != Gitops::ArgoCd;
        let next = if counts_revisions { at_next_revision(files) } else { Files::new() };

        let (install, last) = (&cases[0], &cases[cases.len() - 1]);
        // The install stands in for an upgrade that is the same, or that the chart refuses offline.
        let is_alike = Arc::ptr_eq(&install.manifests, &last.manifests);
        let as_upgrade = if is_alike { &install.request } else { &last.request };

        let mut masks = Masks::default();
        // A probe has to be rendered at another time than the case.
        let learn = |masks: &mut Masks, case: &Case, edits: &Files, request| {
            if names == Names::Masked {
                let probe = at_other_version(renders, edits, request)?;
                let [own, probe] = [&case.manifests, &probe]
                    .map(|source| self.names_in(&self.side(renders, source, case)?));
                masks.learn(&own?, &probe?);
            }
            Ok::<_, Unjudged>(())
        };
        learn(&mut masks, install, &at_a_later_time(files), &install.request)?;

        let has_fixed_names = names == Names::Masked && is_alike && masks.is_empty();
        let is_new = counts_revisions || may_vary.time_or_chance && !has_fixed_names;
        let anew = is_new.then(|| render_one(renders, later(files, &next), as_upgrade));
        let upgrade = Case {
            request: Request { operation: Operation::Upgrade, ..last.request.clone() },
            manifests: anew.transpose().map_err(Unjudged::Again)?.unwrap_or(last.manifests.clone()),
            ..last.clone()
        };
        if is_new || !is_alike {
            learn(&mut masks, &upgrade, &next, as_upgrade)?;
        }

        let mut sides = [
            self.side(renders, &install.manifests, install)?,
            self.side(renders, &upgrade.manifests, &upgrade)?,
        ];
        for (manifests, _) in &mut sides {
            manifests.source = Source::new(masks.apply(manifests.source.text())).into();
        }
        self.timeline_run(renders.chart.shown.clone(), &install.request.variant, sides, previous)
    }

    fn timeline_run(
        self,
        input: Arc<str>,
        variant: &Variant,
        [install, upgrade]: [Side; 2],
        previous: Option<&Previous>,
    ) -> Result<TimelineRun, Unjudged> {
        let Variant { version, version_source, values, .. } = variant.clone();
        let target = &self.target_for(&install.0, install.1);
        let in_previous = |error| ManifestError::InPrevious(Box::new(error));
        let old = previous.map(|old| old.manifests(variant)).transpose()?;
        let old = old.map(|old| Analysis { target, ..self }.deployed((old, None)));
        let old = old.transpose().map_err(in_previous)?;

        let sides: Vec<_> = [install, upgrade].into_iter().chain(old).collect();
        let timeline = Analysis { target, render: None, ..self }
            .with_releases(&sides, |it| Timeline::of(&it[0], &it[1], it.get(2)))?;
        let values = values.map(|values| values.shown);
        Ok(TimelineRun { input, values, version, version_source, timeline })
    }

    fn side<'s>(
        self,
        renders: &Renders<'s>,
        source: &Arc<Source>,
        case: &'s Case,
    ) -> Result<Side<'s>, ManifestError> {
        let from = ManifestSource::Chart(renders.chart);
        self.deployed((Manifests { source: source.clone(), from }, Some(case)))
    }

    /// As render would output it, if the analysis is about that.
    fn deployed<'s>(self, side: Side<'s>) -> Result<Side<'s>, ManifestError> {
        let (Some(planner), source) = (self.render, &side.0.source) else { return Ok(side) };
        let edited = self.with_releases(std::slice::from_ref(&side), |releases| {
            let plan = planner.plan(source.text(), &releases[0]).ok()?;
            Some(Arc::new(source.spliced(&plan.splices)))
        })?;
        Ok((Manifests { source: edited.unwrap_or(source.clone()), ..side.0 }, side.1))
    }

    fn names_in(self, side: &Side) -> Result<Vec<Named>, ManifestError> {
        self.with_releases(std::slice::from_ref(side), |releases| Named::all_in(&releases[0]))
    }

    fn with_releases<T>(
        self,
        sides: &[Side],
        work: impl FnOnce(&[Release]) -> T,
    ) -> Result<T, ManifestError> {
        let mut read = Vec::new();
        for (manifests, case) in sides {
            read.push((
                self.target_for(manifests, *case),
                manifests.stream()?,
                manifests.locator(),
            ));
        }
        let mut releases = Vec::new();
        for ((manifests, case), (target, stream, locator)) in sides.iter().zip(&read) {
            let revision =
                Analysis { target, ..self }.revision((manifests, *case), stream, &**locator)?;
            releases.push(Release::with_facts(revision.objects, target));
        }
        Ok(work(&releases))
    }
}

/// `edits`, and whatever else it takes to render the chart's `files` with them at a later time.
fn later(files: &Files, edits: &Files) -> Files {
    [at_a_later_time(files), edits.clone(), at_a_later_time(edits)].into_iter().flatten().collect()
}

fn render_one(
    renders: &Renders,
    files: Files,
    request: &Request,
) -> Result<Arc<Source>, RenderError> {
    renders.render(&Overlay { files, values: None }, &[request]).remove(0)
}

/// A chart may refuse an `appVersion` that it does not know, or even a `version`.
fn at_other_version(
    renders: &Renders,
    edits: &Files,
    request: &Request,
) -> Result<Arc<Source>, Unjudged> {
    let render = |keys: &[&str]| {
        let versions = at_other_versions(&renders.chart.files, keys);
        render_one(renders, edits.clone().into_iter().chain(versions).collect(), request)
    };
    let or_with = |result, keys| match result {
        Err(RenderError::ValuesRefused(_) | RenderError::Broken(_)) => render(keys),
        other => other,
    };
    let fewer: [&[&str]; 2] = [&["version"], &[]];
    fewer.into_iter().fold(render(&["version", "appVersion"]), or_with).map_err(Unjudged::Again)
}
