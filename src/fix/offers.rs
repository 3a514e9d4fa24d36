//! Tells lint which of its findings fix has the edit for.
//!
//! Lint makes none of the renders that prove an edit. So it points to fix only where the chart
//! leaves that proof nothing to find: no other values bear on a Job, and the edit reaches one object.

use std::collections::HashMap;

use super::choices::Choice;
use super::edit::Edit;
use super::snapshot::{Purpose, Snapshot};
use super::survey::Survey;
use super::task::Task;
use super::{FixError, Fixer};
use crate::analysis::Matrix;
use crate::finding::{Finding, ObjectName, Report};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FixCall {
    Plain,
    Unsafe,
    CleanupHook,
}

/// For a rule, an object and whether TTLs are guaranteed, the call that repairs that finding.
#[derive(Default)]
pub struct Offers(HashMap<(&'static str, ObjectName, bool), FixCall>);

impl<'c> Fixer<'_, 'c> {
    /// `matrix` holds lint's renders. No other is made.
    pub fn offers(&self, matrix: &Matrix<'c>) -> Result<Offers, FixError> {
        let mut snapshots = self.snapshots(&matrix.cases, Purpose::Lint)?;
        // Fix repairs findings before 1.23 only on the version that the chart names.
        let is_named = |render: &Snapshot| {
            Some(&render.case.request.variant.version) == self.chart().oldest_version().as_ref()
        };
        for render in
            snapshots.iter_mut().filter(|render| !render.guarantees_ttl() && !is_named(render))
        {
            render.purpose = Purpose::OldCluster;
        }
        let survey =
            Survey { snapshots, unchecked: Vec::new(), unrendered: matrix.unrendered.clone() };
        let tasks = self.tasks(&survey);
        if self.has_scenarios(&tasks) {
            return Ok(Offers::default());
        }

        let best_choices = self
            .choices(&tasks, &survey)
            .into_iter()
            .map(|choices| choices.ok()?.into_iter().next());
        let calls = tasks.iter().zip(best_choices).filter_map(|(task, choice)| {
            let choice = choice.filter(|choice| self.reaches_only(task, choice, &survey))?;
            Some((task, if choice.risk.is_some() { FixCall::Unsafe } else { FixCall::Plain }))
        });
        let calls: Vec<_> = calls.collect();
        let lingering = survey.lingering_on_old_clusters(survey.snapshots.iter());
        let mut offers = HashMap::new();
        for render in &survey.snapshots {
            for object in &render.objects {
                let Some(item) = &object.item else { continue };
                let mut offer = |rule, call| {
                    offers.insert((rule, object.name.clone(), render.guarantees_ttl()), call)
                };
                for (task, call) in calls.iter().filter(|(task, _)| task.is_for(item)) {
                    for rule in task.rules.iter().filter(|_| render.purpose == Purpose::Lint) {
                        offer(*rule, *call);
                    }
                }
                if let Some(rule) = item.lingering_rule.filter(|_| !render.guarantees_ttl())
                    && lingering.iter().any(|job| job.identity == item.identity)
                    && self.cleanup_hook(&[item], &survey).is_ok()
                {
                    offer(rule, FixCall::CleanupHook);
                }
            }
        }
        Ok(Offers(offers))
    }

    fn reaches_only(&self, task: &Task<'c>, choice: &Choice<'c>, survey: &Survey<'c>) -> bool {
        let mut from_same_lines = survey.items().filter(|item| item.section == task.item.section);
        let is_shared = match &choice.edit {
            Edit::Values(values) => self.chart().job_templates_reading(values) > 1,
            edit => edit.template().is_none_or(|file| file.is_partial()),
        };
        !is_shared
            && from_same_lines.all(|item| task.is_for(item) || item.identity == task.item.identity)
    }
}

impl Offers {
    /// Ends the help of each finding that fix repairs with the command for that.
    pub fn add_to(&self, report: &mut Report) {
        for run in &mut report.runs {
            for finding in &mut run.findings {
                let advice = match self.call_for(finding, run.version.guarantees_ttl()) {
                    None => continue,
                    Some(FixCall::Plain) => "run `jobsweep fix CHART`",
                    Some(FixCall::Unsafe) => {
                        "to make it anyway, run `jobsweep fix --unsafe-fixes CHART`"
                    }
                    Some(FixCall::CleanupHook) => {
                        "to write the hook, run `jobsweep fix --cleanup-hook CHART`"
                    }
                };
                finding.help = format!("{}; {advice}", finding.help).into();
            }
        }
    }

    /// None unless fix repairs every object that the finding covers.
    fn call_for(&self, finding: &Finding, guarantees_ttl: bool) -> Option<FixCall> {
        let keys = finding.objects().map(|object| (finding.rule, object.clone(), guarantees_ttl));
        let calls: Option<Vec<_>> = keys.map(|key| self.0.get(&key).copied()).collect();
        calls?.into_iter().max()
    }
}
