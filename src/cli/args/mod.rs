//! The commands and their flags. Doc comments here are the `--help` text.

mod fix;
mod lint;
#[cfg(test)]
mod reference;
mod sweep;
mod timeline;

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use clap::{Arg, Args, CommandFactory, Parser, Subcommand, ValueEnum};
use globset::Glob;

pub use fix::FixArgs;
pub use lint::{LintArgs, ReleaseArgs};
pub use sweep::{SweepArgs, SweepFormat};
pub use timeline::{SnapshotArgs, TimelineArgs};

use super::value::{self, UserId};
use crate::chart::DEFAULT_RELEASE;
use crate::fate::Only;
use crate::finding::Severity;
use crate::host::Limits;
use crate::manifest::Gitops;
use crate::manifest::version::KubeVersion;
use crate::post_render::DEFAULT_IMAGE;
use crate::report::Format;
use crate::text::duration;

const EXAMPLES: &str = "\
Examples:
  helm install shop ./chart --post-renderer jobsweep
  helm template shop ./chart | jobsweep --diff
  jobsweep lint ./chart

The exit status is 0 if all is well, 1 for findings or a changed snapshot, and 2 for bad input.";

// The groups of flags in `--help` that several commands share.
const JOBS: &str = "Jobs and their TTLs";
const UPGRADES: &str = "Upgrades";
const REPORT: &str = "The report";
const SETTINGS: &str = "Settings and limits";

/// Puts these flags first, and leaves all others out of `-h`.
fn most_need(flags: &'static str) -> impl Fn(Arg) -> Arg {
    move |arg| match arg.get_long() {
        Some(name) if flags.split(' ').any(|flag| flag == name) => arg.help_heading(None),
        Some(_) => arg.hide_short_help(true),
        None => arg,
    }
}

/// Makes finished Kubernetes Jobs go away: a Helm post-renderer and chart linter
#[derive(Parser)]
#[command(name = "jobsweep", version, after_help = EXAMPLES, args_override_self = true, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: CliCommand,
}

impl Cli {
    /// To start faster, [`Self::command`] sets up a command's flags only when that command runs.
    pub fn with_all_flags() -> &'static clap::Command {
        static CLI: LazyLock<clap::Command> = LazyLock::new(|| {
            let mut cli = Cli::command();
            cli.build();
            cli
        });
        &CLI
    }
}

// Setting up the flags of all commands would take a tenth of a small render's time.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum CliCommand {
    /// Give the Jobs on standard input a TTL. Helm runs this, and it is the default
    Render(RenderArgs),
    /// Report the Jobs and hooks that stay behind, or that would fail a deploy
    Lint(Box<LintArgs>),
    /// Show what an install, upgrade, rollback, test and uninstall do, step by step
    Timeline(Box<TimelineArgs>),
    /// Compare each chart's timeline with a stored copy
    Snapshot(Box<SnapshotArgs>),
    /// Write TTLs and delete policies into a chart, or print them as values or patches
    Fix(FixArgs),
    /// List what releases have left in a live cluster, and delete it on request
    Sweep(SweepArgs),
    /// Describe a rule, or list them all
    Explain(ExplainArgs),
    /// Print a JSON Schema of .jobsweep.yaml, for editors
    Schema,
    /// Register this binary with Helm 4, which runs only plugins as post-renderers
    #[command(subcommand)]
    Plugin(PluginAction),
    /// Print a completion script
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

impl CliCommand {
    pub fn common(&self) -> Option<&CommonArgs> {
        match self {
            Self::Render(RenderArgs { common, .. })
            | Self::Fix(FixArgs { common, .. })
            | Self::Sweep(SweepArgs { common, .. }) => Some(common),
            Self::Lint(args) => Some(&args.release.common),
            Self::Timeline(args) => Some(&args.release.common),
            Self::Snapshot(args) => Some(&args.release.common),
            _ => None,
        }
    }
}

