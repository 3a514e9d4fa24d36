//! The flags of `jobsweep timeline` and `jobsweep snapshot`.

use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::{REPORT, ReleaseArgs, most_need};
use crate::report::timeline::TimelineFormat;

#[derive(Args)]
#[command(mut_args = most_need("values set previous format gitops"))]
pub struct TimelineArgs {
    /// A chart, a folder, a file of manifests, or `-` for standard input [default: -]
    #[arg(value_name = "INPUT", value_hint = ValueHint::AnyPath)]
    pub inputs: Vec<PathBuf>,
    /// Upgrade from a Git revision, a chart, a folder of charts or manifests [default: the input
    /// itself]
    #[arg(long, value_name = "INPUT")]
    pub previous: Option<PathBuf>,
    /// Print tables, JSON with every step, or a diagram
    #[arg(long, default_value = "text")]
    pub format: TimelineFormat,
    /// Write the timeline to this file
    #[arg(long, value_name = "FILE", help_heading = REPORT)]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub release: ReleaseArgs,
}

#[derive(Args)]
#[command(mut_args = most_need("update kube-version values"))]
pub struct SnapshotArgs {
    /// A chart's folder or archive, or a folder of charts
    #[arg(value_name = "CHART", value_hint = ValueHint::AnyPath, required = true)]
    pub charts: Vec<PathBuf>,
    /// Write the snapshots, and remove those that are no longer made
    #[arg(long, short)]
    pub update: bool,
    /// The folder that holds the snapshots [default: .jobsweep-snapshots, beside the chart]
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::AnyPath)]
    pub dir: Option<PathBuf>,
    #[command(flatten)]
    pub release: ReleaseArgs,
}
