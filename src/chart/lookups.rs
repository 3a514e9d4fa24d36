//! The Jobs that a template reads from the cluster with `lookup`.

use super::actions::{Term, actions};
use super::{Chart, is_data};
use crate::text::pattern;

/// One call of `lookup` that may ask for a Job.
#[derive(Debug)]
pub(super) struct JobLookup {
    /// How the origins of the calling chart's templates start, such as `shop/charts/db/`.
    caller: String,
    /// The literal parts of the name. None if it cannot be worked out, or if all Jobs are listed.
    name: Option<Vec<String>>,
}

impl JobLookup {
    pub fn names(&self, job: &str) -> bool {
        self.name.is_some() && self.may_find(job, None)
    }

    /// `origin` is the Job's template, if that is known.
    pub fn may_find(&self, job: &str, origin: Option<&str>) -> bool {
        match &self.name {
            Some(parts) => pattern::fits(&Vec::from_iter(parts.iter().map(String::as_str)), job),
            None => origin.is_none_or(|origin| origin.starts_with(&self.caller)),
        }
    }
}

impl Chart {
    /// `given_values` is the text of the values from outside the chart, which `tpl` may run.
    pub(super) fn job_lookups(&self, given_values: &str) -> Vec<JobLookup> {
        let data_files = self.files.keys().filter(|name| is_data(name));
        let data = data_files.filter_map(|name| self.text_of(name)).chain([given_values]);
        let mut lookups = Vec::new();
        for text in data.filter(|text| text.contains("lookup")) {
            lookups.extend(lookups_in(&text.replace("\\\"", "\""), ""));
        }
        // Most charts look no Job up, and need not have their helpers followed.
        if self.templates().all(|file| lookups_in(&file.text, "").is_empty()) {
            return lookups;
        }
        for file in self.templates().filter(|file| !file.is_partial()) {
            let caller = file.origin.split_once("templates/").map_or("", |(chart, _)| chart);
            let mut texts = self.helpers().within_reach_of(&[&file.text]);
            texts.push(&file.text);
            lookups.extend(texts.into_iter().flat_map(|text| lookups_in(text, caller)));
        }
        lookups
    }
}

fn lookups_in(text: &str, caller: &str) -> Vec<JobLookup> {
    let mut lookups = Vec::new();
    if !text.contains("lookup") {
        return lookups;
    }
    for (_, code) in actions(text).filter(|(_, code)| code.contains("lookup")) {
        for term in Term::parse(code).all() {
            let Term::Call(terms) = term else { continue };
            let mut after_lookup = terms.split(is_lookup).skip(1);
            if let Some([api_version, kind, _namespace, name, ..]) = after_lookup.next()
                && may_be(api_version, "batch/v1")
                && may_be(kind, "Job")
            {
                lookups.push(JobLookup { caller: caller.into(), name: literal_parts(name) });
            }
        }
    }
    lookups
}

/// A template may write `$job:=lookup` without spaces.
fn is_lookup(term: &Term) -> bool {
    matches!(term, Term::Word(word) if word.rsplit('=').next() == Some("lookup"))
}

fn may_be(argument: &Term, wanted: &str) -> bool {
    !matches!(argument, Term::Text(text) if *text != wanted)
}

fn literal_parts(name: &Term) -> Option<Vec<String>> {
    let format = match name {
        Term::Text(text) if !text.is_empty() => return Some(vec![(*text).into()]),
        Term::Call(terms) => match terms[..] {
            [Term::Word("printf"), Term::Text(format), ..] => format,
            _ => return None,
        },
        _ => return None,
    };
    let parts = format.replace("%d", "%s").replace("%v", "%s");
    let parts: Vec<String> = parts.split("%s").map(Into::into).collect();
    parts.iter().all(|part| !part.contains('%')).then_some(parts)
}
