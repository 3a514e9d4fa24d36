//! Renders a chart for each version, set of values and operation. It skips the renders that
//! cannot differ from another.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use crate::chart::{
    Assignment, ChangingNames, Chart, ExtraValues, JobTemplate, Overlay, RenderError, Renderer,
    Request, Sensitivity, Variant, at_a_later_time, at_next_revision, read_values,
};
use crate::fate::Operation;
use crate::manifest::version::{KubeVersion, VersionSource};
use crate::manifest::{Gitops, Object, Stream};
use crate::rules;
use crate::text::source::Source;

pub type RenderResult = Result<Arc<Source>, RenderError>;
/// A Job template that no case has, and what came of switching it on.
pub type Unrendered<'c> = (JobTemplate<'c>, Option<String>);

/// What to render a chart for.
pub struct Coverage {
    /// If Helm refuses the last one and it is only assumed, one that the chart admits stands in.
    pub versions: Vec<(KubeVersion, VersionSource)>,
    /// Each is tried after the chart's defaults.
    pub values: Vec<ExtraValues>,
    /// Also switch on the Jobs that none of those render.
    pub all_jobs: bool,
}

/// One render of the chart.
#[derive(Clone)]
pub struct Case {
    pub request: Request,
    pub manifests: Arc<Source>,
    /// The names that change with the revision, and those that change with time or chance.
    pub changing_names: Arc<[ChangingNames; 2]>,
    /// The Jobs of the install that its upgrade does not have.
    pub install_only: Arc<BTreeSet<String>>,
}

impl Case {
    fn new(request: Request, manifests: Arc<Source>) -> Self {
        Self { request, manifests, changing_names: Arc::default(), install_only: Arc::default() }
    }

    /// An install stands in for an upgrade that the chart cannot render without a cluster.
    pub(super) fn as_upgrade(&self) -> Self {
        let request = Request { operation: Operation::Upgrade, ..self.request.clone() };
        Self { request, ..self.clone() }
    }
}

pub struct Matrix<'c> {
    /// For each variant its install, and then its upgrade.
    pub cases: Vec<Case>,
    pub unrendered: Vec<Unrendered<'c>>,
    pub warnings: Vec<String>,
    /// The first render that failed with no excuse. The others mostly fail for the same reason.
    pub failure: Option<Failed>,
}

#[derive(Debug, thiserror::Error)]
pub struct Failed {
    values: Option<String>,
    is_upgrade: bool,
    pub(super) error: RenderError,
}

impl fmt::Display for Failed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if let Some(values) = &self.values {
            write!(formatter, "with {values}: ")?;
        }
        if self.is_upgrade {
            write!(formatter, "when rendered for an upgrade: ")?;
        }
        self.error.fmt(formatter)
    }
}

/// The parts of a request that the chart can tell. Requests with equal keys share a render.
#[derive(PartialEq)]
struct RenderKey {
    version: Option<KubeVersion>,
    operation: Option<Operation>,
    /// Parsed, so that comments do not count, or else as they are written.
    values: Result<serde_json::Value, Vec<u8>>,
    forced: Option<Vec<String>>,
    other_release: Option<String>,
}

/// A chart with its renderer.
pub struct Renders<'c> {
    pub chart: &'c Chart,
    pub renderer: &'c dyn Renderer,
    pub(super) sensitivity: Sensitivity,
}

impl<'c> Renders<'c> {
    pub fn new(chart: &'c Chart, renderer: &'c dyn Renderer) -> Self {
        let sensitivity =
            chart.sensitivity().or(chart.sensitivity_of_values(renderer.user_values()));
        Self { chart, renderer, sensitivity }
    }

    /// The same chart with another renderer, which has to have the same values.
    pub fn through(&self, renderer: &'c dyn Renderer) -> Self {
        Self { renderer, ..*self }
    }

    pub fn has_user_values(&self) -> bool {
        !self.renderer.user_values().is_empty()
    }

    /// One result for each request. Those that the chart cannot tell apart share a render.
    pub fn render(&self, overlay: &Overlay, requests: &[&Request]) -> Vec<RenderResult> {
        let is_later = |request: &Request| {
            self.sensitivity.revision && request.variant.other_release.is_some()
        };
        let (later, first): (Vec<_>, Vec<_>) =
            requests.iter().partition(|request| is_later(request));
        let mut later_overlay = overlay.clone();
        if !later.is_empty() {
            later_overlay.files.extend(at_next_revision(&self.chart.files));
            later_overlay.files.extend(overlay.files.clone());
            later_overlay.files.extend(at_next_revision(&overlay.files));
        }
        let mut results = [(overlay, first), (&later_overlay, later)]
            .map(|(overlay, requests)| self.render_distinct(overlay, &requests).into_iter());
        requests
            .iter()
            .filter_map(|request| results[usize::from(is_later(request))].next())
            .collect()
    }

