//! Tiny charts that the calling Helm renders, to tell us about its cluster and about itself.

use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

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
{{- range $place, $wanted := .Values.namespaces }}
  {{- $namespace := .namespace | default $.Release.Namespace }}
  {{- $jobs := list }}
  {{- if .listed }}
    {{- $jobs = (lookup "batch/v1" "Job" $namespace "").items }}
  {{- else }}
    {{- range keys .names }}{{ $jobs = append $jobs (lookup "batch/v1" "Job" $namespace .) }}{{ end }}
  {{- end }}
  {{- range $jobs }}
    {{- if and . (hasKey $wanted.names (dig "metadata" "name" "" .)) }}
# answer {{ $place }} {{ toJson . | b64enc }}
    {{- end }}
  {{- end }}
{{- end }}
"#;
/// Each name costs two round trips, and a listing of the namespace costs what other releases have there.
const MAX_NAMES_ASKED_SINGLY: usize = 8;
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
        let answer = match self.version_and_jobs(major, jobs, MAX_NAMES_ASKED_SINGLY, limits) {
            // Helm itself gets by without the right to list.
            Err(Unanswered::Forbidden) if jobs.len() > MAX_NAMES_ASKED_SINGLY => {
                self.version_and_jobs(major, jobs, usize::MAX, limits)
            }
            answer => answer,
        };
        match answer {
            Ok((version, jobs)) => ClusterAnswers { version: Ok(version), live_jobs: Ok(jobs) },
            Err(cause) if jobs.is_empty() || matches!(cause, Unanswered::TimedOut(_)) => {
                ClusterAnswers { version: Err(cause), live_jobs: Err(cause) }
            }
            Err(cause) => {
                let version = self.probe(&["--validate"], &[], limits).map(|(version, _)| version);
                ClusterAnswers { version, live_jobs: Err(cause) }
            }
        }
    }

    fn version_and_jobs(
        &self,
        major: HelmMajor,
        wanted: &BTreeSet<Address>,
        max_asked_singly: usize,
        limits: Limits,
    ) -> Result<(KubeVersion, Vec<LiveJob>), Unanswered> {
        let flags: &[_] = match major {
            _ if wanted.is_empty() => &["--validate"],
            HelmMajor::Three => &["--validate", "--dry-run=server"],
            HelmMajor::Four => &["--dry-run=server"],
        };
        let wanted = Vec::from_iter(wanted);
        let namespaces: Vec<_> = wanted.chunk_by(|one, next| one.0 == next.0).collect();
        let question = |addresses: &&[&Address]| {
            let names =
                Map::from_iter(addresses.iter().map(|(_, name)| (name.clone(), true.into())));
            let is_listed = names.len() > max_asked_singly;
            json!({"namespace": addresses[0].0, "names": names, "listed": is_listed})
        };
        let questions: Vec<_> = namespaces.iter().map(question).collect();
        let mut looks_left = LOOKS_AT_TERMINATING;
        loop {
            let (version, found) = self.probe(flags, &questions, limits)?;
            let (mut jobs, mut is_settled) = (Vec::new(), true);
            for (place, source) in &found {
                let (namespace, _) = namespaces.get(*place).ok_or(UNREADABLE)?[0];
                let stream = Stream::read(source).map_err(|_| UNREADABLE)?;
                let objects = stream.objects(Gitops::Off).map_err(|_| UNREADABLE)?;
                let job = objects.first().ok_or(UNREADABLE)?;
                is_settled &= !job.is_terminating();
                jobs.push(LiveJob::new(job, namespace.clone(), SystemTime::now()));
            }
            // Helm would update a Job that is on its way out, and then miss it.
            looks_left -= 1;
            if is_settled || looks_left == 0 {
                return Ok((version, jobs));
            }
            thread::sleep(Duration::from_secs(1));
        }
    }

    /// The version, and each wanted Job that is live as JSON, with the place of its namespace.
    fn probe(
        &self,
        flags: &[&str],
        namespaces: &[Value],
        limits: Limits,
    ) -> Result<(KubeVersion, Vec<(usize, Source)>), Unanswered> {
        let folder = probe_chart(QUESTIONS)?;
        let question = self.command("template").args(["probe", "--values=-"]).args(flags);
        let values = json!({"namespaces": namespaces}).to_string();
        let output = question.args([folder.path("probe")]).ask(values.as_bytes(), limits)?;
        let mut answers = output.lines().filter_map(|line| line.strip_prefix(ANSWER));
        let version = answers.next().and_then(|text| text.parse().ok());
        let decode = |answer: &str| {
            let (place, encoded) = answer.split_once(' ')?;
            let json = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
            Some((place.parse().ok()?, Source::new(escaped(&json))))
        };
        version.zip(answers.map(decode).collect()).ok_or(UNREADABLE)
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
