//! The flags of `jobsweep sweep`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::CommonArgs;
use crate::cli::value;
use crate::text::duration;

#[derive(Args)]
pub struct SweepArgs {
    /// Where to look [default: the context's namespace]
    #[arg(long, short, value_parser = value::name)]
    pub namespace: Option<String>,
    /// Look in every namespace
    #[arg(long, short = 'A', conflicts_with = "namespace")]
    pub all_namespaces: bool,
    /// Only this release
    #[arg(long, value_name = "NAME", value_parser = value::name, group = "releases")]
    pub release: Option<String>,
    /// Every release, but only its Jobs and Pods that succeeded
    #[arg(long, group = "releases")]
    pub all_releases: bool,
    /// Also the succeeded Pods of Jobs that have to stay
    #[arg(long)]
    pub pods: bool,
    /// Only Jobs that finished, and objects that were made, this long ago
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = duration::parse)]
    pub older_than: u32,
    /// The kubeconfig for kubectl and Helm
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The context in it
    #[arg(long, value_name = "NAME")]
    pub kube_context: Option<String>,
    /// Delete what is provably dead; needs --release or --all-releases
    #[arg(long, requires = "releases")]
    pub delete: bool,
    /// Do not ask first
    #[arg(long, short, requires = "delete")]
    pub yes: bool,
    /// How long to wait for deleted objects to go
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = duration::parse)]
    pub timeout: u32,
    /// The list's format
    #[arg(long, default_value = "text")]
    pub format: SweepFormat,
    #[command(flatten)]
    pub common: CommonArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum SweepFormat {
    Text,
    Json,
}
