//! The one value that fix adds to a chart with no TTL value of its own, and the lines that read it.

use std::sync::LazyLock;

use regex::Regex;

use super::template::guarded;
use super::{ChartFolder, Edit, NewValue, Place, key_in_style, says_it_is_generated};
use crate::chart::{Chart, Section, ValuePath};
use crate::manifest::TTL_KEY;

const TOP_LEVEL_KEY: &str = "jobTtlSecondsAfterFinished";
const DESCRIPTION: &str = "Seconds after which Kubernetes deletes a finished Job; null keeps it";
pub(super) const HELPERS_FILE: &str = "templates/_helpers.tpl";
/// For a chart whose own file of helpers cannot be edited.
pub(super) const OWN_HELPERS_FILE: &str = "templates/_job-ttl.tpl";
/// The fields of a Job's `spec` that mark the block which holds them as a Job's.
const JOB_FIELDS: [&str; 3] = ["backoffLimit", "activeDeadlineSeconds", "restartPolicy"];
/// A block below one of these holds just that setting of a Job, as `resources.jobs` does.
const SINGLE_SETTINGS: &[&str] = &[
    "affinity", "annotations", "dependencies", "env", "image", "images", "labels", "mounts",
    "nodeselector", "probes", "resources", "securitycontext", "serviceaccount", "serviceaccounts",
    "tolerations",
];

/// The line that fix writes, with the value's keys.
static SNIPPET: LazyLock<Regex> = LazyLock::new(|| {
    let line = format!(r"{TTL_KEY}: \{{\{{ toJson [$\w.]*\.Values\.([\w.]+) \}}\}}");
    Regex::new(&line).expect("a fixed pattern")
});

#[derive(Debug, Clone, PartialEq)]
pub struct TtlValue<'c> {
    pub folder: ChartFolder<'c>,
    /// In that folder's own values.
    pub path: ValuePath,
    pub seconds: u32,
}

impl<'c> TtlValue<'c> {
    /// Where the value for those sections could stand, the best place first.
    pub fn choices(folder: &ChartFolder<'c>, readers: &[&Section], seconds: u32) -> Vec<Self> {
        let in_block = block_for_jobs(folder, readers)
            .map(|block| [block, vec![key_in_style(folder, TTL_KEY)]].concat());
        let paths = match written_earlier(folder) {
            Some(path) => vec![path],
            None => {
                in_block.into_iter().chain([vec![key_in_style(folder, TOP_LEVEL_KEY)]]).collect()
            }
        };
        let value = |path: ValuePath| {
            let stated = folder.default_value(&path).and_then(|it| it.as_u64()?.try_into().ok());
            Self { folder: folder.clone(), path, seconds: stated.unwrap_or(seconds) }
        };
        paths.into_iter().map(value).collect()
    }

    pub(super) fn new_value(&self) -> NewValue {
        NewValue { path: self.path.clone(), default: self.seconds.into(), description: DESCRIPTION }
    }