#[derive(Args)]
#[command(mut_args = most_need("ttl keep only rerun diff report"))]
pub struct RenderArgs {
    /// The Kubernetes version to edit for [default: the one that Helm deploys to, or else 1.34.0]
    #[arg(long, value_name = "VERSION")]
    pub kube_version: Option<KubeVersion>,
    /// Print what would change as a diff, in place of the manifests
    #[arg(long)]
    pub diff: bool,
    /// Deploy a changed Job under a new name, where the upgrade would fail as immutable
    #[arg(long, help_heading = UPGRADES)]
    pub rename_changed: bool,
    /// Stop the deploy if it is unclear whether a plain Job has already run
    #[arg(long, help_heading = UPGRADES)]
    pub run_once: bool,
    /// Run the plain Jobs with such a name again, although they have run and expired. Repeatable
    #[arg(long, value_name = "NAME", help_heading = UPGRADES)]
    pub rerun: Vec<Glob>,
    /// Report only the findings
    #[arg(long, short, help_heading = REPORT)]
    pub quiet: bool,
    /// Exit 1 and print no manifests if a finding has this level or a higher one
    #[arg(long, value_name = "LEVEL", default_value = "never", help_heading = REPORT)]
    pub fail_on: FailOn,
    #[command(flatten)]
    pub report: ReportArgs,
    #[command(flatten)]
    pub deployment: DeploymentArgs,
    #[command(flatten)]
    pub common: CommonArgs,
    #[command(flatten)]
    pub cleanup: CleanupArgs,
}

#[derive(Args)]
pub struct ExplainArgs {
    /// Such as job-never-cleaned
    pub rule: Option<String>,
    /// Print every rule's text as one Markdown page
    #[arg(long, conflicts_with = "rule")]
    pub all: bool,
}

#[derive(Subcommand)]
pub enum PluginAction {
    /// Add the plugin to Helm's plugin folder
    Install {
        /// Install it even if that disables the plugins of a Helm 3 which shares Helm 4's folder
        #[arg(long)]
        force: bool,
    },
    /// Remove it again
    Uninstall,
}

#[derive(Args)]
#[command(next_help_heading = REPORT)]
pub struct ReportArgs {
    /// The report's format
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// Write the report to this file. Render fills in `{release}` and `{namespace}`
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = JOBS)]
pub struct DeploymentArgs {
    /// How long a finished Job stays, such as `600` or `10m` [default: 1h, or longer if Helm may
    /// wait for that long]
    #[arg(long, value_name = "TIME", value_parser = duration::parse, allow_negative_numbers = true)]
    pub ttl: Option<u32>,
    /// The TTL of a hook Job with `hook-succeeded`, which stays only if it fails [default: 1d, unless
    /// you set --ttl]
    #[arg(long, value_name = "TIME", value_parser = duration::parse, allow_negative_numbers = true)]
    pub failed_ttl: Option<u32>,
    /// The --timeout that you give Helm. A plain Job's TTL has to outlast it [default: that of the
    /// Helm that runs jobsweep, or else 300]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    pub helm_timeout: Option<u32>,
    /// Who deploys the chart: `argocd`, `flux`, or `false` for neither. A bare --gitops is safe
    /// for both. A controller would run a deleted plain Job again, so those get no TTL
    /// [default: argocd in an Argo CD plugin]
    #[arg(long, value_name = "CONTROLLER", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = value::gitops)]
    pub gitops: Option<Gitops>,
    /// Go by the flags and --config alone. Ignore Helm, variables and any other settings file
    #[arg(long, help_heading = SETTINGS)]
    pub hermetic: bool,
}

#[derive(Args)]
#[command(next_help_heading = SETTINGS)]
pub struct CommonArgs {
    /// Leave the Jobs with such a name alone, and do not report that they stay. Repeatable
    #[arg(long, value_name = "GLOB", help_heading = JOBS)]
    pub keep: Vec<Glob>,
    /// The settings file [default: .jobsweep.yaml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Refuse an input that is larger than this
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = value::size)]
    pub max_input_size: u64,
    /// Give up on one call of Helm, or one request to a cluster, after this long
    #[arg(long, value_name = "TIME", default_value = "60", value_parser = duration::parse)]
    pub command_timeout: u32,
    /// Say which programs were run and which requests were sent, and why each Job got its verdict
    #[arg(long)]
    pub debug: bool,
}

