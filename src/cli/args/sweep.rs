//! The flags of `jobsweep sweep`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum};
use globset::Glob;
use regex::Regex;

use super::{CommonArgs, REPORT, most_need};
use crate::cli::value;
use crate::fate::Only;
use crate::manifest::Selector;
use crate::text::duration;

const DEFAULT_AGE: &str = "1h";

const MORE: &str = "Deleting more";
const LESS: &str = "Deleting less";
const CLUSTER: &str = "The cluster";

#[derive(Args)]
#[command(group = ArgGroup::new("scope").multiple(true))]
#[command(mut_args = most_need("namespace all-namespaces release all-releases older-than delete yes"))]
pub struct SweepArgs {
    /// The namespace to look in [default: that of the kubeconfig's context]
    #[arg(long, short, value_parser = value::name)]
    pub namespace: Option<String>,
    /// Look in every namespace
    #[arg(long, short = 'A', conflicts_with = "namespace")]
    pub all_namespaces: bool,
    /// Delete nothing in the namespaces with such a name. Repeatable
    #[arg(long, value_name = "GLOB", help_heading = LESS)]
    pub exclude_namespace: Vec<Glob>,
    /// Sweep everything that this release has left behind
    #[arg(long, value_name = "NAME", value_parser = value::name, group = "scope")]
    pub release: Option<String>,
    /// Sweep the succeeded Jobs and Pods of every release
    #[arg(long, group = "scope", conflicts_with = "release")]
    pub all_releases: bool,
    /// Sweep the succeeded Jobs that somebody made with `kubectl create`
    #[arg(long, group = "scope", help_heading = MORE)]
    pub unmanaged: bool,
    /// Delete the plain Jobs with such a name, although the next upgrade then runs them again.
    /// Repeatable
    #[arg(long, value_name = "GLOB", help_heading = MORE)]
    pub rerun: Vec<Glob>,
    /// Delete only the hooks, or only the plain Jobs
    #[arg(long, value_name = "SORT", help_heading = LESS)]
    pub only: Option<Only>,
    /// Delete only the objects with these labels, such as `team=shop,tier!=db`
    #[arg(long, short = 'l', value_name = "LABELS", value_parser = selector, help_heading = LESS)]
    pub selector: Option<Selector>,
    /// Also delete the succeeded Pods of the Jobs that have to stay
    #[arg(long, help_heading = MORE)]
    pub pods: bool,
    /// Delete only what is at least this old. A Job's age counts from its end
    #[arg(long, value_name = "TIME", default_value = DEFAULT_AGE, value_parser = duration::parse)]
    pub older_than: u32,
    /// Delete a failed Job only once it is this old [default: never, but with --release the same as
    /// --older-than]
    #[arg(long, value_name = "TIME", value_parser = duration::parse, help_heading = MORE)]
    pub failed_older_than: Option<u32>,
    /// A settings file gave that age, so it only narrows the sweep.
    #[arg(skip)]
    pub is_failed_age_from_file: bool,
    /// Protect only what a rollback by up to this many revisions needs [default: every revision
    /// that Helm has kept]
    #[arg(long, value_name = "N", help_heading = MORE)]
    pub rollback_depth: Option<usize>,
    /// Delete nothing, and exit 1, if more than this many objects could go
    #[arg(long, value_name = "N", help_heading = LESS)]
    pub max_deletions: Option<usize>,
    /// The kubeconfig [default: the one that kubectl would take, or else the Pod's ServiceAccount]
    #[arg(long, value_name = "FILE", help_heading = CLUSTER)]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME", help_heading = CLUSTER)]
    pub kube_context: Option<String>,
    /// Delete what nothing needs. It takes --release, --all-releases or --unmanaged
    #[arg(long, requires = "scope")]
    pub delete: bool,
    /// Do not ask before deleting
    #[arg(long, short, requires = "delete")]
    pub yes: bool,
    /// How long to wait for the deleted objects to go
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = duration::parse, help_heading = CLUSTER)]
    pub timeout: u32,
    /// List everything, where the report would only give a count
    #[arg(long, short, help_heading = REPORT)]
    pub verbose: bool,
    /// The report's format
    #[arg(long, default_value = "text", help_heading = REPORT)]
    pub format: SweepFormat,
    #[command(flatten)]
    pub common: CommonArgs,
}

impl SweepArgs {
    /// A settings file is found in whatever folder sweep runs in, so it must not make it delete more.
    /// Takes back what `flag` would add when it comes from there, and says what that is.
    pub fn forbid_widening_by(&mut self, flag: &str) -> Option<String> {
        let default_age = duration::parse(DEFAULT_AGE).ok()?;
        match flag {
            "older-than" if self.older_than < default_age => {
                self.older_than = default_age;
                Some(format!("only a flag or a variable lowers `{flag}` below {DEFAULT_AGE}"))
            }
            "failed-older-than" if self.all_releases || self.unmanaged => {
                self.is_failed_age_from_file = true;
                Some(format!("only `{flag}` as a flag or a variable adds failed Jobs to a sweep"))
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum SweepFormat {
    Text,
    Json,
}

/// [`Selector::parse`] makes the best of a script's text. Here a guess could delete too much.
fn selector(text: &str) -> Result<Selector, String> {
    let (key, value) = (r"[\w./-]+", r"[\w.-]+");
    let set = format!(r" +(not)?in *\( *{value}( *, *{value})* *\)");
    let term = format!(r" *(!{key}|{key}( *(=|==|!=) *{value}|{set})?) *");
    let whole = Regex::new(&format!("^{term}(,{term})*$")).map_err(|error| error.to_string())?;
    if !whole.is_match(text) {
        return Err(
            "write terms such as `a=b`, `a!=b`, `a`, `!a` or `a in (b,c)`, with commas between"
                .into(),
        );
    }
    Ok(Selector::parse(text))
}