    /// `0` is a TTL, so a plain `if` would not do. `toJson` hands a mistyped value on for the API
    /// server to refuse, where `int` would make it 0.
    pub(super) fn lines(&self, root: &str) -> Vec<String> {
        let value = format!("{root}.Values.{}", self.path.join("."));
        let is_set = format!(r#"not (kindIs "invalid" {value})"#);
        let condition = match version_gate(self.folder.chart, root) {
            Some(gate) => format!("and ({gate}) ({is_set})"),
            None => is_set,
        };
        guarded(&condition, &[format!("{TTL_KEY}: {{{{ toJson {value} }}}}")])
    }

    pub fn literal_lines(chart: &Chart, place: &Place, seconds: u32) -> Vec<String> {
        let lines = [format!("{TTL_KEY}: {seconds}")];
        version_gate(chart, place.root).map_or(lines.to_vec(), |gate| guarded(&gate, &lines))
    }
}

fn is_top_level_key(key: &str) -> bool {
    key.replace('_', "").eq_ignore_ascii_case(TOP_LEVEL_KEY)
}

/// None if the chart requires 1.23 anyway. `-0` admits vendors' suffixes.
fn version_gate(chart: &Chart, root: &str) -> Option<String> {
    let is_required = chart.oldest_version().is_some_and(|oldest| oldest.guarantees_ttl());
    (!is_required)
        .then(|| format!(r#"semverCompare ">=1.23.0-0" {root}.Capabilities.KubeVersion.Version"#))
}

/// The value for all Jobs that an earlier run has added.
fn written_earlier(folder: &ChartFolder) -> Option<ValuePath> {
    let snippets = folder.templates().flat_map(|file| SNIPPET.captures_iter(&file.text));
    let mut paths = snippets.map(|found| ValuePath::from_iter(found[1].split('.').map(Into::into)));
    paths.find(|path| match &path[..] {
        [key] => is_top_level_key(key),
        [block @ .., _] => is_for_all_jobs(block),
        [] => false,
    })
}

fn is_for_all_jobs(block: &[String]) -> bool {
    matches!(block, [only] if only == "job" || only == "jobs")
}

/// A block of the values that is about those Jobs. It has to be one that a Job's template reads
/// already, or a user who has left it out could no longer render the chart.
fn block_for_jobs(folder: &ChartFolder, readers: &[&Section]) -> Option<ValuePath> {
    let blocks_of = |section: &Section| {
        let read = section.values_read();
        let blocks = read
            .iter()
            .filter_map(|path| folder.inner_path(path))
            .flat_map(|path| (1..path.len()).map(|length| path[..length].to_vec()));
        let mut blocks: Vec<_> =
            blocks.filter(|block| is_for_job(folder, section, block)).collect();
        blocks.sort_by_key(|block| {
            let says_job = block.iter().any(|key| key.to_lowercase().contains("job"));
            (!JOB_FIELDS.iter().any(|it| has_key(folder, block, it)), !says_job)
        });
        blocks
    };
    let each: Vec<_> = readers.iter().map(|section| blocks_of(section)).collect();
    let is_shared = |block: &&ValuePath| {
        is_for_all_jobs(block) || each.iter().all(|blocks| blocks.contains(block))
    };
    each.iter().flatten().find(is_shared).cloned()
}

fn has_key(folder: &ChartFolder, block: &[String], key: &str) -> bool {
    folder.default_value(block).is_some_and(|it| it.get(key).is_some())
}

fn is_for_job(folder: &ChartFolder, section: &Section, block: &[String]) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(['-', '_'], "");
    let name = letters(block.last().map_or("", String::as_str));
    let is_plain = |key: &String| key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let read_as = format!(".Values.{}.", block.join("."));
    // One that only asks whether the Job is on takes no settings from its block.
    let serves_other_workload = folder.templates().any(|file| {
        let has_kind = |kind| file.text.contains(&format!("kind: {kind}"));
        ["Deployment", "StatefulSet", "DaemonSet", "CronJob"].into_iter().any(has_kind)
            && file.text.split(&read_as).skip(1).any(|key| !key.starts_with("enabled"))
    });
    let is_named_for_it = name.contains("job") && !name.contains("cron")
        || !serves_other_workload
            && (has_key(folder, block, JOB_FIELDS[0])
                || name.len() > 3 && letters(&section.file.name).contains(&name));
    is_named_for_it
        && block.iter().all(|key| is_plain(key) && !SINGLE_SETTINGS.contains(&&*letters(key)))
        && folder.default_value(block).is_some_and(|it| it.is_object())
}

/// The named template that holds the lines once, where several Jobs need them.
pub(super) struct TtlHelper<'c> {
    pub value: TtlValue<'c>,
    name: String,
    /// The file to add it to, and its lines. None if the chart has it from an earlier run.
    pub definition: Option<(String, Vec<String>)>,
}

impl<'c> TtlHelper<'c> {
    /// For the edits of one folder.
    pub fn for_edits(edits: &[&Edit<'c>]) -> Option<Self> {
        let readers = edits.iter().filter_map(|edit| match edit {
            Edit::ReadTtl { place, value } => Some(((&place.file.name, place.offset), value)),
            _ => None,
        });
        let readers: Vec<_> = readers.collect();
        let (first_place, value) = *readers.first()?;
        let folder = &value.folder;
        let name = format!("{}.jobTtl", helper_prefix(folder));
        let opening = format!(r#"define "{name}""#);
        if let Some(file) = folder.chart.templates().find(|file| file.text.contains(&opening)) {
            let is_ours = folder.holds(file) && file.text.contains(&value.lines("")[1]);
            return is_ours.then(|| Self { value: value.clone(), name, definition: None });
        }
        readers.iter().find(|(place, it)| *it == value && *place != first_place)?;
        let is_editable =
            folder.editable_text_of(HELPERS_FILE).is_some_and(|it| !says_it_is_generated(it));
        let file =
            if is_editable || !folder.has(HELPERS_FILE) { HELPERS_FILE } else { OWN_HELPERS_FILE };
        let [condition, line, end] = value.lines("").try_into().ok()?;
        let lines = [
            "{{/*".into(),
            format!("The {TTL_KEY} of a Job's spec. 0 is a TTL too, and null leaves it out."),
            "*/}}".into(),
            format!("{{{{- {opening} -}}}}"),
            condition.replace(" }}", " -}}"),
            line,
            end,
            "{{- end -}}".into(),
        ];
        Some(Self {
            value: value.clone(),
            name,
            definition: Some((folder.file(file), lines.into())),
        })
    }

    pub fn call(&self, place: &Place) -> String {
        format!(
            r#"{{{{- include "{}" {} | nindent {} }}}}"#,
            self.name,
            place.root,
            place.indent.len()
        )
    }
}

/// What the names of the chart's own helpers start with.
fn helper_prefix<'f>(folder: &'f ChartFolder) -> &'f str {
    let names = folder.templates().flat_map(|file| file.text.split("define \"").skip(1));
    let mut prefixes = names.filter_map(|rest| rest.split('"').next()?.strip_suffix(".fullname"));
    prefixes.find(|it| !it.contains('.')).unwrap_or(folder.name())
}
