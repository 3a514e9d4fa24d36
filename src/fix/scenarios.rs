//! Values that nobody gave us, but that a user may choose: every Job switched on, with all that may
//! wait for it, and hooks moved to other events.

use std::collections::{HashSet, VecDeque};

use serde_json::{Value, json};

use super::cover::{Scenario, covering_scenarios};
use super::task::Task;
use super::{FixError, Fixer};
use crate::analysis::Case;
use crate::chart::{Assignment, Branch, ExtraValues, Variant, read_values};
use crate::finding::Change;
use crate::text::{distinct, wording};

/// How many more renders may go into finding which of many switches the chart refuses.
const MAX_RETRIES: usize = 16;
/// No other hook is likely to share these, so a hook that is moved there runs alone.
const ODD_EVENTS: &str = "pre-rollback,post-delete";
const USUAL_EVENTS: [&str; 4] = ["pre-install", "post-install", "pre-upgrade", "post-upgrade"];

impl<'c> Fixer<'_, 'c> {
    /// The renders on top of `base`, as far as the chart accepts their values.
    pub(super) fn scenarios(
        &self,
        base: &Variant,
        tasks: &[Task<'c>],
    ) -> Result<Vec<Case>, FixError> {
        let branches = self.branches(tasks);
        let mut scenarios = covering_scenarios(&Vec::from_iter(&branches));
        scenarios.retain(|scenario| scenario.iter().any(|branch| self.is_new(branch)));
        let mut rendered = self.render_scenarios(base, &scenarios)?;
        if rendered.iter().any(Vec::is_empty) {
            (scenarios, rendered) = self.without_refused(base, &branches, &scenarios, rendered)?;
        }
        // Only a delete policy depends on events.
        let is_policy = |change: &Change| matches!(change, Change::SetDeletePolicy { .. });
        if tasks.iter().flat_map(|task| &task.changes).any(is_policy) {
            rendered.push(
                self.with_hooks_moved(base, &scenarios.into_iter().next().unwrap_or_default())?,
            );
        }
        Ok(rendered.concat())
    }

    /// Whether other values may bear on a Job or a hook.
    pub(super) fn has_scenarios(&self, tasks: &[Task<'c>]) -> bool {
        !self.chart().event_values().is_empty()
            || self.branches(tasks).iter().any(|branch| self.is_new(branch))
    }

    /// Lint has rendered the defaults already, unless the user's own values were in the way.
    fn is_new(&self, branch: &Branch) -> bool {
        !branch.changed.is_empty() || !branch.unchanged.is_empty() && self.renders.has_user_values()
    }

    /// Covers the branches again, less those whose values the chart refuses. Returns the scenarios
    /// that render, and their renders.
    fn without_refused<'b>(
        &self,
        base: &Variant,
        branches: &'b [Branch],
        scenarios: &[Scenario<'b>],
        rendered: Vec<Vec<Case>>,
    ) -> Result<(Vec<Scenario<'b>>, Vec<Vec<Case>>), FixError> {
        let (accepted, rendered_apart) = self.find_accepted(base, scenarios, rendered)?;
        let is_accepted = |branch: &&Branch| {
            branch.changed.is_empty()
                || accepted.iter().any(|known| known.changed == branch.changed)
        };
        // A waiter shows only beside its Job, so what was tried apart comes together again.
        let scenarios = covering_scenarios(&Vec::from_iter(branches.iter().filter(is_accepted)));
        let mut rendered = self.render_scenarios(base, &scenarios)?;
        let results = scenarios.into_iter().zip(&rendered);
        let working = results.filter(|(_, cases)| !cases.is_empty()).map(|(scenario, _)| scenario);
        let working: Vec<_> = working.collect();
        // The chart may refuse two branches only together.
        if working.len() < rendered.len() {
            rendered.push(rendered_apart);
        }
        Ok((working, rendered))
    }

    /// Halves the scenarios that the chart has refused. Returns the branches that it accepts, and
    /// the renders that show it.
    fn find_accepted<'b>(
        &self,
        base: &Variant,
        scenarios: &[Scenario<'b>],
        rendered: Vec<Vec<Case>>,
    ) -> Result<(Scenario<'b>, Vec<Case>), FixError> {
        let (mut accepted, mut refused) = (Scenario::new(), Scenario::new());
        let mut pending = VecDeque::new();
        for (scenario, cases) in scenarios.iter().zip(&rendered) {
            if cases.is_empty() {
                pending.extend(split(scenario.clone()));
            } else {
                accepted.extend(scenario);
            }
        }
        let (mut cases, mut retries) = (rendered.concat(), 0);
        while let Some(mut part) = pending.pop_front() {
            part.retain(|branch| {
                !accepted.iter().chain(&refused).any(|known| known.changed == branch.changed)
            });
            let Some(first) = part.first() else { continue };
            // Finding the Jobs that render is worth any number of tries.
            if !first.makes_job {
                retries += 1;
                if retries > MAX_RETRIES {
                    continue;
                }
            }
            let found = self.render_scenarios(base, std::slice::from_ref(&part))?.concat();
            if !found.is_empty() {
                cases.extend(found);
                accepted.extend(part);
            } else if part.len() == 1 {
                refused.extend(part);
            } else {
                pending.extend(split(part));
            }
        }
        Ok((accepted, cases))
    }

    fn branches(&self, tasks: &[Task<'c>]) -> Vec<Branch> {
        let names: Vec<_> =
            tasks.iter().filter_map(|task| task.item.section.as_ref()?.name_clue()).collect();
        // A scenario that set the value which an edit changes would hide what the edit does.
        let edited = tasks
            .iter()
            .flat_map(|task| self.all_own_values(task))
            .map(|assignment| assignment.path);
        // And a made-up event would have Helm skip the hook.
        let spared: Vec<_> = edited.chain(self.chart().event_values()).collect();
        let is_free = |assignment: &Assignment| !spared.contains(&assignment.path);
        let mut branches = self.chart().branches(&names);
        for branch in &mut branches {
            branch.changed.retain(is_free);
            branch.unchanged.retain(is_free);
        }
        distinct(branches)
    }

    /// The scenario once for each value that names a hook's events, with other events in it.
    fn with_hooks_moved(&self, base: &Variant, scenario: &Scenario) -> Result<Vec<Case>, FixError> {
        let mut cases = Vec::new();
        for path in self.chart().event_values() {
            let is_list = self.chart().default_value(&path).is_some_and(Value::is_array);
            let render = |events: &str| {
                let value =
                    if is_list { json!(Vec::from_iter(events.split(','))) } else { json!(events) };
                let moved = Branch {
                    changed: vec![Assignment { path: path.clone(), value }],
                    ..Branch::default()
                };
                let others = scenario.iter().copied().filter(|branch| branch.agrees_with(&moved));
                self.render_scenarios(base, &[others.chain([&moved]).collect()])
                    .map(|cases| cases.concat())
            };
            let moved = render(ODD_EVENTS)?;
            // A schema may allow only the usual ones.
            for event in USUAL_EVENTS.iter().filter(|_| moved.is_empty()) {
                cases.extend(render(event)?);
            }
            cases.extend(moved);
        }
        Ok(cases)
    }

    /// A scenario that the chart refuses to render yields no cases.
    fn render_scenarios(
        &self,
        base: &Variant,
        scenarios: &[Scenario],
    ) -> Result<Vec<Vec<Case>>, FixError> {
        Ok(self
            .renders
            .cases(scenarios.iter().map(|scenario| variant(base, scenario)).collect())?)
    }
}

fn variant(base: &Variant, scenario: &Scenario) -> Variant {
    let mut changed: Vec<_> = scenario.iter().rev().flat_map(|branch| &branch.changed).collect();
    let mut seen = HashSet::new();
    changed.retain(|assignment| seen.insert(&assignment.path));
    // The user's own values may differ from the defaults that a branch relies on.
    let is_switch = |assignment: &&Assignment| {
        assignment.value.is_boolean()
            && assignment
                .path
                .iter()
                .all(|key| key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)))
    };
    let switches = scenario.iter().flat_map(|branch| branch.values()).filter(is_switch);
    let mut forced: Vec<_> = switches.map(ToString::to_string).collect();
    forced.sort();
    forced.dedup();

    let underneath = base.values.as_ref().and_then(|values| read_values(&values.content));
    let underneath = underneath.map(|value| Assignment { path: Vec::new(), value });
    let content = Assignment::all_as_values(underneath.iter().chain(changed.iter().copied()));
    let shown = wording::some_of(changed.iter().map(|assignment| format!("`{assignment}`")));
    let values = ExtraValues { shown, content: content.to_string().into_bytes() };
    Variant { values: Some(values), forced: Some(forced), ..base.clone() }
}

/// The Jobs apart from the rest, or else two halves. A single branch gives nothing.
fn split(mut scenario: Scenario) -> Vec<Scenario> {
    scenario.retain(|branch| !branch.changed.is_empty());
    let (jobs, rest): (Scenario, Scenario) = scenario.iter().partition(|branch| branch.makes_job);
    match scenario.len() {
        ..=1 => Vec::new(),
        _ if !jobs.is_empty() && !rest.is_empty() => vec![jobs, rest],
        length => scenario.chunks(length.div_ceil(2)).map(Vec::from).collect(),
    }
}
