//! The values through which a chart already lets its users set a TTL or a delete policy.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::Value;

use super::switches::Switches;
use super::values::{Assignment, TemplateScope, ValuePath};
use super::{Chart, Region, SourceFile, Template};
use crate::fate::Target;
use crate::finding::Change;
use crate::manifest::{Object, TTL_KEY, Ttl};

/// How many guesses by a key's name alone are worth a render each.
const MAX_GUESSES: usize = 4;

/// The part of a template that makes one object.
#[derive(Debug, Clone)]
pub struct Section<'c> {
    pub file: &'c SourceFile,
    /// None if a helper writes the whole object.
    pub region: Option<Region>,
}

impl PartialEq for Section<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.file, other.file) && self.region == other.region
    }
}

impl Chart {
    /// The values that would give the Job a TTL. Of several guesses, only fix can tell which works.
    pub fn ttl_values_of(&self, job: &Object, target: &Target) -> Option<Vec<Assignment>> {
        let lacks_ttl = job.is_job() && job.stated_ttl == Ttl::Absent;
        let section = lacks_ttl.then(|| self.section_of(job.node.document))??;
        let change = Change::SetTtl { seconds: target.default_ttl() };
        let [values] = section.values_for(&change, target.helm_timeout, self).try_into().ok()?;
        Some(values)
    }

    /// The part of a template that makes a plain Job.
    pub fn source_of_plain_job(&self, job: &Object) -> Option<&str> {
        let is_plain_job = job.is_job() && job.hook.is_none();
        Some(is_plain_job.then(|| self.section_of(job.node.document))??.text())
    }

    /// Whether a value that would give the Job a TTL is null by default.
    pub fn has_null_ttl_value(&self, job: &Object) -> bool {
        let lacks_ttl = job.is_job() && job.stated_ttl == Ttl::Absent;
        let section = lacks_ttl.then(|| self.section_of(job.node.document)).flatten();
        let values = section.map(|section| section.ttl_values(self)).unwrap_or_default();
        values.iter().any(|value| self.default_value(&value.path).is_some_and(Value::is_null))
    }

    pub fn job_templates_reading(&self, values: &[Assignment]) -> usize {
        let readers = self.ttl_readers.get_or_init(|| {
            let mut readers = HashMap::<_, Vec<_>>::new();
            for (number, job) in self.job_templates().iter().enumerate() {
                for value in job.section().ttl_values(self) {
                    readers.entry(value.path).or_default().push(number);
                }
            }
            readers
        });
        let found = values.iter().filter_map(|value| readers.get(&value.path));
        found.flatten().collect::<HashSet<_>>().len()
    }
}

impl<'c> Section<'c> {
    /// Whether one of the values has a say in its TTL.
    pub fn takes_ttl_from(&self, values: &[Assignment], chart: &'c Chart) -> bool {
        self.ttl_values(chart).iter().any(|own| values.iter().any(|other| other.path == own.path))
    }

    /// Every value that may have a say in its TTL.
    fn ttl_values(&self, chart: &'c Chart) -> Vec<Assignment> {
        self.values_for(&Change::SetTtl { seconds: u32::MAX }, u32::MAX, chart).concat()
    }

    /// The helpers that it calls, directly or through others.
    pub fn helpers(&self, chart: &'c Chart) -> Vec<&'c str> {
        chart.helpers_called_by(self.text())
    }

    /// A piece of its object's name, as other templates are likely to write it too.
    pub fn name_clue(&self) -> Option<&'c str> {
        let name = self.file.template().name_in(self.region.as_ref()?)?;
        let ending = name.rsplit("}}").next().filter(|ending| ending.len() > 3);
        let quoted = || name.split('"').nth(1).map(|quoted| quoted.trim_start_matches("%s"));
        // Nearly every template of a chart has its full name.
        Some(ending.or_else(quoted).unwrap_or(name))
            .filter(|clue| !clue.ends_with(".fullname") && clue.len() > 3)
    }

    /// The values that its own lines refer to.
    pub fn values_read(&self) -> Vec<ValuePath> {
        let template = self.file.template();
        let on_line = |line: usize| {
            let (_, scope) = TemplateScope::at(self.file, template.text, template.span(line).start);
            scope.paths_in(template.line(line))
        };
        self.lines().filter(|line| template.line(*line).contains("{{")).flat_map(on_line).collect()
    }

    fn lines(&self) -> Range<usize> {
        let whole_file = || 0..self.file.template().line_count();
        self.region.as_ref().map_or_else(whole_file, |region| region.lines.clone())
    }