    fn render_distinct(&self, overlay: &Overlay, requests: &[&Request]) -> Vec<RenderResult> {
        if requests.is_empty() {
            return Vec::new();
        }
        let texts = overlay.files.values().map(|text| String::from_utf8_lossy(text));
        let base = texts.fold(self.sensitivity, |so_far, text| so_far.or(Sensitivity::of(&text)));
        let keys: Vec<_> = requests.iter().map(|request| self.cache_key(request, base)).collect();
        let (mut distinct, mut renders) = (Vec::new(), Vec::new());
        // For each request, the place of its render among the distinct ones.
        let mut places = Vec::new();
        for (key, &request) in keys.iter().zip(requests) {
            let place = distinct.iter().position(|known| *known == key).unwrap_or(distinct.len());
            if place == distinct.len() {
                distinct.push(key);
                renders.push(request);
            }
            places.push(place);
        }
        let results = self.renderer.render(overlay, &renders).into_iter();
        let results: Vec<RenderResult> = results.map(|result| result.map(Arc::new)).collect();
        places.into_iter().map(|place| results[place].clone()).collect()
    }

    fn cache_key(&self, request: &Request, base: Sensitivity) -> RenderKey {
        let Variant { version, values, forced, other_release, .. } = &request.variant;
        let content = values.as_ref().map_or(&[][..], |values| &values.content);
        let sensitivity =
            base.or(self.chart.sensitivity_of_values(&String::from_utf8_lossy(content)));
        let tells_version = sensitivity.version || !self.chart.admits(version);
        RenderKey {
            version: tells_version.then(|| version.clone()),
            operation: sensitivity.operation.then_some(request.operation),
            values: read_values(content).ok_or_else(|| content.to_vec()),
            forced: forced.clone(),
            other_release: other_release.clone(),
        }
    }

