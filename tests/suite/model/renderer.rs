//! Shows the real planner a modelled cluster, as the calling Helm would.

use std::time::{Duration, SystemTime};

use jobsweep::planning::*;
use serde_json::{Value, json};

use super::Live;
use super::helm::Revision;
use super::objects::{Kept, Manifest, Record, Store};
use super::{Body, Cluster, Deploy, HELM_TIMEOUT, Progress, Status, USUAL_TTL, Work, chart};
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
    /// `--rerun '*'`.
    RerunAll,
    /// `--rename-changed`, `--run-once` and `--only plain`.
    All,
    OnlyHooks,
    CleanupJob,
    CleanupHook,
}

/// All that the planner is shown, less the details.
#[derive(PartialEq, Eq, Hash)]
struct Question {
    history: Vec<(Course, Kept<String>)>,
    rolled_back: Option<Kept<Record>>,
    live: Vec<Live>,
    purpose: Purpose,
    job: Option<Work>,
    reruns: bool,
}

/// What the planner reads only in some cases.
struct Details {
    waiting: Waiting,
    rolls_back: bool,
    ages: Vec<u32>,
    /// These tell the numbers of the TTLs.
    records: Vec<Kept<Record>>,
    live: Vec<Live>,
}

/// Each detail is None if the planner never read it, so that the answer holds for any.
struct Answer {
    manifest: Kept<Manifest>,
    waiting: Option<Waiting>,
    rolls_back: Option<bool>,
    ages: Option<Vec<u32>>,
    records: Option<Vec<Kept<Record>>>,
    live: Option<Vec<Live>>,
}

impl Answer {
    fn holds_for(&self, details: &Details) -> bool {
        self.waiting.is_none_or(|it| it == details.waiting)
            && self.rolls_back.is_none_or(|it| it == details.rolls_back)
            && self.ages.as_ref().is_none_or(|it| *it == details.ages)
            && self.records.as_ref().is_none_or(|it| *it == details.records)
            && self.live.as_ref().is_none_or(|it| *it == details.live)
    }
}

pub struct Renderer<'r> {
    pub setup: Setup,
    render: Render<'r>,
    /// Each version of the chart, as it is without jobsweep.
    charts: Vec<(Option<Work>, Kept<Manifest>)>,
    store: Store,
    answers: foldhash::HashMap<Question, Vec<Answer>>,
    live_jobs: foldhash::HashMap<Live, LiveJob>,
}

impl Setup {
    pub fn all() -> Vec<Self> {
        use HelmMajor::{Four, Three};
        let mut all = Vec::new();
        for flags in [Flags::None, Flags::RenameChanged, Flags::RerunAll, Flags::OnlyHooks] {
            for major in [Three, Four] {
                all.extend([false, true].map(|has_ttl_controller| Self {
                    major,
                    has_ttl_controller,
                    flags,
                }));
            }
        }
        // Elsewhere a stated `--cleanup` changes nothing.
        all.extend([
            Self { major: Four, has_ttl_controller: false, flags: Flags::CleanupJob },
            Self { major: Four, has_ttl_controller: false, flags: Flags::CleanupHook },
            Self { major: Three, has_ttl_controller: true, flags: Flags::All },
        ]);
        all
    }

