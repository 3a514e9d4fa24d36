//! What a chart needs of the objects that its dependencies make. An edit of a dependency reaches
//! that chart too, so whatever has to stay there has to stay in the dependency.

use std::collections::BTreeSet;

use super::item::Item;
use super::refusal::Hold;
use super::{FixError, Fixer};
use crate::chart::{Chart, ObjectSource};

pub struct Parent {
    name: String,
    dependencies: BTreeSet<String>,
    /// None if the parent does not render.
    held: Option<Vec<HeldObject>>,
}

struct HeldObject {
    source: ObjectSource,
    ttl_hold: Option<Hold>,
    policy_hold: Option<Hold>,
}

fn source_of(item: &Item, chart: &Chart) -> Option<ObjectSource> {
    chart.source_of(item.section.as_ref()?, &item.identity.kind)
}

impl Fixer<'_, '_> {
    /// Renders the chart in every way that we know, to see what it needs of its dependencies.
    pub fn as_parent(&self) -> Parent {
        let chart = self.chart();
        let held = self.held_objects().ok();
        Parent { name: chart.name().into(), dependencies: chart.dependency_names(), held }
    }

    fn held_objects(&self) -> Result<Vec<HeldObject>, FixError> {
        let mut survey = self.survey()?;
        let tasks = self.tasks(&survey);
        self.widen(&mut survey, &tasks)?;
        let held =
            survey.items().filter(|item| item.ttl_hold.is_some() || item.policy_hold.is_some());
        let describe = |item: &Item| {
            let (ttl_hold, policy_hold) = (item.ttl_hold.clone(), item.policy_hold.clone());
            Some(HeldObject { source: source_of(item, self.chart())?, ttl_hold, policy_hold })
        };
        Ok(held.filter_map(describe).collect())
    }
}

impl Parent {
    /// Adds this parent's holds to an item of `chart`, if it depends on that chart.
    pub(super) fn add_holds(&self, item: &mut Item, chart: &Chart) {
        if !self.dependencies.contains(chart.name()) {
            return;
        }
        let holds = match &self.held {
            Some(held) => {
                let Some(source) = source_of(item, chart) else { return };
                let copies = || held.iter().filter(|object| object.source.may_be(&source));
                let by_ttl = copies().find_map(|object| object.ttl_hold.clone());
                let by_policy = copies().find_map(|object| object.policy_hold.clone());
                [by_ttl, by_policy]
                    .map(|hold| Some(Hold::InParent(self.name.clone(), hold?.into())))
            }
            None => [(); 2].map(|()| Some(Hold::ParentDoesNotRender(self.name.clone()))),
        };
        for (own, hold) in [&mut item.ttl_hold, &mut item.policy_hold].into_iter().zip(holds) {
            *own = own.take().or(hold);
        }
    }
}
