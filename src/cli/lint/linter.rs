//! Checks one input, for each target version.

use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::analysis::{Analysis, Revision};
use crate::apply::render;
use crate::chart::{ChangingNames, Chart, Variant};
use crate::cli::args::LintArgs;
use crate::fate::{Operation, Target};
use crate::finding::{Report, Run};
use crate::host::inputs::{self, Input};
use crate::host::manifests::Manifests;
use crate::host::renderer::Renderer;
use crate::host::{chart_files, files};
use crate::manifest::Gitops;
use crate::manifest::Stream;
use crate::manifest::version::{KubeVersion, VersionSource};
use crate::rules::Preferences;

enum Previous {
    Manifests(Manifests<'static>),
    Chart(Box<Chart>),
}

pub struct Linter<'p> {
    pub target: Target,
    /// Empty if nothing names one.
    pub versions: Vec<(KubeVersion, VersionSource)>,
    pub renderer: Renderer,
    preferences: &'p Preferences,
    rewrite: Option<render::Options>,
    previous: Option<Previous>,
}

impl<'p> Linter<'p> {
    pub fn new(args: &LintArgs, preferences: &'p Preferences) -> Result<Self> {
        let mut versions: Vec<_> = args
            .kube_version
            .iter()
            .map(|version| (version.clone(), VersionSource::Settings))
            .collect();
        versions.sort_by(|a, b| a.0.cmp(&b.0));
        versions.dedup();
        if versions.is_empty() {
            versions.extend(
                args.deployment.argo_cd_version()?.map(|version| (version, VersionSource::ArgoCd)),
            );
        }
        let previous = |path: &Path| {
            read_previous(path, args.common.max_input_size)
                .with_context(|| format!("--previous {}", files::shown(path)))
        };
        Ok(Self {
            target: args.deployment.target(&args.common)?,
            versions,
            renderer: args.chart.renderer(&args.common)?,
            preferences,
            rewrite: args.post_rendered.then(|| args.cleanup.options()),
            previous: args.previous.as_deref().map(previous).transpose()?,
        })
    }

    pub fn check(&self, input: &Input) -> Result<Report> {
        let limit = self.renderer.helm.limits.bytes;
        let manifests = match input {
            Input::Stdin => Manifests::from_stdin(limit)?,
            Input::Files(_, paths) => Manifests::from_files(paths, limit)?,
            Input::Chart(path) => {
                return super::chart::check(self, &chart_files::load(path, limit)?);
            }
        };
        let assumed =
            self.versions.is_empty().then_some((KubeVersion::ASSUMED, VersionSource::Assumed));
        let judge = |(version, version_source)| {
            self.judge(
                &input.name(),
                &manifests,
                &Variant { version, version_source, values: None },
                None,
            )
        };
        let runs =
            self.versions.iter().cloned().chain(assumed).map(judge).collect::<Result<_>>()?;
        Ok(Report { runs, ..Report::default() })
    }

    /// `render` says, for a chart, which render this is and which names in it change.
    pub fn judge(
        &self,
        name: &str,
        manifests: &Manifests,
        variant: &Variant,
        render: Option<(Operation, &ChangingNames)>,
    ) -> Result<Run> {
        let operation = render.map(|(operation, _)| operation);
        let target =
            Target { operation, ..self.target.at(variant.version.clone(), variant.version_source) };
        let stream = Stream::read(&manifests.source).map_err(|error| manifests.explain(error))?;
        if render.is_none() {
            refuse_empty(&stream)?;
        }
        let locator = manifests.locator();
        let mut current =
            Revision::new(&stream, &*locator, &target).map_err(|error| manifests.explain(error))?;
        render.inspect(|(_, changing)| current.mark_changing_names(changing));

        let rendered;
        let old = match self.previous.as_ref().filter(|_| operation != Some(Operation::Install)) {
            Some(Previous::Manifests(old)) => Some(old),
            Some(Previous::Chart(chart)) => {
                rendered = self
                    .renderer
                    .render(chart, variant, Operation::Install)
                    .context("--previous")?;
                Some(&rendered)
            }
            None => None,
        };
        let old_stream =
            old.map(|old| Stream::read(&old.source)).transpose().context("--previous")?;
        let old_locator = old.map(Manifests::locator);
        let previous = old_stream.as_ref().zip(old_locator.as_deref());
        let previous = previous
            .map(|(stream, locator)| Revision::new(stream, locator, &target))
            .transpose()
            .context("--previous")?;

        let analysis = Analysis {
            target: &target,
            preferences: self.preferences,
            render: self.rewrite.as_ref(),
        };
        let run = analysis.run(name.into(), current, previous)?.run;
        Ok(Run { values: variant.values.as_ref().map(|values| values.shown.clone()), ..run })
    }
}

fn refuse_empty(stream: &Stream) -> Result<()> {
    if stream.documents.is_empty() {
        bail!("the input is empty; did the Helm command that makes it fail?");
    }
    Ok(())
}

fn read_previous(path: &Path, limit: u64) -> Result<Previous> {
    let manifests = match inputs::discover(path, limit)?.as_slice() {
        [Input::Chart(path)] => return Ok(Previous::Chart(chart_files::load(path, limit)?.into())),
        [Input::Stdin] => Manifests::from_stdin(limit)?,
        found => {
            let files = |input: &Input| {
                if let Input::Files(_, paths) = input { Some(paths.clone()) } else { None }
            };
            let paths: Option<Vec<_>> = found.iter().map(files).collect();
            Manifests::from_files(
                &paths.context("this folder holds more than one release")?.concat(),
                limit,
            )?
        }
    };
    let stream = Stream::read(&manifests.source)?;
    refuse_empty(&stream)?;
    stream.objects(Gitops::Off)?;
    Ok(Previous::Manifests(manifests))
}
