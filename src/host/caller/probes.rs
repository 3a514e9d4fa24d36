//! Tiny charts that the calling Helm renders, to tell us about its cluster and about itself.

use std::thread;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{Caller, Unanswered};
use crate::host::Limits;
use crate::host::scratch::Scratch;
use crate::manifest::Gitops;
use crate::manifest::Stream;
use crate::manifest::version::KubeVersion;
use crate::post_render::LiveJob;
use crate::text::json::escaped;
use crate::text::source::Source;

const CHART: &str = "apiVersion: v2\nname: probe\nversion: 0.1.0\n";
/// An answer is a comment, so that Helm has no object to check against the cluster.
const ANSWER: &str = "# answer ";
const VERSION: &str = "# answer {{ .Capabilities.KubeVersion.Version }}\n";
const LOOKUP: &str = r#"{{- range .Values.wanted }}
# answer {{ lookup .apiVersion .kind (.namespace | default $.Release.Namespace) .name | toJson | b64enc }}
{{- end }}
"#;
const FOLDED: &str = "apiVersion: v1\nkind: ConfigMap\ndata:\n  text: >\n    one\n      two\n";
/// How often to look again at a Job that Kubernetes is just deleting.
const LOOKS_AT_TERMINATING: usize = 5;

/// A namespace as the manifest states it, and a name.
pub type Address = (Option<String>, String);

fn probe_chart(template: &str) -> Result<Scratch, Unanswered> {
    let write = || {
        let scratch = Scratch::new()?;
        scratch.write("probe/Chart.yaml", CHART.as_bytes())?;
        scratch.write("probe/templates/probe.yaml", template.as_bytes())?;
        anyhow::Ok(scratch)
    };
    write().map_err(|_| Unanswered::NoScratch)
}

fn answers(output: &str) -> impl Iterator<Item = &str> {
    output.lines().filter_map(|line| line.strip_prefix(ANSWER))
}

impl Caller {
    pub fn cluster_version(&self, limits: Limits) -> Result<KubeVersion, Unanswered> {
        let folder = probe_chart(VERSION)?;
        let question = self.command("template").args(["probe", "--validate"]);
        let output = question.args([folder.path("probe")]).ask_briefly(&[], limits)?;
        answers(&output).find_map(|text| text.parse().ok()).ok_or(Unanswered::Failed("template"))
    }

    /// Each object as JSON, which is `{}` if there is none.
    fn look_up(
        &self,
        [api_version, kind]: [&str; 2],
        wanted: &[Address],
        limits: Limits,
    ) -> Result<Vec<Source>, Unanswered> {
        let item = |(namespace, name): &Address| json!({"apiVersion": api_version, "kind": kind, "namespace": namespace, "name": name});
        let values = json!({"wanted": wanted.iter().map(item).collect::<Vec<_>>()}).to_string();
        let folder = probe_chart(LOOKUP)?;
        let question = self.command("template").args(["probe", "--dry-run=server", "--values=-"]);
        let output =
            question.args([folder.path("probe")]).ask_briefly(values.as_bytes(), limits)?;
        let decode = |answer| {
            let json = String::from_utf8(BASE64_STANDARD.decode(answer).ok()?).ok()?;
            Some(Source::new(escaped(&json)))
        };
        let objects: Vec<_> = answers(&output).filter_map(decode).collect();
        if objects.len() == wanted.len() {
            Ok(objects)
        } else {
            Err(Unanswered::Failed("template"))
        }
    }

    pub(super) fn live_jobs(
        &self,
        wanted: &[Address],
        limits: Limits,
    ) -> Result<Vec<LiveJob>, Unanswered> {
        let mut looks_left = LOOKS_AT_TERMINATING;
        loop {
            let (mut jobs, mut is_settled) = (Vec::new(), true);
            let found = self.look_up(["batch/v1", "Job"], wanted, limits)?;
            for (source, (namespace, _)) in found.iter().zip(wanted) {
                let stream = Stream::read(source).map_err(|_| Unanswered::Failed("template"))?;
                for job in stream.objects(Gitops::Off).unwrap_or_default() {
                    is_settled &= !job.is_terminating();
                    jobs.push(LiveJob::new(&job, namespace.clone(), SystemTime::now()));
                }
            }
            // Helm would update a Job that is on its way out, and then miss it.
            looks_left -= 1;
            if is_settled || looks_left == 0 {
                return Ok(jobs);
            }
            thread::sleep(Duration::from_secs(1));
        }
    }

    /// Whoever may not read a Role cannot have Helm create one either.
    pub(super) fn is_refused_roles(&self, namespace: Option<String>, limits: Limits) -> bool {
        let role = (namespace, "jobsweep-cleanup".into());
        let found = self.look_up(["rbac.authorization.k8s.io/v1", "Role"], &[role], limits);
        found.is_err_and(|cause| cause == Unanswered::Forbidden)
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
        breaks().ok_or(Unanswered::Failed("template"))
    }
}
