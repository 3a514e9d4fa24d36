//! The one value that fix adds to a chart with no TTL value of its own.

use serde_json::json;

use super::{VALUES_FILE, values_file};
use crate::chart::{Chart, read_values};
use crate::manifest::TTL_KEY;
use crate::text::source::{Splice, line_break, line_start, spliced};
use crate::yaml;

/// `$` reaches the root from inside `range` and `with`, and `-0` admits vendors' suffixes.
const GATE: &str = r#"semverCompare ">=1.23.0-0" $.Capabilities.KubeVersion.Version"#;
const DESCRIPTION: &str = "Seconds after which Kubernetes deletes a finished Job; null keeps it";

/// It stands at the top of the values, so a template can ask for it even when `--reuse-values`
/// leaves it out.
#[derive(Debug, Clone)]
pub struct TtlValue {
    pub key: String,
    pub seconds: u32,
    /// The chart admits Kubernetes before 1.23.
    is_gated: bool,
}

impl TtlValue {
    pub const SCHEMA_FILE: &str = "values.schema.json";

    pub fn new(chart: &Chart, seconds: u32) -> Self {
        let text = String::from_utf8_lossy(chart.files.get(VALUES_FILE).map_or(&[], Vec::as_slice));
        let keys = text.lines().filter_map(|line| Some(line.trim_start().split_once(':')?.0));
        let keys: Vec<_> = keys
            .filter(|key| key.starts_with(|c: char| c.is_ascii_lowercase()) && !key.contains(' '))
            .collect();
        let count = |sign: fn(char) -> bool| keys.iter().filter(|key| key.contains(sign)).count();
        let key = match count(|c| c == '_') > count(|c| c.is_ascii_uppercase()) {
            true => "job_ttl_seconds_after_finished",
            false => "jobTtlSecondsAfterFinished",
        };
        let is_gated = !chart.oldest_version().is_some_and(|oldest| oldest.guarantees_ttl());
        Self { key: key.into(), seconds, is_gated }
    }

    /// The lines of a Job's `spec` that read it. `0` is a TTL, so a plain `if` would not do.
    pub fn template_lines(&self) -> Vec<String> {
        let is_set = format!(r#"not (kindIs "invalid" $.Values.{})"#, self.key);
        let condition = if self.is_gated { format!("and ({GATE}) ({is_set})") } else { is_set };
        guarded(&condition, format!("{TTL_KEY}: {{{{ int $.Values.{} }}}}", self.key))
    }

    /// For a Job whose own time differs from the value's.
    pub fn literal_lines(&self, seconds: u32) -> Vec<String> {
        let line = format!("{TTL_KEY}: {seconds}");
        if self.is_gated { guarded(GATE, line) } else { vec![line] }
    }

    /// With a comment in the style that the chart's documentation is made from.
    pub(super) fn added_to_values(&self, values: &str) -> Option<String> {
        let Self { key, seconds, .. } = self;
        let style = match () {
            () if values.contains("## @param ") => format!("## @param {key}"),
            () if values.contains("# -- ") => "# --".into(),
            () if values.matches("\n## ").count() > values.matches("\n# ").count() => "##".into(),
            () => "#".into(),
        };
        let edited = values_file::appended(
            values,
            &[format!("{style} {DESCRIPTION}"), format!("{key}: {seconds}")],
        );
        let mut expected = read_values(values.as_bytes())?;
        expected.as_object_mut()?.insert(key.clone(), (*seconds).into());
        (read_values(edited.as_bytes())? == expected).then_some(edited)
    }

    /// None if the schema lists no properties.
    pub(super) fn added_to_schema(&self, schema: &str) -> Option<String> {
        let documents = yaml::read(schema).ok()?;
        let (key, properties) = documents.first()?.roots().next()?.entry("properties")?;
        let after_brace = properties.span().offset_in_stream() + 1;
        let property =
            json!({"description": DESCRIPTION, "type": ["integer", "null"], "minimum": 0});
        let key_start = key.span().offset_in_stream();
        let step = &schema[line_start(schema, key_start)..key_start];
        let text = match step.trim().is_empty() && !step.is_empty() {
            true => {
                let start = format!("{}{step}{step}", line_break(schema, key_start));
                let fields = property
                    .as_object()?
                    .iter()
                    .map(|(name, it)| format!("{start}{step}\"{name}\": {it}"));
                format!(
                    "{start}\"{}\": {{{}{start}}}",
                    self.key,
                    Vec::from_iter(fields).join(",").replace("\",\"", "\", \"")
                )
            }
            false => format!("\"{}\": {property}", self.key),
        };
        let comma = if properties.entries().is_empty() { "" } else { "," };
        Some(spliced(schema, &[Splice::insert(after_brace, text + comma)]))
            .filter(|_| properties.is_mapping())
    }
}

fn guarded(condition: &str, line: String) -> Vec<String> {
    vec![format!("{{{{- if {condition} }}}}"), line, "{{- end }}".into()]
}
