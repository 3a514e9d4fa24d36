//! Checks one input, for each target version.

use std::path::Path;

use anyhow::{Context, Result};
use globset::GlobSet;

use crate::analysis::{Analysis, Coverage, Manifests, Previous, Renders};
use crate::chart::{Chart, QuickKeys, UserValues};
use crate::cli::args::LintArgs;
use crate::cli::settings::Settings;
use crate::fate::Target;
use crate::finding::Report;
use crate::host::helm::Helm;
use crate::host::inputs::{self, Input};
use crate::host::renderer::{ChartRenderer, store_piped_values};
use crate::host::scratch::Scratch;
use crate::host::{chart_files, files, manifests};
use crate::manifest::Gitops;
use crate::manifest::version::{KubeVersion, VersionSource};
use crate::post_render::{HelmMajor, Invocation, Planner, Seen};

const ASSUMED: (KubeVersion, VersionSource) = (KubeVersion::ASSUMED, VersionSource::Assumed);

enum PreviousInput {
    Manifests(Manifests<'static>),
    Chart(Box<Chart>),
}

pub struct Linter<'l> {
    args: &'l LintArgs,
    settings: &'l Settings,
    target: Target,
    /// Empty if nothing names one.
    versions: Vec<(KubeVersion, VersionSource)>,
    render: Option<Planner>,
    previous: Option<PreviousInput>,
    helm: Helm,
    values: UserValues,
    _piped_values: Option<Scratch>,
}

impl<'l> Linter<'l> {
    pub fn new(args: &'l LintArgs, settings: &'l Settings) -> Result<Self> {
        let mut versions: Vec<_> =
            args.kube_version.iter().map(|it| (it.clone(), VersionSource::Settings)).collect();
        versions.sort_by(|a, b| a.0.cmp(&b.0));
        versions.dedup();
        if versions.is_empty() {
            versions.extend(
                args.deployment.argo_cd_version()?.map(|version| (version, VersionSource::ArgoCd)),
            );
        }
        let helm = (args.helm == Some(3)).then(|| Invocation::offline(HelmMajor::Three));
        let seen = Seen { helm, ..Seen::default() };
        let render =
            args.post_rendered.then(|| Planner { settings: args.cleanup.settings(), seen });
        let (limit, mut values) = (args.common.max_input_size, args.chart.user_values());
        let previous = |path: &Path| {
            read_previous(path, limit).with_context(|| format!("--previous {}", files::shown(path)))
        };
        Ok(Self {
            args,
            settings,
            target: args.deployment.target(&args.common)?,
            versions,
            render,
            previous: args.previous.as_deref().map(previous).transpose()?,
            helm: Helm::new(args.common.limits()),
            _piped_values: store_piped_values(&mut values, limit)?,
            values,
        })
    }

    fn analysis<'a>(&'a self, target: &'a Target) -> Analysis<'a> {
        Analysis { target, preferences: &self.settings.preferences, render: self.render.as_ref() }
    }

    pub fn check(&self, input: &Input) -> Result<Report> {
        let limit = self.helm.limits.bytes;
        let manifests = match input {
            Input::Stdin => manifests::from_stdin(limit)?,
            Input::Files(_, paths) => manifests::from_files(paths, limit)?,
            Input::Chart(path) => return self.check_chart(&chart_files::load(path, limit)?),
        };
        self.with_previous(&self.values, |previous| {
            let judge = |(version, source)| {
                let target = self.target.at(version, source);
                Ok(self.analysis(&target).lint_manifests(
                    &input.name(),
                    &manifests,
                    previous.as_ref(),
                )?)
            };
            let versions =
                self.versions.iter().cloned().chain(self.versions.is_empty().then_some(ASSUMED));
            Ok(Report { runs: versions.map(judge).collect::<Result<_>>()?, ..Report::default() })
        })
    }

    fn check_chart(&self, chart: &Chart) -> Result<Report> {
        let versions =
            if self.versions.is_empty() { chart.default_versions() } else { self.versions.clone() };
        let renderer =
            ChartRenderer::new(&self.helm, chart, self.settings.values_for(chart, &self.values));
        let values = self.args.chart.ci_values(chart, &renderer.values)?;
        let coverage = Coverage { versions, values, all_jobs: self.args.chart.all_jobs };
        let quick = QuickKeys { chart, renderer: &renderer };
        let renders = Renders::new(chart, &quick);
        Ok(self.with_previous(&renderer.values, |previous| {
            self.analysis(&self.target).lint_chart(&renders, &coverage, previous)
        }))
    }

    fn with_previous<T>(&self, values: &UserValues, work: impl FnOnce(Option<Previous>) -> T) -> T {
        match &self.previous {
            Some(PreviousInput::Chart(chart)) => {
                let renderer = ChartRenderer::new(&self.helm, chart, values.clone());
                let quick = QuickKeys { chart, renderer: &renderer };
                work(Some(Previous::Chart(&Renders::new(chart, &quick))))
            }
            Some(PreviousInput::Manifests(manifests)) => work(Some(Previous::Manifests(manifests))),
            None => work(None),
        }
    }
}

fn read_previous(path: &Path, limit: u64) -> Result<PreviousInput> {
    let manifests = match inputs::discover(path, &GlobSet::empty(), limit)?.as_slice() {
        [Input::Chart(path)] => {
            return Ok(PreviousInput::Chart(chart_files::load(path, limit)?.into()));
        }
        [Input::Stdin] => manifests::from_stdin(limit)?,
        found => {
            let files = |input: &Input| {
                if let Input::Files(_, paths) = input { Some(paths.clone()) } else { None }
            };
            let paths: Option<Vec<_>> = found.iter().map(files).collect();
            manifests::from_files(
                &paths.context("this folder holds more than one release")?.concat(),
                limit,
            )?
        }
    };
    manifests.stream()?.objects(Gitops::Off)?;
    Ok(PreviousInput::Manifests(manifests))
}
