//! The flags of `jobsweep lint`.

use std::path::PathBuf;

use clap::{Args, ValueEnum, ValueHint};
use globset::Glob;

use super::{
    ChartArgs, CleanupArgs, CommonArgs, DeploymentArgs, FailOn, REPORT, ReportArgs, most_need,
};
use crate::finding::Severity;
use crate::manifest::version::KubeVersion;
use crate::report::Format;

#[derive(Args)]
#[command(mut_args = most_need("values set previous baseline fail-on format verbose gitops"))]
pub struct LintArgs {
    /// A chart, a folder, a file of manifests, or `-` for standard input [default: -]
    #[arg(value_name = "INPUT", value_hint = ValueHint::AnyPath)]
    pub inputs: Vec<PathBuf>,
    /// Report only the findings
    #[arg(long, short, help_heading = REPORT)]
    pub quiet: bool,
    /// Also show the notes, and every input's table of Jobs
    #[arg(long, short)]
    pub verbose: bool,
    /// Show only the findings of this level or a higher one. The exit status stays the same
    #[arg(long, value_name = "LEVEL", help_heading = REPORT)]
    pub min_severity: Option<Level>,
    /// Also check the upgrade from a Git revision, a chart, a folder of charts or manifests
    #[arg(long, value_name = "INPUT")]
    pub previous: Option<PathBuf>,
    /// Hide the findings that this file has accepted
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Accept today's findings by writing them to this file
    #[arg(long, value_name = "FILE", help_heading = REPORT)]
    pub write_baseline: Option<PathBuf>,
    /// Exit 1 if a finding has this level or a higher one
    #[arg(long, value_name = "LEVEL", default_value = "error")]
    pub fail_on: FailOn,
    /// Also write the report as Markdown to this file
    #[arg(long, value_name = "FILE", help_heading = REPORT)]
    pub summary: Option<PathBuf>,
    #[command(flatten)]
    pub report: ReportArgs,
    #[command(flatten)]
    pub release: ReleaseArgs,
}

impl LintArgs {
    /// Whether the report only counts the notes. A note that fails the gate has to be seen.
    pub fn folds_notes(&self) -> bool {
        self.report.format == Format::Text
            && !self.verbose
            && self.fail_on.level() != Some(Severity::Note)
    }
}

// What lint, timeline and snapshot need to know to make a release of an input.
#[derive(Args)]
#[command(next_help_heading = "What to check")]
pub struct ReleaseArgs {
    /// The Kubernetes versions to check, with commas between [default: 1.34.0, and the oldest that
    /// the chart's `kubeVersion` names if that is before 1.23]
    #[arg(long, value_name = "VERSION", value_delimiter = ',')]
    pub kube_version: Vec<KubeVersion>,
    /// Check the release as it would be after jobsweep has edited it
    #[arg(long)]
    pub post_rendered: bool,
    /// The Helm that you deploy with, 3 or 4. It matters only with --post-rendered [default: 4]
    #[arg(long, value_name = "MAJOR", value_parser = clap::value_parser!(u8).range(3..=4))]
    pub helm: Option<u8>,
    /// Leave out these paths. A pattern may be a bare name, or start at the working directory, the
    /// searched folder or the repository's root. Repeatable
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<Glob>,
    #[command(flatten)]
    pub deployment: DeploymentArgs,
    #[command(flatten)]
    pub common: CommonArgs,
    #[command(flatten)]
    pub chart: ChartArgs,
    #[command(flatten)]
    pub cleanup: CleanupArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Level {
    Error,
    Warning,
    Note,
}

impl Level {
    pub fn severity(self) -> Severity {
        match self {
            Self::Error => Severity::Error,
            Self::Warning => Severity::Warning,
            Self::Note => Severity::Note,
        }
    }
}