    pub fn matrix(&self, coverage: &Coverage) -> Matrix<'c> {
        let variants = |versions: &[(KubeVersion, VersionSource)],
                        values: &[Option<ExtraValues>]| {
            let of_version = |(version, version_source): &(KubeVersion, VersionSource)| {
                let variant = |values: &Option<_>| Variant {
                    values: values.clone(),
                    ..Variant::new(version.clone(), *version_source)
                };
                values.iter().map(variant).collect::<Vec<_>>()
            };
            versions.iter().flat_map(of_version).collect::<Vec<_>>()
        };
        let values: Vec<_> =
            [None].into_iter().chain(coverage.values.iter().cloned().map(Some)).collect();
        let mut results = self.both_operations(variants(&coverage.versions, &values));
        if results.last().is_some_and(|(request, result)| {
            is_refused(result) && request.variant.version_source == VersionSource::Assumed
        }) && let Some(version) = self.chart.oldest_version_with_ttl()
        {
            let admitted = (version, VersionSource::Chart);
            results.extend(self.both_operations(variants(&[admitted], &values)));
        }
        let mut matrix = self.sort_out(results);
        if matrix.failure.is_none() {
            let templates = self.chart.job_templates().into_iter().map(|template| (template, None));
            matrix.unrendered = templates.collect();
            self.forget_rendered(&mut matrix.unrendered, &matrix.cases);
        }
        self.compare_with_later_runs(&mut matrix.cases);
        if coverage.all_jobs {
            self.switch_jobs_on(&mut matrix);
        }
        matrix
    }

    /// For each variant its install and its upgrade, as far as the chart renders them.
    pub fn cases(&self, variants: Vec<Variant>) -> Result<Vec<Vec<Case>>, RenderError> {
        let mut cases = vec![Vec::<Case>::new(); variants.len()];
        for operation in Operation::BOTH {
            let is_due =
                |&place: &usize| operation == Operation::Install || !cases[place].is_empty();
            let places: Vec<_> = (0..variants.len()).filter(is_due).collect();
            let request = |&place: &usize| Request { variant: variants[place].clone(), operation };
            let requests: Vec<_> = places.iter().map(request).collect();
            let results = if operation == Operation::Install || self.may_tell_upgrade(&variants) {
                self.render(&Overlay::default(), &Vec::from_iter(&requests))
            } else {
                places.iter().map(|&place| Ok(cases[place][0].manifests.clone())).collect()
            };
            for ((place, request), result) in places.into_iter().zip(requests).zip(results) {
                match result {
                    Ok(manifests) => cases[place].push(Case::new(request, manifests)),
                    Err(error @ RenderError::Machine(_)) => return Err(error),
                    Err(_) => {}
                }
            }
        }
        for variant in &mut cases {
            self.compare_with_later_runs(variant);
        }
        Ok(cases)
    }

    fn may_tell_upgrade(&self, variants: &[Variant]) -> bool {
        let values = variants.iter().filter_map(|variant| variant.values.as_ref());
        let mut texts = values.map(|values| String::from_utf8_lossy(&values.content));
        self.sensitivity.operation
            || texts.any(|text| self.chart.sensitivity_of_values(&text).operation)
    }

    fn both_operations(&self, variants: Vec<Variant>) -> Vec<(Request, RenderResult)> {
        let both = |variant: Variant| {
            Operation::BOTH.map(|operation| Request { variant: variant.clone(), operation })
        };
        let requests: Vec<_> = variants.into_iter().flat_map(both).collect();
        let results = self.render(&Overlay::default(), &Vec::from_iter(&requests));
        requests.into_iter().zip(results).collect()
    }

    fn sort_out(&self, results: Vec<(Request, RenderResult)>) -> Matrix<'c> {
        let admits_some = !results.iter().all(|(_, result)| is_refused(result));
        let ci_files_pass = results
            .iter()
            .any(|(request, result)| request.variant.values.is_some() && result.is_ok());
        let mut matrix = Matrix {
            cases: Vec::new(),
            unrendered: Vec::new(),
            warnings: Vec::new(),
            failure: None,
        };
        for (request, result) in results {
            let (Variant { version, values, .. }, is_upgrade) =
                (&request.variant, request.operation == Operation::Upgrade);
            let has_install = matrix
                .cases
                .last()
                .is_some_and(|case| case.request.operation == Operation::Install);
            match result {
                _ if is_upgrade && !has_install => {}
                Ok(manifests) => {
                    matrix.warnings.extend(rules::warnings_on_unknown_rules(&manifests));
                    matrix.cases.push(Case::new(request, manifests));
                }
                Err(RenderError::VersionRefused(_)) if admits_some => {
                    matrix.warnings.push(format!("skipped Kubernetes {version}, which its kubeVersion rules out"));
                }
                Err(RenderError::ValuesRefused(_)) if is_upgrade && self.chart.uses_lookup() => matrix.warnings.push(
                    "it renders an upgrade only against a cluster, so Jobs that only an upgrade has went \
                     unchecked; --set can supply the passwords that it looks up".into(),
                ),
                Err(RenderError::ValuesRefused(_)) if values.is_none() && ci_files_pass => {
                    matrix.warnings.push("its defaults lack required values, so only its ci/ files were checked".into());
                }
                Err(error) => {
                    let values = values.as_ref().map(|values| values.shown.clone());
                    matrix.failure.get_or_insert(Failed { values, is_upgrade, error });
                }
            }
        }
        matrix.warnings.sort();
        matrix.warnings.dedup();
        matrix
    }

    /// Drops from `unrendered` what the cases have.
    pub fn forget_rendered(&self, unrendered: &mut Vec<Unrendered>, cases: &[Case]) {
        let mut sources: Vec<_> = cases.iter().map(|case| &case.manifests).collect();
        sources.dedup_by(|a, b| Arc::ptr_eq(a, b));
        for source in sources {
            if unrendered.is_empty() {
                return;
            }
            with_objects(source, |objects| {
                let jobs = objects.iter().filter(|object| object.kind == "Job");
                let has_made_one = self.chart.has_made_one_of(jobs);
                unrendered.retain(|(template, _)| !has_made_one(template));
            });
        }
    }

    fn switch_jobs_on(&self, matrix: &mut Matrix) {
        let Some(last) = matrix.cases.last().map(|case| case.request.variant.clone()) else {
            return;
        };
        // A chart whose defaults do not render needs its first `ci/` file underneath.
        let base = matrix.cases[0]
            .request
            .variant
            .values
            .as_ref()
            .and_then(|values| read_values(&values.content));
        let mut variants = Vec::<Variant>::new();
        for (template, attempt) in &mut matrix.unrendered {
            let switches = template.switches(self.chart);
            let shown = Vec::from_iter(switches.iter().map(ToString::to_string)).join(",");
            *attempt = Some(if switches.is_empty() {
                "--all-jobs found no value to set".into()
            } else {
                format!("it does not render with {shown} either")
            });
            let base =
                base.iter().map(|value| Assignment { path: Vec::new(), value: value.clone() });
            let content = Assignment::all_as_values(&Vec::from_iter(base.chain(switches.clone())))
                .to_string()
                .into_bytes();
            let values = Some(ExtraValues { shown, content });
            if !switches.is_empty() && !variants.iter().any(|known| known.values == values) {
                variants.push(Variant { values, ..last.clone() });
            }
        }
        match self.cases(variants).map(|cases| cases.concat()) {
            Ok(cases) => {
                self.forget_rendered(&mut matrix.unrendered, &cases);
                matrix.cases.extend(cases);
            }
            Err(error) => matrix.failure = Some(Failed { values: None, is_upgrade: false, error }),
        }
    }

    fn compare_with_later_runs(&self, cases: &mut [Case]) {
        self.find_changing_names(cases);
        for variant in cases.chunk_by_mut(are_of_one_variant) {
            if let [install, upgrade] = variant
                && !Arc::ptr_eq(&install.manifests, &upgrade.manifests)
            {
                let names = &job_names(&install.manifests) - &job_names(&upgrade.manifests);
                install.install_only = names.into();
            }
        }
    }

    /// Renders once more as a later run would, if a Job's or a hook's name could then differ.
    fn find_changing_names(&self, cases: &mut [Case]) {
        if !self.sensitivity.revision && !self.sensitivity.time_or_chance {
            return;
        }
        let mut variants: Vec<_> = cases.chunk_by_mut(are_of_one_variant).collect();
        let of_names = |cases: &[Case]| {
            let of_all = |objects: &[Object]| {
                objects
                    .iter()
                    .filter(|object| object.is_job() || object.hook.is_some())
                    .map(|object| self.chart.name_sensitivity(object))
                    .fold(Sensitivity::default(), Sensitivity::or)
            };
            with_objects(&cases[cases.len() - 1].manifests, of_all).unwrap_or_default()
        };
        let sensitivities: Vec<_> = variants.iter().map(|cases| of_names(cases)).collect();
        let mut names = vec![<[ChangingNames; 2]>::default(); variants.len()];
        type Applies = fn(&Sensitivity) -> bool;
        let causes: [(Applies, fn(&_) -> _); 2] = [
            (|sensitivity| sensitivity.revision, at_next_revision),
            (|sensitivity| sensitivity.time_or_chance, at_a_later_time),
        ];
        for (cause, (applies, rewrite)) in causes.into_iter().enumerate() {
            let places: Vec<_> =
                (0..variants.len()).filter(|&place| applies(&sensitivities[place])).collect();
            let last: Vec<_> = places.iter().filter_map(|&place| variants[place].last()).collect();
            if last.is_empty() {
                continue;
            }
            let overlay = Overlay { files: rewrite(&self.chart.files), values: None };
            let later =
                self.render(&overlay, &Vec::from_iter(last.iter().map(|case| &case.request)));
            for ((&place, case), later) in places.iter().zip(last).zip(later) {
                let compare = |now: &[Object]| {
                    with_objects(&*later.ok()?, |later| ChangingNames::between(now, later))
                };
                names[place][cause] =
                    with_objects(&case.manifests, compare).flatten().unwrap_or_default();
            }
        }
        for (cases, names) in variants.iter_mut().zip(names.into_iter().map(Arc::new)) {
            cases.iter_mut().for_each(|case| case.changing_names = names.clone());
        }
    }
}

/// Whether `next` is the upgrade of the case before it. Chunks by this are the cases of one variant.
pub(super) fn are_of_one_variant(_: &Case, next: &Case) -> bool {
    next.request.operation == Operation::Upgrade
}

fn is_refused(result: &RenderResult) -> bool {
    matches!(result, Err(RenderError::VersionRefused(_)))
}

fn job_names(source: &Source) -> BTreeSet<String> {
    let names = |objects: &[Object]| {
        objects.iter().filter(|object| object.is_job()).map(|job| job.name.into()).collect()
    };
    with_objects(source, names).unwrap_or_default()
}

/// None for manifests that cannot be read, which is reported when they are judged.
fn with_objects<T>(source: &Source, work: impl FnOnce(&[Object]) -> T) -> Option<T> {
    let stream = Stream::read(source).ok()?;
    Some(work(&stream.objects(Gitops::Off).ok()?))
}
