//! The lines of a chart's templates that may wait for a Job, whether or not they render.

use std::sync::LazyLock;

use regex::Regex;

use super::template::literal_parts;
use super::{Chart, Section, SourceFile};

/// A command or a variable that asks for a Job.
pub(super) const ASKS_FOR_JOB: &str = concat!(
    r"\bjobs?(\.batch)?/|\b(get|wait|delete|logs)\b.*\bjobs?\b|job-wr|job-name",
    r#"|(?m:[-\[,]\s*["']?jobs?["']?\s*(,|$))|_JOBS?\b|\bJOB_NAME"#,
);
/// In a list of arguments or variables, the Job's name follows on one of the next lines.
const LINES_TO_NAME: usize = 2;

/// A template that may wait for a Job.
pub struct WrittenWait<'c> {
    pub file: &'c SourceFile,
    /// Its own and its helpers', without comments.
    text: String,
    /// Those that ask for some Job, and those just after them.
    lines: Vec<String>,
}

impl Chart {
    /// The waits that none of `renders`, each the whole of what Helm printed, has in full.
    pub fn unrendered_waits(&self, renders: &[&str]) -> Vec<WrittenWait<'_>> {
        let files = self.templates().filter(|file| file.makes_objects());
        let mut waits: Vec<_> = files.map(|file| WrittenWait::in_file(file, self)).collect();
        waits.retain(|wait| !wait.lines.is_empty());
        for wait in &mut waits {
            let heading = format!("{}\n", wait.file.origin);
            let documents = renders.iter().flat_map(|render| render.split("# Source: "));
            let own: Vec<_> = documents.filter_map(|text| text.strip_prefix(&heading)).collect();
            wait.lines.retain(|line| !own.iter().any(|document| shows(document, line)));
        }
        waits
    }
}

impl<'c> WrittenWait<'c> {
    fn in_file(file: &'c SourceFile, chart: &'c Chart) -> Self {
        static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s:\{\{-?\s*/\*.*?\*/\s*-?\}\})|(?m:^\s*#.*)").expect("a fixed pattern")
        });
        let texts = [vec![file.text.as_str()], chart.helpers_called_by(&file.text)].concat();
        let text = COMMENT.replace_all(&texts.join("\n"), "").into_owned();
        let all: Vec<_> = text.lines().map(str::trim).collect();
        let is_of_wait = |&place: &usize| {
            all[place.saturating_sub(LINES_TO_NAME)..=place].iter().any(|line| asks_for_job(line))
        };
        let lines = (0..all.len()).filter(is_of_wait).map(|place| all[place].into()).collect();
        Self { file, text, lines }
    }

    /// Whether it may be for the Job that `job` makes, and that has `clue` in its name.
    pub fn may_be_for(&self, job: Option<&Section>, clue: &str) -> bool {
        let is_jobs_own = |line: &str| {
            job.is_some_and(|job| std::ptr::eq(job.file, self.file) && job.text().contains(line))
        };
        let mut lines = self.lines.iter().filter(|line| !is_jobs_own(line));
        self.text.contains(clue) && lines.any(|line| asks_for_job(line) || line.contains(clue))
    }
}

fn asks_for_job(line: &str) -> bool {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(ASKS_FOR_JOB).expect("a fixed pattern"));
    PATTERN.is_match(line)
}

/// Whether the rendered document has all the text that stands outside the line's actions.
fn shows(document: &str, line: &str) -> bool {
    literal_parts(line).all(|part| document.contains(part.trim()))
}
