//! Tiny charts that the calling Helm renders, to tell us about its cluster and about itself.

use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Caller, Unanswered};
use crate::host::Limits;
use crate::host::scratch::Scratch;
use crate::manifest::version::KubeVersion;
use crate::manifest::{Gitops, Stream};
use crate::post_render::{Address, HelmMajor, LiveJob};
use crate::text::json::escaped;
use crate::text::source::Source;

const CHART: &str = "apiVersion: v2\nname: probe\nversion: 0.1.0\n";
/// An answer is a comment, so that Helm has no object to check against the cluster.
const ANSWER: &str = "# answer ";
const QUESTIONS: &str = r#"# answer {{ .Capabilities.KubeVersion.Version }}
{{- range .Values.wanted }}
# answer {{ lookup "batch/v1" "Job" (.namespace | default $.Release.Namespace) .name | toJson | b64enc }}
{{- end }}
"#;
const FOLDED: &str = "apiVersion: v1\nkind: ConfigMap\ndata:\n  text: >\n    one\n      two\n";
/// How often to look at a Job that Kubernetes is just deleting.
const LOOKS_AT_TERMINATING: usize = 5;
const UNREADABLE: Unanswered = Unanswered::Failed("template");

pub struct ClusterAnswers {
    pub version: Result<KubeVersion, Unanswered>,
    pub live_jobs: Result<Vec<LiveJob>, Unanswered>,
}

fn probe_chart(template: &str) -> Result<Scratch, Unanswered> {
    let write = || {
        let scratch = Scratch::new()?;
        scratch.write("probe/Chart.yaml", CHART.as_bytes())?;
        scratch.write("probe/templates/probe.yaml", template.as_bytes())?;
        anyhow::Ok(scratch)
    };
    write().map_err(|_| Unanswered::NoScratch)
}

impl Caller {
    pub fn ask_cluster(
        &self,
        major: HelmMajor,
        jobs: &BTreeSet<Address>,
        limits: Limits,
    ) -> ClusterAnswers {
        match self.version_and_jobs(major, jobs, limits) {
            Ok((version, jobs)) => ClusterAnswers { version: Ok(version), live_jobs: Ok(jobs) },
            Err(cause) => {
                let may_work_alone = !jobs.is_empty() && !matches!(cause, Unanswered::TimedOut(_));
                let version = match may_work_alone {
                    true => {
                        self.probe(&["--validate"], Vec::new(), limits).map(|(version, _)| version)
                    }
                    false => Err(cause),
                };
                ClusterAnswers { version, live_jobs: Err(cause) }
            }
        }
    }

    fn version_and_jobs(
        &self,
        major: HelmMajor,
        wanted: &BTreeSet<Address>,
        limits: Limits,
    ) -> Result<(KubeVersion, Vec<LiveJob>), Unanswered> {
        let flags: &[_] = match major {
            _ if wanted.is_empty() => &["--validate"],
            HelmMajor::Three => &["--validate", "--dry-run=server"],
            HelmMajor::Four => &["--dry-run=server"],
        };
        let lookup = |(namespace, name): &Address| json!({"namespace": namespace, "name": name});
        let mut looks_left = LOOKS_AT_TERMINATING;
        loop {
            let (version, found) =
                self.probe(flags, wanted.iter().map(lookup).collect(), limits)?;
            let (mut jobs, mut is_settled) = (Vec::new(), true);
            for (source, (namespace, _)) in found.iter().zip(wanted) {
                let stream = Stream::read(source).map_err(|_| UNREADABLE)?;
                for job in stream.objects(Gitops::Off).unwrap_or_default() {
                    is_settled &= !job.is_terminating();
                    jobs.push(LiveJob::new(&job, namespace.clone(), SystemTime::now()));
                }
            }
            // Helm would update a Job that is on its way out, and then miss it.
            looks_left -= 1;
            if is_settled || looks_left == 0 {
                return Ok((version, jobs));
            }
            thread::sleep(Duration::from_secs(1));
        }
    }

    /// The version, and each wanted Job as JSON, which is `{}` if there is none.
    fn probe(
        &self,
        flags: &[&str],
        wanted: Vec<Value>,
        limits: Limits,
    ) -> Result<(KubeVersion, Vec<Source>), Unanswered> {
        let folder = probe_chart(QUESTIONS)?;
        let question = self.command("template").args(["probe", "--values=-"]).args(flags);
        let values = json!({"wanted": wanted}).to_string();
        let output =
            question.args([folder.path("probe")]).ask_briefly(values.as_bytes(), limits)?;
        let mut answers = output.lines().filter_map(|line| line.strip_prefix(ANSWER));
        let version = answers.next().and_then(|text| text.parse().ok());
        let decode = |answer| {
            let json = String::from_utf8(BASE64_STANDARD.decode(answer).ok()?).ok()?;
            Some(Source::new(escaped(&json)))
        };
        let objects: Vec<_> = answers.filter_map(decode).collect();
        version.filter(|_| objects.len() == wanted.len()).map(|it| (it, objects)).ok_or(UNREADABLE)
    }

    /// How many blank lines this Helm 4 puts into a folded scalar around a post-renderer that
    /// changes nothing, which is what we are under `--hermetic`.
    pub fn blank_lines_added_to_folded(&self, limits: Limits) -> Result<usize, Unanswered> {
        let folder = probe_chart(FOLDED)?;
        let program = std::env::current_exe().map_err(|_| Unanswered::NoScratch)?;
        let command =
            json!({"command": program.to_string_lossy(), "args": ["--hermetic", "--quiet"]});
        let plugin = json!({
            "apiVersion": "v1", "type": "postrenderer/v1", "name": "probe", "version": "0.1.0",
            "runtime": "subprocess", "runtimeConfig": {"platformCommand": [command]},
        });
        folder
            .write("plugins/probe/plugin.yaml", plugin.to_string().as_bytes())
            .map_err(|_| Unanswered::NoScratch)?;
        let mut question = self.command("template").args(["probe", "--post-renderer=probe"]);
        question.command.env("HELM_PLUGINS", folder.path("plugins"));
        let output = Source::new(question.args([folder.path("probe")]).ask(&[], limits)?);
        let breaks = || {
            let stream = Stream::read(&output).ok()?;
            let text = stream.documents.first()?.roots().next()?.text_at(&["data", "text"])?;
            text.trim_end().matches('\n').count().checked_sub(1)
        };
        breaks().ok_or(UNREADABLE)
    }
}
