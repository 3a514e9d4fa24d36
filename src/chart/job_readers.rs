//! What a chart's own text wants from a Job after it has finished.

use super::Chart;
use super::lookups::JobLookup;
use crate::manifest::Object;

pub struct JobReaders<'c> {
    chart: &'c Chart,
    lookups: Vec<JobLookup>,
    /// The notes tell users to read some log, and only one plain object has Pods.
    is_only_log_read: bool,
}

impl Chart {
    /// `release` is what the chart has rendered, and `given_values` the text of its user's values.
    pub fn job_readers<'o>(
        &self,
        release: impl Iterator<Item = &'o Object<'o>>,
        given_values: &str,
    ) -> JobReaders<'_> {
        let with_pods = release.filter(|object| object.hook.is_none() && !object.pods().is_empty());
        JobReaders {
            chart: self,
            lookups: self.job_lookups(given_values),
            is_only_log_read: self.notes_point_to_some_log() && with_pods.count() == 1,
        }
    }
}

impl JobReaders<'_> {
    /// Whether `NOTES.txt` tells users to read the Job's log.
    pub fn read_log_of(&self, job: &Object) -> bool {
        self.is_only_log_read && job.hook.is_none() || self.chart.notes_point_to_log_of(job)
    }

    pub fn look_up_by_name(&self, job: &Object) -> bool {
        self.lookups.iter().any(|lookup| lookup.names(job.name))
    }

    /// Whether a template may read the Job with `lookup`.
    pub fn look_up(&self, job: &Object) -> bool {
        self.lookups.iter().any(|lookup| lookup.may_find(job.name, job.template()))
    }
}
