//! Shows the real planner a modelled cluster, as the calling Helm would.

use std::time::{Duration, SystemTime};

use jobsweep::planning::*;
use serde_json::{Value, json};

use super::Live;
use super::helm::Revision;
use super::objects::{Kept, Manifest, Store};
use super::{Cluster, Deploy, HELM_TIMEOUT, Progress, Status, USUAL_TTL, Work, chart};
use crate::support::{self, TTL, stream};

/// What is the same for a whole life.
#[derive(Debug, Clone, Copy)]
pub struct Setup {
    pub major: HelmMajor,
    pub has_ttl_controller: bool,
    pub flags: Flags,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flags {
    None,
    RenameChanged,
    RunOnce,
    /// Both of those, and `--only plain`.
    All,
    OnlyHooks,
    CleanupJob,
}

/// All that the planner is shown.
type Question = (Vec<(Standing, Kept<Manifest>)>, Vec<Live>, Purpose, Deploy);

pub struct Renderer<'r> {
    pub setup: Setup,
    render: Render<'r>,
    /// Each version of the chart, as it is without jobsweep.
    charts: Vec<(Option<Work>, Kept<Manifest>)>,
    store: Store,
    answers: foldhash::HashMap<Question, Kept<Manifest>>,
    live_jobs: foldhash::HashMap<Live, LiveJob>,
}

impl Setup {
    pub fn all() -> Vec<Self> {
        use HelmMajor::{Four, Three};
        // Elsewhere `--cleanup job` changes nothing.
        let mut all = vec![
            Self { major: Four, has_ttl_controller: false, flags: Flags::CleanupJob },
            Self { major: Three, has_ttl_controller: true, flags: Flags::All },
        ];
        for flags in [Flags::RunOnce, Flags::RenameChanged, Flags::None, Flags::OnlyHooks] {
            for major in [Three, Four] {
                all.extend([false, true].map(|has_ttl_controller| Self {
                    major,
                    has_ttl_controller,
                    flags,
                }));
            }
        }
        all
    }

    pub fn kubernetes(self) -> &'static str {
        if self.has_ttl_controller { "1.34" } else { "1.22" }
    }

    pub fn renames(self) -> bool {
        matches!(self.flags, Flags::RenameChanged | Flags::All)
    }

    pub fn runs_once(self) -> bool {
        matches!(self.flags, Flags::RunOnce | Flags::All)
    }

    fn settings(self, reruns: bool) -> Settings {
        let mut settings = Settings {
            renames_changed: self.renames(),
            runs_once: self.runs_once(),
            ..Settings::default()
        };
        settings
            .rerun
            .extend(reruns.then(|| globset::Glob::new("seed").unwrap().compile_matcher()));
        match self.flags {
            Flags::All => settings.only = Some(Only::Plain),
            Flags::OnlyHooks => settings.only = Some(Only::Hooks),
            Flags::CleanupJob => settings.cleanup.form = Some(Form::Job),
            _ => {}
        }
        settings
    }
}

impl Renderer<'_> {
    pub fn with<T>(setup: Setup, work: impl FnOnce(&mut Renderer) -> T) -> T {
        let versions: Vec<_> = Work::ALL.map(Some).into_iter().chain([None]).collect();
        let streams: Vec<_> = versions.iter().map(|job| stream(chart(*job))).collect();
        let (mut store, answers, live_jobs) = <(Store, _, _)>::default();
        let plain = streams.iter().map(|text| store.manifest(text.clone(), setup.major));
        let charts = versions.into_iter().zip(plain).collect();
        let (major, kube_version) = (setup.major, setup.kubernetes());
        let deployment =
            Deployment { major, kube_version, ttl: USUAL_TTL, helm_timeout: HELM_TIMEOUT };
        let lend = |render: Render| {
            work(&mut Renderer { setup, render, charts, store, answers, live_jobs })
        };
        with_streams(streams, deployment, lend).unwrap()
    }

    pub fn without_jobsweep(&self, job: Option<Work>) -> Kept<Manifest> {
        self.charts.iter().find(|(version, _)| *version == job).unwrap().1
    }

    pub fn render(
        &mut self,
        cluster: &Cluster,
        deploy: Deploy,
        purpose: Purpose,
    ) -> Kept<Manifest> {
        let standing = |revision: &Revision| match revision.status {
            Status::Deployed => Standing::Deployed,
            _ if revision.was_deployed => Standing::Superseded,
            _ => Standing::Failed,
        };
        let in_play =
            cluster.revisions.iter().zip(cluster.revisions_in_play()).filter(|(_, it)| *it);
        let history = in_play.map(|(revision, _)| (standing(revision), revision.manifest));
        // Nothing in a running Job tells how far its pause has come.
        let shown = |live: &Live| Live {
            age: if live.progress() == Progress::Running { 0 } else { live.age },
            ..*live
        };
        let jobs = cluster.live.iter().filter(|live| live.object.is_job()).map(shown);
        let question =
            (history.collect(), jobs.collect(), purpose, Deploy { fault: None, ..deploy });
        if let Some(known) = self.answers.get(&question) {
            return *known;
        }
        let output = self.ask(&question);
        *self.answers.entry(question).or_insert(self.store.manifest(output, self.setup.major))
    }

    fn ask(&mut self, (history, live, purpose, deploy): &Question) -> String {
        let &Deploy { waiting, rolls_back, .. } = deploy;
        let (major, release) = (self.setup.major, Some("shop".into()));
        let revisions = history.iter().map(|(standing, it)| (*standing, it.0.as_recorded.clone()));
        let read =
            |live: &Live| self.live_jobs.entry(*live).or_insert_with(|| as_fetched(live)).clone();
        let seen = Seen {
            helm: Some(Invocation { major, purpose: *purpose, waiting, rolls_back, release }),
            history: Ok(History { revisions: revisions.collect() }),
            live: Ok(live.iter().map(read).collect()),
            ..Seen::default()
        };
        let chart = self.charts.iter().position(|(job, _)| *job == deploy.job).unwrap();
        (self.render)(chart, &Planner { settings: self.setup.settings(deploy.reruns), seen })
            .unwrap()
    }

    pub fn questions(&self) -> usize {
        self.answers.len()
    }
}

fn as_fetched(live: &Live) -> LiveJob {
    let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    let end = humantime::format_rfc3339(now - Duration::from_secs(live.age.into())).to_string();
    let ended = |how: &str| json!([{"type": how, "status": "True", "lastTransitionTime": end}]);
    let conditions = match live.progress() {
        Progress::Running => Value::Null,
        Progress::Succeeded => ended("Complete"),
        Progress::Failed => ended("Failed"),
    };
    let manager = if live.has_patched_ttl { "kubectl-patch" } else { "helm" };
    let fields = json!([{"manager": manager, "fieldsV1": {"f:spec": {format!("f:{TTL}"): {}}}}]);
    let job = live.object.work().map_or_else(|| support::job("cleanup"), Work::job);
    let job = (job.set(&["metadata", "name"], live.object.name()))
        .set(&["metadata", "managedFields"], fields)
        .set(&["spec", TTL], live.object.ttl())
        .set(&["status", "conditions"], conditions);
    read_live_jobs(&job.0.to_string(), now).unwrap().remove(0)
}
