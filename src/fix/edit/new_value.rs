//! A value that fix adds to a chart, written the way that the chart writes its own.

use serde_json::Value;

use super::{VALUES_FILE, values_file};
use crate::chart::{Assignment, Chart, ValuePath, read_values};

#[derive(Debug, Clone, PartialEq)]
pub struct NewValue {
    pub path: ValuePath,
    pub default: Value,
    pub description: &'static str,
}

impl NewValue {
    /// With a comment in the style that the chart's documentation is made from.
    pub(super) fn added_to(&self, values: &str) -> Option<String> {
        let Self { path, default, description } = self;
        let count = |start| values.lines().filter(|it| it.trim_start().starts_with(start)).count();
        let key = path.join(".");
        let mut comment = vec![match () {
            () if count("## @param ") > 0 => format!("## @param {key} {description}"),
            () if count("# @param ") > 0 => format!("# @param {key} {description}"),
            () if count("# -- ") > 0 => format!("# -- {description}"),
            () if count("## ") > count("# ") => format!("## {description}"),
            () => format!("# {description}"),
        }];
        let bare_marks = values.lines().filter(|line| line.trim() == "##").count();
        if comment[0].starts_with("##") && bare_marks * 4 > count("## ") {
            comment.push("##".into());
        }
        values_file::with(
            values,
            &Assignment { path: path.clone(), value: default.clone() },
            &comment,
        )
    }
}

/// A camelCase key, or its snake_case form if the chart writes most of its keys so.
pub fn key_in_style(chart: &Chart, key: &str) -> String {
    let own =
        chart.text_of(VALUES_FILE).and_then(|it| read_values(it.as_bytes())).unwrap_or_default();
    // Keys further down often belong to an application's own configuration.
    let blocks = own.as_object().into_iter().flat_map(|it| it.values()).chain([&own]);
    let keys = blocks.filter_map(Value::as_object).flat_map(|block| block.keys());
    let keys: Vec<_> =
        keys.filter(|key| key.starts_with(|c: char| c.is_ascii_lowercase())).collect();
    let count = |sign: fn(char) -> bool| keys.iter().filter(|key| key.contains(sign)).count();
    let is_snake_case = count(|c| c == '_') > count(|c| c.is_ascii_uppercase());
    let spell = |c: char| match is_snake_case && c.is_ascii_uppercase() {
        true => format!("_{}", c.to_ascii_lowercase()),
        false => c.into(),
    };
    key.chars().map(spell).collect()
}
