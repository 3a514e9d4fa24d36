//! Has the calling Helm render the same chart again with no post-renderer. That shows the hooks
//! which Helm 3 hides, and the text which Helm 4 rewrites.

use std::path::Path;

use super::{Caller, Purpose, Unanswered};
use crate::host::Limits;
use crate::manifest::Gitops;
use crate::manifest::Stream;
use crate::text::source::Source;

impl Caller {
    /// Under Helm 3. `deployed` is the revision that Helm upgrades from, and `jobs` are the names
    /// of the plain Jobs that we were given.
    pub(super) fn render_with_hooks(
        &self,
        deployed: Option<u32>,
        jobs: &[&str],
        limits: Limits,
    ) -> Result<Source, Unanswered> {
        with_names(self.render_again(true, deployed, limits)?, jobs)
            .ok_or(Unanswered::Failed("template"))
    }

    /// Under Helm 4.
    pub fn render_unrewritten(&self, limits: Limits) -> Result<String, Unanswered> {
        let is_upgrade = self.args.purpose(false) == Purpose::Upgrade;
        let records = if is_upgrade { self.records(limits)? } else { None };
        self.render_again(false, records.map(|records| records.revision), limits)
    }

    fn render_again(
        &self,
        is_helm3: bool,
        deployed: Option<u32>,
        limits: Limits,
    ) -> Result<String, Unanswered> {
        if !self.args.values_files().all(|file| self.can_read_again(file)) {
            return Err(Unanswered::NotRepeatable);
        }
        let purpose = self.args.purpose(is_helm3);
        let upgraded = deployed.filter(|_| purpose == Purpose::Upgrade);
        let stored =
            upgraded.map(|revision| self.reused_values(revision, limits)).transpose()?.flatten();
        let is_upgrade = upgraded.is_some() || self.args.asks_for_an_upgrade_render();
        let render = |cluster_flags: &[&str]| {
            // Stored values come first, so that the caller's own override them.
            let question = (self.command("template"))
                .args(stored.is_some().then_some("--values=-"))
                .args(&self.args.chart_flags)
                .args(is_upgrade.then_some("--is-upgrade"))
                .args(cluster_flags);
            let input = stored.as_deref().unwrap_or_default().as_bytes();
            question.args(["--"]).args(self.args.operands()).ask(input, limits)
        };
        match purpose {
            Purpose::Offline => render(&[]),
            _ if !is_helm3 => render(&["--disable-openapi-validation", "--dry-run=server"]),
            // Helm knows `--dry-run=server`, and with it `lookup`, only from 3.13.
            _ => {
                match render(&["--validate", "--disable-openapi-validation", "--dry-run=server"]) {
                    Err(Unanswered::Failed(_)) => {
                        render(&["--validate", "--disable-openapi-validation"])
                    }
                    answer => answer,
                }
            }
        }
    }

    fn can_read_again(&self, file: &str) -> bool {
        let path = self.directory.as_deref().unwrap_or(Path::new("")).join(file);
        let is_stream = path.starts_with("/proc")
            || path.starts_with("/dev/fd")
            || path.ends_with("/dev/stdin");
        let is_empty = path == Path::new("/dev/null");
        file.contains("://") || is_empty || file != "-" && !is_stream && path.is_file()
    }
}

/// `helm template` always renders revision 1 and rolls its own random values, so a hook may know a
/// Job by another name than the real render does.
fn with_names(text: String, real: &[&str]) -> Option<Source> {
    let source = Source::new(text);
    let stream = Stream::read(&source).ok()?;
    let objects = stream.objects(Gitops::Off).ok()?;
    let jobs: Vec<_> = objects.iter().filter(|it| it.is_job() && it.hook.is_none()).collect();
    let pairs = jobs
        .iter()
        .zip(real)
        .filter(|(job, _)| jobs.len() == real.len() && !real.contains(&job.name));
    let text =
        pairs.fold(source.text().to_owned(), |text, (job, name)| text.replace(job.name, name));
    Some(Source::new(text))
}
