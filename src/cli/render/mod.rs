//! `jobsweep render`.

mod delivery;
mod fitting;
mod helm4_damage;

use anyhow::{Context, Result, bail};

use super::Status;
use super::args::RenderArgs;
use crate::analysis::{Analysis, Outcome, Revision};
use crate::fate::{Provenance, Target};
use crate::finding::location::{InFile, InPipe};
use crate::finding::{Action, Report};
use crate::host::caller::{Caller, Look};
use crate::host::{files, terminal};
use crate::manifest::{Stream, is_from_helm4};
use crate::report;
use crate::rules::Preferences;
use crate::text::source::{Source, spliced};
pub use delivery::report_path;
use fitting::Fitting;

pub fn run(args: &RenderArgs, preferences: &Preferences) -> Result<Status> {
    let input =
        Source::decode(files::read_stdin(args.common.max_input_size)?).context("standard input")?;
    let caller = Caller::find();
    if args.diff && caller.as_ref().is_some_and(|helm| helm.args.deploys()) {
        bail!("Helm would deploy the diff; use `helm template CHART | jobsweep --diff`");
    }
    // Helm 4 fails on empty output even if it sent nothing, and drops a lone comment.
    let needs_filler = caller.is_some() && terminal::is_plugin() && input.text().trim().is_empty();
    let mut fitting = Fitting {
        args,
        helm: caller.as_ref().filter(|_| !args.deployment.hermetic),
        is_helm3: caller.is_some() && !needs_filler && !is_from_helm4(input.text().as_bytes()),
        notes: Vec::new(),
        warnings: Vec::new(),
    };
    let repaired = fitting.undo_helm4_damage(&input);
    let source = repaired.as_ref().unwrap_or(&input);
    let Outcome { mut run, splices, warnings } = analyse(source, &mut fitting, preferences)?;

    run.notes.splice(..0, fitting.notes);
    let warnings = [fitting.warnings, warnings].concat();
    let report = Report { runs: vec![run], warnings, ..Report::default() };
    let fails = report.reaches(args.fail_on.level());
    // Before the manifests, so that a report that cannot be written leaves stdout empty.
    delivery::deliver(report, args, caller.as_ref(), fails)?;
    if fails {
        return Ok(Status::Findings);
    }
    files::print(|out| match args.diff {
        true => report::write_diff(
            out,
            "manifests",
            Some(input.text()),
            &spliced(source.text(), &splices),
        ),
        false if needs_filler => writeln!(out, "# This chart renders no objects."),
        false => source.write_spliced(&splices, out),
    })?;
    Ok(Status::Fine)
}

fn analyse(source: &Source, fitting: &mut Fitting, preferences: &Preferences) -> Result<Outcome> {
    let in_pipe = |source| InPipe(InFile { source, name: "-".into() });
    let (stream, locator) = (Stream::read(source).context("standard input")?, in_pipe(source));
    let (target, mut options) = (fitting.target()?, fitting.options());
    let mut revision = Revision::new(&stream, &locator, &target).context("standard input")?;

    let look = fitting.helm.map(|caller| Look {
        caller,
        is_helm3: fitting.is_helm3,
        renames_changed: fitting.args.rename_changed,
        limits: fitting.args.common.limits(),
    });
    let seen = look.map(|look| look.around(revision.objects(), &target, &mut options));
    let seen = seen.transpose()?.unwrap_or_default();
    let hooks = [
        (&seen.hidden_hooks, Provenance::HiddenHook),
        (&seen.recorded_hooks, Provenance::RecordedHook),
    ];
    let hooks = hooks.map(|(source, provenance)| {
        let source = source.as_ref()?;
        Some((Stream::read(source).ok()?, in_pipe(source), provenance))
    });
    for (stream, locator, provenance) in hooks.iter().flatten() {
        revision.add_hooks(stream, locator, *provenance);
    }

    let hooks_hidden = fitting.is_helm3 && fitting.helm.is_some() && seen.hidden_hooks.is_none();
    let target = Target { hooks_hidden, ..target };
    let analysis = Analysis { target: &target, preferences, render: Some(&options) };
    let mut outcome = analysis.run("-".into(), revision, None).context("standard input")?;
    fitting.warnings.extend_from_slice(&seen.warnings);
    if outcome.run.jobs.iter().any(|job| job.action == Action::Added) {
        fitting.warn_of_cleanup_form(&options.cleanup);
    }
    if hooks_hidden {
        let note = "Helm 3 shows a post-renderer no hooks; `jobsweep lint CHART` covers those.";
        outcome.run.notes.push(note.into());
    }
    Ok(outcome)
}
