//! Joins what the runs of one input found, so that a report shows each finding once.

use std::collections::{HashMap, HashSet};

use crate::finding::{Finding, ObjectName, Run, Severity, Subject};
use crate::text::{distinct, wording};

/// One finding, as each run of an input saw it.
pub struct Sighting<'r> {
    /// As the first of those runs has it.
    pub finding: &'r Finding,
    seen: Vec<(&'r Run, &'r Finding)>,
    /// Every run of the input.
    all_runs: &'r [Run],
}

/// What makes findings of two runs the same, if they also share their rule and level.
#[derive(PartialEq, Eq, Hash)]
enum FindingKey<'r> {
    /// They are about one object.
    Object(ObjectName),
    /// They are about one kind of object at one line of a template, which other values rename.
    Place(&'r str, &'r str, u32),
}

fn objects_of(finding: &Finding) -> Vec<FindingKey<'_>> {
    finding.subjects().map(|subject| FindingKey::Object(subject.identity())).collect()
}

fn place_of(finding: &Finding) -> Vec<FindingKey<'_>> {
    let location = &finding.label.location;
    vec![FindingKey::Place(finding.kind(), &location.file, location.line)]
}

/// The findings of one input, each once however many versions and values files show it.
pub fn sightings(all_runs: &[Run]) -> Vec<Sighting<'_>> {
    let mut sightings = Vec::<Sighting>::new();
    let mut known = HashMap::<_, Vec<usize>>::new();
    for (number, run) in all_runs.iter().enumerate() {
        // Within a run every finding counts, so each joins another sighting.
        let mut joined = HashSet::new();
        let mut unmatched: Vec<_> = run.findings.iter().collect();
        for likenesses in [objects_of, place_of].into_iter().filter(|_| number > 0) {
            unmatched.retain(|&finding| {
                let keys = likenesses(finding).into_iter();
                let alike = keys
                    .filter_map(|likeness| known.get(&(finding.rule, finding.severity, likeness)));
                let place = alike.flatten().find(|&&place| joined.insert(place));
                place.map(|&place| sightings[place].seen.push((run, finding))).is_none()
            });
        }
        for finding in unmatched {
            if number + 1 < all_runs.len() {
                for likeness in objects_of(finding).into_iter().chain(place_of(finding)) {
                    let key = (finding.rule, finding.severity, likeness);
                    known.entry(key).or_default().push(sightings.len());
                }
            }
            sightings.push(Sighting { finding, seen: vec![(run, finding)], all_runs });
        }
    }
    sightings
}

/// Says which of an input's runs these are: "on Kubernetes 1.22.0 and 1.34.0, with the defaults".
pub fn circumstances(runs: &[&Run], all_runs: &[Run]) -> String {
    let has_values_files = all_runs.iter().any(|run| run.values.is_some());
    let values_on = |version| {
        let of_version = runs.iter().filter(|run| run.version == version);
        distinct(of_version.map(|run| run.values.as_deref().unwrap_or("the defaults")))
    };
    let versions = distinct(runs.iter().map(|run| &run.version));
    let versions: Vec<_> =
        versions.into_iter().map(|version| (version, values_on(version.clone()))).collect();
    let clause = |values: &Vec<&str>| {
        let alike = versions.iter().filter(|(_, others)| others == values);
        let versions = wording::list(alike.map(|(version, _)| version));
        if has_values_files {
            format!("on Kubernetes {versions}, with {}", wording::some_of(values.iter()))
        } else {
            format!("on Kubernetes {versions}")
        }
    };
    let sets_of_values = distinct(versions.iter().map(|(_, values)| values));
    Vec::from_iter(sets_of_values.into_iter().map(clause)).join("; ")
}

impl<'r> Sighting<'r> {
    /// Every object that it covers in any run, each once.
    pub fn subjects(&self) -> impl Iterator<Item = &'r Subject> {
        let mut known = HashSet::new();
        let all = self.seen.iter().flat_map(|(_, finding)| finding.subjects());
        all.filter(move |subject| known.insert(subject.identity()))
    }

    /// The finding as each run has it.
    pub fn findings(&self) -> impl Iterator<Item = &'r Finding> {
        self.seen.iter().map(|(_, finding)| *finding)
    }

    pub fn others_sentence(&self) -> Option<String> {
        Subject::sentence_on_others(self.subjects().skip(1))
    }

    /// None if the input has one run only.
    pub fn circumstances(&self) -> Option<String> {
        (self.all_runs.len() > 1).then(|| self.circumstances_where(|_| true))
    }

    /// The same, but None if the finding holds in every run.
    pub fn brief_circumstances(&self) -> Option<String> {
        self.circumstances().filter(|_| self.seen.len() < self.all_runs.len())
    }

    fn circumstances_where(&self, holds: impl Fn(&Finding) -> bool) -> String {
        let runs = self.seen.iter().filter(|(_, finding)| holds(finding)).map(|(run, _)| *run);
        circumstances(&Vec::from_iter(runs), self.all_runs)
    }

    /// The advice, which may depend on the version and the values.
    pub fn helps(&self) -> Vec<String> {
        let with_scope =
            |help| format!("{}: {help}", self.circumstances_where(|finding| finding.help == help));
        match distinct(self.seen.iter().map(|(_, finding)| finding.help())) {
            helps if helps.len() > 1 => helps.into_iter().map(with_scope).collect(),
            _ => vec![self.finding.help().into()],
        }
    }

    /// All of it as plain lines, for formats that show no excerpt.
    pub fn summary(&self) -> String {
        let others = self.others_sentence().map(|text| format!("; {text}")).unwrap_or_default();
        let scope = self.circumstances().map(|text| format!(" ({text})")).unwrap_or_default();
        let helps = self.helps().into_iter().map(|help| format!("help: {help}"));
        let lines = [format!("{}{others}{scope}", self.finding.headline)].into_iter().chain(helps);
        Vec::from_iter(lines.map(|line| wording::printable(&line).into_owned())).join("\n")
    }
}

/// "1 error and 2 notes". None if there is no finding.
pub fn tally<'r>(sightings: impl IntoIterator<Item = &'r Sighting<'r>> + Clone) -> Option<String> {
    let count = |level: Severity| {
        let all = sightings.clone().into_iter();
        let count = all.filter(|sighting| sighting.finding.severity == level).count();
        (count > 0).then(|| wording::count(count, &level.to_string()))
    };
    let counts = [Severity::Error, Severity::Warning, Severity::Note].into_iter().filter_map(count);
    Some(wording::list(counts)).filter(|text| !text.is_empty())
}
