//! The flags of `jobsweep fix`.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use globset::Glob;

use super::{ChartArgs, CommonArgs, DeploymentArgs, most_need};
use crate::fix::Medium;
use crate::rules;

const WHAT_TO_FIX: &str = "What to fix";

#[derive(Args)]
#[command(mut_args = most_need("diff unsafe-fixes as values gitops"))]
pub struct FixArgs {
    /// A chart's folder, or a folder of charts. With --as, it is one chart's folder or archive
    #[arg(value_name = "CHART", value_hint = ValueHint::AnyPath, required = true)]
    pub paths: Vec<PathBuf>,
    /// Also make the edits that can harm some users of the chart, such as a TTL on a plain Job
    #[arg(long)]
    pub unsafe_fixes: bool,
    /// Repair only the findings of this rule. Repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = rule_with_fix, help_heading = WHAT_TO_FIX)]
    pub rule: Vec<&'static str>,
    /// Leave out these paths. A pattern may be a bare name, or start at the working directory, the
    /// searched folder or the repository's root. Repeatable
    #[arg(long, value_name = "GLOB", help_heading = WHAT_TO_FIX)]
    pub exclude: Vec<Glob>,
    /// Edit the chart, or print the edits as values or as kustomize patches
    #[arg(long = "as", value_name = "FORM", default_value = "chart")]
    pub medium: Medium,
    /// Also write a hook that deletes plain Jobs on Kubernetes before 1.23
    #[arg(long, help_heading = WHAT_TO_FIX)]
    pub cleanup_hook: bool,
    /// Print the edits as a diff, and write nothing
    #[arg(long)]
    pub diff: bool,
    #[command(flatten)]
    pub deployment: DeploymentArgs,
    #[command(flatten)]
    pub common: CommonArgs,
    #[command(flatten)]
    pub chart: ChartArgs,
}

fn rule_with_fix(name: &str) -> Result<&'static str, String> {
    let rule = rules::named(name)?;
    let refusal = || format!("fix has no repair for it; `jobsweep explain {name}` says what to do");
    rule.has_fix.then_some(rule.name).ok_or_else(refusal)
}