    pub fn kubernetes(self) -> &'static str {
        if self.has_ttl_controller { "1.34" } else { "1.22" }
    }

    pub fn renames(self) -> bool {
        matches!(self.flags, Flags::RenameChanged | Flags::All)
    }

    pub fn runs_once(self) -> bool {
        self.flags != Flags::RerunAll
    }

    fn settings(self, reruns: bool) -> Settings {
        let mut settings = Settings {
            renames_changed: self.renames(),
            is_strict: self.flags == Flags::All,
            ..Settings::default()
        };
        let rerun = if self.runs_once() { reruns.then_some("seed") } else { Some("*") };
        settings
            .rerun
            .extend(rerun.map(|glob| globset::Glob::new(glob).unwrap().compile_matcher()));
        match self.flags {
            Flags::All => settings.only = Some(Only::Plain),
            Flags::OnlyHooks => settings.only = Some(Only::Hooks),
            Flags::CleanupJob => settings.cleanup.form = Some(Form::Job),
            Flags::CleanupHook => settings.cleanup.is_form_stated = true,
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
            Deployment { major, kube_version, ttl: Some(USUAL_TTL), helm_timeout: HELM_TIMEOUT };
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
        let course = |revision: &Revision| Course {
            made_by: revision.made_by,
            reached: revision.reached,
            standing: standing(revision),
        };
        let record = |revision: &Revision| revision.manifest.0.as_recorded;
        let revisions = cluster.since_last_deployed().iter();
        let history = revisions.clone().map(|past| (course(past), record(past).0.shape)).collect();
        let (records, ages) = revisions.map(|past| (record(past), past.age)).unzip();
        // Nothing in a running Job tells how far its pause has come.
        let shown = |live: &Live| Live {
            age: if live.progress() == Progress::Running { 0 } else { live.age },
            ..*live
        };
        let live: Vec<_> =
            cluster.live.iter().filter(|live| live.object.is_job()).map(shown).collect();
        let Deploy { job, reruns, waiting, rolls_back, .. } = deploy;
        let question = Question {
            history,
            rolled_back: cluster.rolled_back().map(record),
            live: live.iter().map(without_ttl_number).collect(),
            purpose,
            job,
            reruns,
        };
        let details = Details { waiting, rolls_back, ages, records, live };
        let mut known = self.answers.get(&question).into_iter().flatten();
        if let Some(answer) = known.find(|answer| answer.holds_for(&details)) {
            return answer.manifest;
        }
        let answer = self.ask(&question, details);
        let manifest = answer.manifest;
        self.answers.entry(question).or_default().push(answer);
        manifest
    }

    fn ask(
        &mut self,
        question: &Question,
        Details { waiting, rolls_back, ages, records, live }: Details,
    ) -> Answer {
        let helm = Invocation {
            major: self.setup.major,
            purpose: question.purpose,
            waiting: waiting.into(),
            rolls_back: rolls_back.into(),
            release: Some("shop".into()),
        };
        let stored =
            |(((course, _), record), age): ((&(Course, _), &Kept<Record>), &u32)| StoredRevision {
                course: *course,
                age: u64::from(*age).into(),
                blamed: None,
                contents: record.0.read(),
            };
        let revisions: Vec<_> =
            question.history.iter().zip(&records).zip(&ages).map(stored).collect();
        let rolled_back = question.rolled_back.map(|record| record.0.read());
        let read =
            |live: &Live| self.live_jobs.entry(*live).or_insert_with(|| as_fetched(live)).clone();
        let jobs: Vec<_> = live.iter().map(read).collect();
        let seen = Seen {
            helm: Some(helm.clone()),
            history: Ok(History { revisions: revisions.clone(), rolled_back }),
            live: Ok(jobs.iter().cloned().collect()),
            ..Seen::default()
        };
        let chart = self.charts.iter().position(|(job, _)| *job == question.job).unwrap();
        let planner = Planner { settings: self.setup.settings(question.reruns), seen };
        let output = (self.render)(chart, &planner).unwrap();
        Answer {
            manifest: self.store.manifest(output, helm.major),
            waiting: helm.waiting.take_reading().then_some(waiting),
            rolls_back: helm.rolls_back.take_reading().then_some(rolls_back),
            ages: is_any_read(revisions.iter().map(|past| &past.age)).then_some(ages),
            records: is_any_read(revisions.iter().flat_map(|past| past.contents.ttls()))
                .then_some(records),
            live: is_any_read(jobs.iter().flat_map(|job| &job.ttl)).then_some(live),
        }
    }

    pub fn plans(&self) -> usize {
        self.answers.values().map(Vec::len).sum()
    }
}

fn without_ttl_number(live: &Live) -> Live {
    let mut live = *live;
    if let Body::Seed { ttl: Some(seconds), .. } = &mut live.object.body {
        *seconds = 0;
    }
    live
}

/// Takes every reading, as the next plan sees the same values.
fn is_any_read<'w, T: Copy + 'w>(values: impl Iterator<Item = &'w Watched<T>>) -> bool {
    values.filter(|value| value.take_reading()).count() > 0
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
        .annotated("meta.helm.sh/release-name", "shop")
        .set(&["metadata", "managedFields"], fields)
        .set(&["spec", TTL], live.object.ttl())
        .set(&["status", "conditions"], conditions);
    read_live_jobs(&job.0.to_string(), now).unwrap().remove(0)
}
