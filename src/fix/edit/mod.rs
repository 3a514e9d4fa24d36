//! Writes changes into a chart: its templates, its `values.yaml` and its schema.

mod cleanup_hook;
mod template;
mod ttl_value;
mod values_file;

use std::collections::BTreeMap;

pub use cleanup_hook::{CleanupHook, CleanupTarget, cleanup_objects};
pub use template::Editor;
pub use ttl_value::TtlValue;
pub use values_file::why_off_on_purpose;

use crate::chart::{Assignment, Chart, Files, SourceFile};
use crate::text::source::{Splice, spliced};

pub const VALUES_FILE: &str = "values.yaml";

/// One way to make a change.
#[derive(Debug, Clone)]
pub enum Edit<'c> {
    Template {
        file: &'c SourceFile,
        splices: Vec<Splice>,
        /// The new value that the edited template reads.
        reads: Option<TtlValue>,
    },
    Values(Vec<Assignment>),
}

/// The files that `edits` change, with their new content. None if the values cannot take them.
pub fn edited_files<'e>(chart: &Chart, edits: impl Iterator<Item = &'e Edit<'e>>) -> Option<Files> {
    let text_of = |name| chart.files.get(name).map(|it| String::from_utf8(it.clone()).ok());
    let old_values = text_of(VALUES_FILE).unwrap_or(Some(String::new()));
    let (mut templates, mut values, mut new_value) = (BTreeMap::new(), None, None);
    for edit in edits {
        match edit {
            Edit::Template { file, splices, reads } => {
                // One template may make its objects under two names.
                let known: &mut Vec<_> =
                    &mut templates.entry(&file.name).or_insert((*file, Vec::new())).1;
                known.extend(
                    splices
                        .iter()
                        .filter(|splice| !known.contains(*splice))
                        .cloned()
                        .collect::<Vec<_>>(),
                );
                new_value = new_value.or(reads.as_ref());
            }
            Edit::Values(assignments) => {
                let text = values.or_else(|| old_values.clone())?;
                values = Some(
                    assignments.iter().try_fold(text, |text, it| values_file::with(&text, it))?,
                );
            }
        }
    }
    let mut files: BTreeMap<_, _> = templates
        .into_iter()
        .map(|(name, (file, splices))| (name.clone(), spliced(&file.text, &splices)))
        .collect();
    if let Some(value) =
        new_value.filter(|value| chart.default_value(std::slice::from_ref(&value.key)).is_none())
    {
        values = Some(value.added_to_values(&values.or(old_values)?)?);
        let schema =
            text_of(TtlValue::SCHEMA_FILE).flatten().and_then(|it| value.added_to_schema(&it));
        files.extend(schema.map(|schema| (TtlValue::SCHEMA_FILE.into(), schema)));
    }
    files.extend(values.map(|values| (VALUES_FILE.into(), values)));
    Some(files.into_iter().map(|(name, text)| (name, text.into_bytes())).collect())
}
