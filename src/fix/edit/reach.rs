//! Which templates could show anything of some edits. In doubt, a template could.

use super::Edit;
use crate::chart::{Chart, SourceFile};

/// What lets a template see values or files that it does not name.
const INDIRECTIONS: [&str; 3] = ["tpl", "BasePath", "templates/"];

pub struct Reach<'e, 'c> {
    chart: &'c Chart,
    edits: &'e [Edit<'c>],
    /// The values that the edits change or add.
    paths: Vec<Vec<String>>,
}

impl<'e, 'c> Reach<'e, 'c> {
    pub fn of(edits: &'e [Edit<'c>], chart: &'c Chart) -> Self {
        let changed =
            edits.iter().flat_map(Edit::assignments).map(|assignment| assignment.path.clone());
        let added = edits.iter().flat_map(Edit::new_values).map(|value| value.path);
        Self { chart, edits, paths: changed.chain(added).collect() }
    }

    pub fn includes(&self, file: &'c SourceFile) -> bool {
        let helpers = self.chart.helpers_called_by(&file.text);
        let is_edited = |edit: &Edit| {
            edit.template().is_some_and(|edited| edited.name == file.name)
                || helpers.iter().any(|body| edit.changes_helper(body))
        };
        let may_read = |text: &str| {
            INDIRECTIONS.iter().any(|word| text.contains(word))
                || text.split(".Values").skip(1).any(|rest| !rest.starts_with('.'))
                || self.paths.iter().flatten().any(|key| text.contains(key))
        };
        self.edits.iter().any(is_edited)
            || may_read(&file.text)
            || helpers.into_iter().any(may_read)
    }
}
