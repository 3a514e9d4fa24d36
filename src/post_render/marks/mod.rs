//! What render notes about a plain Job in the manifests, so that the next render knows what this one
//! did. Helm stores it with the revision.
//!
//! Deployed releases hold these marks, so every spelling here has to stay readable.

mod writing;

use std::fmt;

pub use writing::{carrier_kind, write};

use crate::manifest::Object;

/// Holds marks, with commas between them. An annotation survives a post-renderer that drops comments.
pub const ANNOTATION: &str = "jobsweep/record";

/// What is known of the Job's last run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Unseen,
    /// Helm waits for the Job, so it has succeeded if Helm got past that wait.
    Awaited,
    Succeeded,
    Failed,
}

/// Written as in `./seed spec=1a2b3c4d left-out succeeded`.
#[derive(Debug, Clone, Default)]
pub struct Mark {
    /// `NAMESPACE/NAME` as the chart has them, with `.` for no namespace. Version 0.2 wrote the name
    /// alone.
    job: String,
    /// Of the Job's spec as the chart has it. A later post-renderer may change what Helm stores.
    pub fingerprint: String,
    renamed_to: Option<String>,
    pub is_left_out: bool,
    pub ending: Ending,
    /// For how many seconds after this deploy nothing of ours deletes the Job.
    pub lasts: Option<u32>,
    /// The chart's own hook would have deleted this run, so an upgrade has to run the Job again.
    pub owes_a_run: bool,
    /// A ConfigMap that the Job reads has changed since its run, and no warning has said so yet.
    pub is_outdated: bool,
    /// The Jobs that a left-out Job waits for. It needs them if it comes back, so sweep spares them.
    pub awaits: Vec<String>,
}

impl Mark {
    pub fn new(job: &Object, deployed_as: &str) -> Self {
        Self {
            job: format!("{}/{}", job.namespace.unwrap_or("."), job.name),
            fingerprint: job.immutable_spec().fingerprint(job.name),
            renamed_to: (deployed_as != job.name).then(|| deployed_as.into()),
            ..Self::default()
        }
    }

    pub fn all_on(object: &Object) -> Vec<Self> {
        let record = object.annotation_text(ANNOTATION).unwrap_or_default();
        record.split(',').filter_map(Self::read).collect()
    }

    /// Passes over the words of a later version.
    fn read(text: &str) -> Option<Self> {
        let mut words = text.split_whitespace();
        let mut mark = Self { job: words.next()?.into(), ..Self::default() };
        for word in words {
            match word.split_once('=').unwrap_or((word, "")) {
                ("spec", fingerprint) => mark.fingerprint = fingerprint.into(),
                ("as", name) => mark.renamed_to = Some(name.into()),
                ("left-out", _) => mark.is_left_out = true,
                ("awaited", _) => mark.ending = Ending::Awaited,
                ("succeeded", _) => mark.ending = Ending::Succeeded,
                ("failed", _) => mark.ending = Ending::Failed,
                ("lasts", seconds) => mark.lasts = seconds.parse().ok(),
                ("owes-a-run", _) => mark.owes_a_run = true,
                ("awaits", name) => mark.awaits.push(name.into()),
                ("outdated", _) => mark.is_outdated = true,
                _ => {}
            }
        }
        Some(mark)
    }

    /// Versions 0.2 and 0.3 wrote each mark as a comment.
    pub fn from_comment(line: &str) -> Option<Self> {
        let sentence = line.trim().strip_prefix("# jobsweep: ")?;
        let (opening, rest) = sentence.split_once(" (deployed as ")?;
        let (meaning, job) = opening.rsplit_once(' ')?;
        let (name, fingerprint) = rest.strip_suffix(')')?.split_once(", spec ")?;
        let (is_left_out, ending) = match meaning {
            "left out the finished Job" => (true, Ending::Succeeded),
            "left out the vanished Job" => (true, Ending::Unseen),
            "counts on the success of the Job" => (false, Ending::Awaited),
            "kept an earlier name for the Job" => (false, Ending::Unseen),
            _ => return None,
        };
        let mut mark = Self { job: job.into(), is_left_out, ending, ..Self::default() };
        mark.fingerprint = fingerprint.into();
        mark.renamed_to = (name != mark.job_name()).then(|| name.into());
        Some(mark)
    }

    pub fn job_name(&self) -> &str {
        self.job.split_once('/').map_or(&self.job, |(_, name)| name)
    }

    pub fn deployed_as(&self) -> &str {
        self.renamed_to.as_deref().unwrap_or(self.job_name())
    }

    pub fn is_about(&self, job: &Object, own_namespace: &str) -> bool {
        match self.job.split_once('/') {
            Some((namespace, name)) => {
                let namespace = if namespace == "." { own_namespace } else { namespace };
                name == job.name && job.namespace.unwrap_or(own_namespace) == namespace
            }
            None => self.job == job.name,
        }
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let ending = match self.ending {
            Ending::Unseen => None,
            Ending::Awaited => Some("awaited"),
            Ending::Succeeded => Some("succeeded"),
            Ending::Failed => Some("failed"),
        };
        write!(formatter, "{} spec={}", self.job, self.fingerprint)?;
        if let Some(name) = &self.renamed_to {
            write!(formatter, " as={name}")?;
        }
        if let Some(seconds) = self.lasts {
            write!(formatter, " lasts={seconds}")?;
        }
        for name in &self.awaits {
            write!(formatter, " awaits={name}")?;
        }
        let words = [
            self.is_left_out.then_some("left-out"),
            ending,
            self.owes_a_run.then_some("owes-a-run"),
            self.is_outdated.then_some("outdated"),
        ];
        words.iter().flatten().try_for_each(|word| write!(formatter, " {word}"))
    }
}
