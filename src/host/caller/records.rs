//! What the calling Helm has recorded of the release.

use serde::Deserialize;

use super::args::StoredValues;
use super::{Caller, Unanswered};
use crate::host::Limits;
use crate::parallel;
use crate::text::source::Source;

#[derive(Deserialize)]
struct Entry {
    revision: u32,
    status: String,
}

pub struct Records {
    /// The revision that Helm upgrades from.
    pub revision: u32,
    pub manifest: Source,
    pub hooks: Source,
    /// The latest revision's manifest, if that is another one.
    pub failed_manifest: Option<Source>,
}

impl Caller {
    /// None if the release does not exist yet.
    pub(super) fn records(&self, limits: Limits) -> Result<Option<Records>, Unanswered> {
        let Some(release) = self.args.release() else { return Ok(None) };
        let history = self.command("history").args(["--output=json", "--", release]);
        let history: Vec<Entry> = match history.ask_briefly(&[], limits) {
            Err(Unanswered::NoRelease) => return Ok(None),
            answer => serde_json::from_str(&answer?).map_err(|_| Unanswered::Failed("history"))?,
        };
        let Some(latest) = history.last().filter(|entry| entry.status != "uninstalled") else {
            return Ok(None);
        };
        let deployed = history.iter().rfind(|entry| entry.status == "deployed").unwrap_or(latest);

        let mut parts = vec![("manifest", deployed.revision), ("hooks", deployed.revision)];
        parts.extend(
            (latest.revision != deployed.revision).then_some(("manifest", latest.revision)),
        );
        let get =
            |&(part, revision): &(&str, u32)| self.get(&[part], revision, limits).map(Source::new);
        let mut texts = parallel::map(&parts, get).into_iter();
        let mut next = || texts.next().unwrap_or(Err(Unanswered::Failed("get")));
        let (manifest, hooks) = (next()?, next()?);
        let failed_manifest = texts.next().transpose()?;
        Ok(Some(Records { revision: deployed.revision, manifest, hooks, failed_manifest }))
    }

    /// The stored values that this upgrade starts from, as JSON.
    pub(super) fn reused_values(
        &self,
        revision: u32,
        limits: Limits,
    ) -> Result<Option<String>, Unanswered> {
        let arguments: &[_] = match self.args.stored_values() {
            StoredValues::None => return Ok(None),
            StoredValues::Given => &["values", "--output=json"],
            StoredValues::All => &["values", "--output=json", "--all"],
        };
        self.get(arguments, revision, limits).map(Some)
    }

    fn get(&self, arguments: &[&str], revision: u32, limits: Limits) -> Result<String, Unanswered> {
        let release = self.args.release().unwrap_or_default();
        let question = self.command("get").args(arguments).args([format!("--revision={revision}")]);
        question.args(["--", release]).ask_briefly(&[], limits)
    }
}
