//! The reasons to keep a Job that render reads from a chart, as far as a record holds that chart.
//! Helm stores the files of the top chart only, and the notes as they were rendered.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{RecordReader, RevisionText};
use crate::chart::{Chart, Files};
use crate::fate::{Facts, MainWork, Release, Surroundings, Target};
use crate::manifest::Object;

#[derive(Deserialize, Default)]
#[serde(default)]
struct StoredChart {
    metadata: Value,
    values: Value,
    templates: Option<Vec<StoredFile>>,
    files: Option<Vec<StoredFile>>,
}

#[derive(Deserialize)]
struct StoredFile {
    name: String,
    data: Option<String>,
}

impl RecordReader<'_> {
    /// By the UID of each live Job that the revision has a reason to keep. None if its chart is
    /// unreadable.
    pub(super) fn chart_facts(
        &self,
        revision: &RevisionText,
        objects: &[Object],
    ) -> Option<Vec<(String, Surroundings)>> {
        let mut own_jobs = Vec::new();
        for (place, job) in objects.iter().enumerate().filter(|(_, object)| object.is_job()) {
            own_jobs.extend(self.live_copies(job).into_iter().map(|copy| (place, copy)));
        }
        // A template or the notes may also name a Job of an earlier revision.
        let marked = self.jobs_marked_for(&revision.release, &revision.namespace);
        if own_jobs.is_empty() && marked.is_empty() {
            return Some(Vec::new());
        }
        let chart = chart_of(revision)?;
        let readers = chart.job_readers(objects.iter(), revision.values.map_or("", RawValue::get));

        let mut found = Vec::new();
        for (place, copy) in own_jobs {
            let facts = Surroundings {
                is_looked_up: readers.look_up(&objects[place]),
                is_log_read: readers.read_log_of(&objects[place]),
                main_work: main_work(objects, place),
                ..Surroundings::default()
            };
            if facts.is_looked_up || facts.is_log_read || facts.main_work.is_some() {
                found.push((self.view.object(copy).uid().into(), facts));
            }
        }
        let is_own = |live: &Object| objects.iter().any(|recorded| recorded.is_same(live));
        for job in marked.into_iter().filter(|job| !is_own(job)) {
            let (is_looked_up, is_log_read) = (readers.look_up(job), readers.read_log_of(job));
            if is_looked_up || is_log_read {
                let facts = Surroundings { is_looked_up, is_log_read, ..Surroundings::default() };
                found.push((job.uid().into(), facts));
            }
        }
        Some(found)
    }
}

fn chart_of(revision: &RevisionText) -> Option<Chart> {
    let stored = revision.chart.map(|json| serde_json::from_str(json.get())).transpose();
    let stored: StoredChart = stored.ok()?.unwrap_or_default();
    let mut files = Files::new();
    for StoredFile { name, data } in stored.templates.into_iter().chain(stored.files).flatten() {
        files.insert(name, BASE64_STANDARD.decode(data.unwrap_or_default()).ok()?);
    }
    let name = stored.metadata["name"].as_str().unwrap_or_default();
    files.insert("Chart.yaml".into(), json!({"name": name}).to_string().into());
    files.insert("values.yaml".into(), stored.values.to_string().into());
    let notes = files.entry("templates/NOTES.txt".into()).or_default();
    notes.extend(format!("\n{}", revision.notes).bytes());

    let mut chart = Chart::new(PathBuf::new(), files, Vec::new()).ok()?;
    chart.name_files(|path| (path.display().to_string(), true));
    Some(chart)
}

/// Modelling the whole release is costly, and tells nothing unless a Service leads to the Job.
fn main_work(objects: &[Object], place: usize) -> Option<MainWork> {
    let job = &objects[place];
    objects.iter().find(|object| object.kind == "Service" && object.selects(job))?;
    let target = Target::default();
    let members = objects.iter().map(|object| (object.clone(), Facts::default()));
    MainWork::by_service(Release::with_facts(members, &target).member(place))
}
