//! Render and lint as functions.

use crate::analysis::{Analysis, Outcome};
use crate::fate::Target;
use crate::finding::Report;
use crate::manifest::version::{KubeVersion, VersionSource};
use crate::post_render::Planner;
use crate::rules::Preferences;
use crate::text::duration;
use crate::text::source::{InputError, Source};

/// Settings for [`render`] and [`lint`]. The defaults are those of `--hermetic`.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The target, like `--kube-version`.
    pub kube_version: Option<KubeVersion>,
    /// In seconds, like `--ttl`. More than Kubernetes takes is lowered to its maximum.
    pub ttl: Option<u32>,
}

/// What [`render`] makes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Rendered {
    /// The input with its edits, in the encoding that it came in.
    pub manifests: Vec<u8>,
    /// The findings on that output.
    pub report: Report,
}

/// Sees to it that finished Jobs are deleted, and keeps every other byte.
pub fn render(manifests: &[u8], options: &Options) -> Result<Rendered, InputError> {
    analyse(manifests, options, Some(&Planner::default()))
}

/// Judges manifests as they are.
pub fn lint(manifests: &[u8], options: &Options) -> Result<Report, InputError> {
    analyse(manifests, options, None).map(|unchanged| unchanged.report)
}

fn analyse(
    manifests: &[u8],
    options: &Options,
    render: Option<&Planner>,
) -> Result<Rendered, InputError> {
    let source = Source::decode(manifests.to_vec())?;
    let target = match &options.kube_version {
        Some(version) => Target::default().at(version.clone(), VersionSource::Settings),
        None => Target::default(),
    };
    let target = Target { ttl: options.ttl.map(|ttl| ttl.min(duration::MAX_SECONDS)), ..target };
    let analysis = Analysis { target: &target, preferences: &Preferences::default(), render };
    let Outcome { run, splices, .. } = analysis.run_on_pipe(&source)?;
    let mut manifests = Vec::with_capacity(manifests.len());
    source.write_spliced(&splices, &mut manifests).expect("a Vec takes every write");
    Ok(Rendered { manifests, report: Report { runs: vec![run], ..Report::default() } })
}
