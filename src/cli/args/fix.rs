//! The flags of `jobsweep fix`.

use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::{ChartArgs, CommonArgs, DeploymentArgs};
use crate::fix::Medium;

#[derive(Args)]
pub struct FixArgs {
    /// The chart's folder, or with --as also its archive
    #[arg(value_name = "CHART", value_hint = ValueHint::AnyPath)]
    pub path: PathBuf,
    /// Where the changes go
    #[arg(long = "as", value_name = "FORM", default_value = "chart")]
    pub medium: Medium,
    /// Also write a hook that deletes plain Jobs on Kubernetes before 1.23
    #[arg(long)]
    pub cleanup_hook: bool,
    /// Print a unified diff, and write nothing
    #[arg(long)]
    pub diff: bool,
    #[command(flatten)]
    pub deployment: DeploymentArgs,
    #[command(flatten)]
    pub common: CommonArgs,
    #[command(flatten)]
    pub chart: ChartArgs,
}
