//! Which charts a chart is made of.

use std::collections::BTreeSet;

use super::metadata::Metadata;
use super::{Chart, SourceFile};

impl Chart {
    /// The names of the charts that it lists, and of those that it holds at any depth.
    pub fn dependency_names(&self) -> BTreeSet<String> {
        let listed = self.metadata.dependencies.iter().map(|dependency| dependency.name.clone());
        let folders =
            self.parts.iter().map(|part| &part.folder).filter(|folder| !folder.is_empty());
        listed.chain(folders.filter_map(|folder| self.name_of_chart_in(folder))).collect()
    }

    /// The name of the chart that a template belongs to, and the template's path in that chart.
    /// They are the same whether that chart stands alone or is a dependency.
    pub fn home_of(&self, template: &SourceFile) -> Option<(String, String)> {
        let homes = self
            .parts
            .iter()
            .filter_map(|part| Some((&part.folder, template.name.strip_prefix(&part.folder)?)));
        let (folder, path) = homes.min_by_key(|(_, path)| path.len())?;
        Some((self.name_of_chart_in(folder)?, path.into()))
    }

    fn name_of_chart_in(&self, folder: &str) -> Option<String> {
        Some(Metadata::read(&self.files, folder).ok()?.name)
    }
}