    pub fn text(&self) -> &'c str {
        let template = self.file.template();
        match &self.region {
            Some(region) => {
                &self.file.text[template.span(region.lines.start).start
                    ..template.span(region.lines.end - 1).end]
            }
            None => &self.file.text,
        }
    }

    /// Whether it writes `key` in some case, itself or through a helper.
    pub fn may_write(&self, key: &str, chart: &Chart) -> bool {
        chart.with_helpers(self.text()).flat_map(str::lines).any(|line| states_key(line, key))
    }

    /// Each set of values that might make the change, the likeliest first. A TTL that the chart
    /// suggests itself is kept if it is `least_ttl` or more.
    pub fn values_for(
        &self,
        change: &Change,
        least_ttl: u32,
        chart: &'c Chart,
    ) -> Vec<Vec<Assignment>> {
        let (key, value, name_part) = match change {
            Change::SetTtl { seconds } => (TTL_KEY, Value::from(*seconds), "ttl"),
            Change::SetDeletePolicy { annotation, value } => {
                (*annotation, value.as_str().into(), "deletepolic")
            }
            _ => return Vec::new(),
        };
        let search = ValueSearch { chart, file: self.file, key, value, least_ttl };
        let own = self.file.template();
        let own_lines =
            Vec::from_iter(self.lines().filter(|&line| states_key(own.line(line), key)));
        let object_start =
            self.region.as_ref().map_or(0, |region| own.span(region.kind_line).start);
        let mut choices: Vec<_> =
            own_lines.iter().flat_map(|&line| search.on_line(&own, line, object_start)).collect();
        for helper in self.helpers(chart).into_iter().map(Template::new) {
            let lines = (0..helper.line_count()).filter(|&line| states_key(helper.line(line), key));
            choices.extend(lines.flat_map(|line| search.on_line(&helper, line, 0)));
        }
        if choices.is_empty() && self.may_write(key, chart) {
            choices.extend(search.by_name(name_part, self.text()));
        }
        // Beside the template's own policy, one from a map of annotations would be a duplicate key.
        if key != TTL_KEY && own_lines.is_empty() {
            choices.extend(search.in_annotations(&own, self.lines()));
        }
        choices.dedup();
        choices
    }
}

fn states_key(line: &str, key: &str) -> bool {
    // Most lines lack the key, and `contains` sees that sooner than `split_once`.
    line.contains(key)
        && line.split_once(key).is_some_and(|(before, after)| {
            !before.contains('#')
                && !before.ends_with('.')
                && after.trim_start_matches(['"', '\'']).starts_with(':')
        })
}

struct ValueSearch<'c> {
    chart: &'c Chart,
    file: &'c SourceFile,
    key: &'static str,
    value: Value,
    least_ttl: u32,
}

impl<'c> ValueSearch<'c> {
    /// For a line that writes the key: the switches around it, and a value that it prints.
    fn on_line(
        &self,
        template: &Template<'c>,
        line: usize,
        object_start: usize,
    ) -> Vec<Vec<Assignment>> {
        let offset =
            template.span(line).start + template.line(line).find(self.key).unwrap_or_default();
        let (blocks, scope) = TemplateScope::at(self.file, template.text, offset);
        let around_object = self.file.blocks_at(template.text, object_start);
        let switched = || {
            let mut switches = Switches::new(self.chart);
            let inner = blocks.iter().filter(|(block, _)| !around_object.contains(block));
            inner.for_each(|(block, scope)| switches.enter(block, scope));
            switches
        };
        let with_value = |path: ValuePath| {
            let mut switches = switched();
            let suggested = self.chart.default_value(&path).and_then(Value::as_u64);
            if suggested.is_none_or(|seconds| seconds < self.least_ttl.max(1).into()) {
                switches.assign(path, self.value.clone());
            }
            switches.assignments
        };
        let printed = scope.paths_in(&template.text[offset..template.span(line).end]);
        let choices = if printed.is_empty() {
            vec![switched().assignments]
        } else {
            printed.into_iter().map(with_value).collect()
        };
        choices.into_iter().filter(|choice| !choice.is_empty()).collect()
    }

    /// Keys whose names fit, those first that share the most words with the template.
    fn by_name(&self, name_part: &str, template: &str) -> Vec<Vec<Assignment>> {
        let mut found = self.chart.leaves_below(self.file.values_prefix.clone());
        found.retain(|path| {
            path.last().is_some_and(|key| key.to_lowercase().replace('_', "").contains(name_part))
        });
        found.sort_by_key(|path| {
            (path.iter().filter(|key| !template.contains(*key)).count(), path.clone())
        });
        found
            .into_iter()
            .take(MAX_GUESSES)
            .map(|path| vec![Assignment { path, value: self.value.clone() }])
            .collect()
    }

    /// Maps of annotations that the template prints.
    fn in_annotations(
        &self,
        template: &Template<'c>,
        lines: impl Iterator<Item = usize>,
    ) -> Vec<Vec<Assignment>> {
        let mut maps = Vec::new();
        for line in lines.filter(|line| template.line(*line).contains("nnotations")) {
            let (_, scope) = TemplateScope::at(self.file, template.text, template.span(line).start);
            maps.extend(scope.paths_in(template.line(line)));
        }
        // A chart's common annotations would reach every object.
        maps.retain(|path| {
            path.last().is_some_and(|key| {
                key.ends_with("nnotations") && !key.starts_with("common") && !key.starts_with("pod")
            })
        });
        let assignment = |map: ValuePath| Assignment {
            path: [map, vec![self.key.into()]].concat(),
            value: self.value.clone(),
        };
        maps.into_iter().map(|map| vec![assignment(map)]).collect()
    }
}
