//! `jobsweep sweep`.

mod deletion;
mod survey;

use std::io::{self, IsTerminal};

use anyhow::{Result, bail};

use super::Status;
use super::args::{SweepArgs, SweepFormat};
use crate::host::cluster::Cluster;
use crate::host::helm::Helm;
use crate::host::progress::Progress;
use crate::host::{files, terminal};
use crate::report::SweepReport;
use crate::sweep::Scope;
use crate::text::wording;

pub fn run(args: &SweepArgs) -> Result<Status> {
    let asks = args.delete && !args.yes;
    if asks && !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        bail!("--delete asks first, and there is no terminal to ask on; pass --yes");
    }
    let cluster = Cluster::open(
        Helm::new(args.common.limits()),
        args.kubeconfig.clone(),
        args.kube_context.clone(),
    )?;
    let namespace = (!args.all_namespaces)
        .then(|| args.namespace.clone().unwrap_or_else(|| cluster.namespace.clone()));
    let scope = Scope {
        namespace,
        release: args.release.clone(),
        keep: args.common.kept()?,
        minimum_age: args.older_than.into(),
        takes_pods: args.pods,
        takes_only_successes: args.all_releases,
    };
    let resources = cluster.resources()?;
    let survey = || {
        Progress::during("reading the cluster", 0, |_| {
            survey::survey(&cluster, &resources, &scope, args)
        })
    };

    let mut report = survey()?;
    let count = report.leftovers.iter().filter(|leftover| leftover.deletable).count();
    if args.delete && count > 0 {
        if asks {
            _ = files::buffered(io::stderr().lock(), |out| report.write_text(out));
            if !terminal::confirm(&format!(
                "Delete {} in context {}?",
                wording::count(count, "object"),
                cluster.context
            )) {
                terminal::say("Deleted nothing.");
                return Ok(Status::Findings);
            }
            report = still_agreed(survey()?, &report);
        }
        Progress::during("deleting", 0, |_| {
            deletion::delete(&cluster, &resources, &mut report.leftovers, args.timeout)
        });
    }
    files::print(|out| match args.format {
        SweepFormat::Text => report.write_text(out),
        SweepFormat::Json => report.write_json(out),
    })?;
    let remains =
        report.leftovers.iter().any(|it| it.deletable && !it.deleted || it.is_unjudged_job);
    Ok(if args.delete && remains { Status::Findings } else { Status::Fine })
}

/// The cluster may have changed while the question stood, so only what is deletable both then
/// and now goes.
fn still_agreed(mut now: SweepReport, shown: &SweepReport) -> SweepReport {
    let agreed: std::collections::HashSet<_> =
        shown.leftovers.iter().filter(|old| old.deletable).map(|old| &old.uid).collect();
    now.leftovers.retain(|leftover| !leftover.deletable || agreed.contains(&leftover.uid));
    now
}