impl CommonArgs {
    pub fn limits(&self) -> Limits {
        Limits {
            bytes: self.max_input_size,
            time: Duration::from_secs(self.command_timeout.into()),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Rendering the chart")]
pub struct ChartArgs {
    /// A values file. Repeatable [default: the chart's own values, and then each of --ci-values]
    #[arg(long, short = 'f', value_name = "FILE")]
    pub values: Vec<PathBuf>,
    /// A value, as for Helm. Repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// A value that stays a string. Repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    pub set_string: Vec<String>,
    /// An API that the cluster serves, for `.Capabilities.APIVersions`. Repeatable
    #[arg(long, short = 'a', value_name = "API", value_delimiter = ',')]
    pub api_versions: Vec<String>,
    /// The files in a chart's `ci/` to try, or `none`. Repeatable [default: `*-values.yaml`, unless
    /// you pass --values]
    #[arg(long, value_name = "GLOB")]
    pub ci_values: Vec<Glob>,
    /// Also switch on each Job that the values leave off
    #[arg(long)]
    pub all_jobs: bool,
    /// The release's namespace
    #[arg(long, short, default_value = "default")]
    pub namespace: String,
    /// The release's name
    #[arg(long, value_name = "NAME", default_value = DEFAULT_RELEASE)]
    pub release_name: String,
}

#[derive(Args)]
#[command(next_help_heading = "Before Kubernetes 1.23")]
pub struct CleanupArgs {
    /// Edit only the hooks, or only the plain Jobs. With `hooks`, jobsweep can never make a Job run
    /// again
    #[arg(long, value_name = "JOBS", help_heading = JOBS)]
    pub only: Option<Only>,
    /// Remove a chart's own cleanup hook even if it runs at upgrades or waits for its Jobs to
    /// succeed
    #[arg(long, help_heading = JOBS)]
    pub drop_cleanup_hook: bool,
    /// How the cleanup Job is deployed. With `auto`, it is a plain Job under Helm 3, and a hook
    /// otherwise
    #[arg(long, value_name = "FORM", default_value = "auto")]
    pub cleanup: CleanupChoice,
    /// The cleanup Job's image, which needs kubectl on its PATH
    #[arg(long, value_name = "IMAGE", default_value = DEFAULT_IMAGE, value_parser = value::image)]
    pub cleanup_image: String,
    /// A pull secret for that image. Repeatable [default: those of the Jobs that it deletes]
    #[arg(long, value_name = "NAME", value_parser = value::name)]
    pub cleanup_pull_secret: Vec<String>,
    /// A toleration for the cleanup Job, as `KEY[=VALUE][:EFFECT]` or as JSON. Repeatable [default:
    /// those of the Jobs that it deletes]
    #[arg(long, value_name = "TAINT", value_parser = value::toleration)]
    pub cleanup_toleration: Vec<serde_json::Value>,
    /// A label that the cleanup Job's node must have. Repeatable
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = value::label)]
    pub cleanup_node_selector: Vec<(String, String)>,
    /// The user ID that the cleanup Job runs as, or `none` to let OpenShift choose [default: 65532]
    #[arg(long, value_name = "ID")]
    pub cleanup_user: Option<UserId>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum CleanupChoice {
    Auto,
    Hook,
    Job,
    None,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FailOn {
    Error,
    Warning,
    Note,
    Never,
}

impl FailOn {
    pub fn level(self) -> Option<Severity> {
        match self {
            Self::Error => Some(Severity::Error),
            Self::Warning => Some(Severity::Warning),
            Self::Note => Some(Severity::Note),
            Self::Never => None,
        }
    }
}
