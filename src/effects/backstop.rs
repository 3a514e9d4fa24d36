//! Searches what we cannot follow for signs that it needs a Job. This takes no understanding: where
//! a container shows any sign of reading Jobs, a Job that its texts name may be needed.

use std::collections::HashMap;

use super::container_env::{Holder, Text, is_within};
use super::mention::{self, Context};
use super::selection::{Selection, Which};
use super::shell::{self, Command, Output, UNKNOWN, is_unknown};
use super::{Certainty, Need, Reader, Removal};
use crate::manifest::{Event, Id, Index};
use crate::yaml::DocumentSpan;

/// Programs whose arguments name no Job: scripts' own printers, and those that take a host.
const NAME_NO_JOB: &[&str] = &[
    "debug", "dig", "error", "getent", "host", "info", "log", "log_error", "log_info", "nc",
    "ncat", "nslookup", "pg_isready", "ping", "telnet", "warn",
];
const DELETING_WORDS: &[&str] = &["clean", "delete", "prune", "purge", "remove"];

/// A ConfigMap or Secret that is mounted whole, beside a program that may read any file of it.
pub struct MountedFolder<'a> {
    pub holder: Holder<'a>,
    pub user: FolderUser<'a>,
    /// The files that have been dealt with already.
    known: Vec<String>,
}

/// All that the search of a folder depends on, besides the folder.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FolderUser<'a> {
    namespace: Option<&'a str>,
    may_read_jobs: bool,
    /// As when one of its commands names the folder.
    may_run_any_script: bool,
}

/// Kept apart from a workload's other effects, as many workloads may mount one large folder.
#[derive(Default)]
pub struct SearchedFolders<'a>(HashMap<(Id, FolderUser<'a>), Vec<FileNeeds<'a>>>);

struct FileNeeds<'a> {
    name: String,
    needs: Vec<Need<'a>>,
}

impl<'a> SearchedFolders<'a> {
    pub fn needs(&mut self, index: &Index<'a>, folder: &MountedFolder<'a>) -> Vec<Need<'a>> {
        let MountedFolder { holder, user, known } = folder;
        let search = |file: Text<'a>| {
            let mut search = Search { index, namespace: user.namespace, needs: Vec::new() };
            search.unnamed_file(&file, user.may_read_jobs);
            if user.may_run_any_script {
                search.unfollowed_script(&file);
            }
            (!search.needs.is_empty())
                .then(|| FileNeeds { name: file.name.into(), needs: search.needs })
        };
        let files = self.0.entry((holder.id, *user));
        let files = files.or_insert_with(|| holder.entries(index).filter_map(search).collect());
        let unknown = files.iter().filter(|file| !known.contains(&file.name));
        unknown.flat_map(|file| file.needs.iter().cloned()).collect()
    }
}

impl<'a> Reader<'_, 'a> {
    /// A program that we cannot follow may read any variable or file.
    pub(super) fn search_what_was_not_followed(&mut self, unfollowed: &[&Command]) {
        let (program, trace) = (self.program, &self.program.trace);
        let scripts = if trace.is_cut_short { &trace.scripts } else { &trace.unparsed };
        let inline = || scripts.iter().filter(|script| script.file.is_none()).map(|it| &*it.text);
        let lines: Vec<_> = unfollowed.iter().map(|command| command.words.join(" ")).collect();
        let inputs = unfollowed.iter().filter_map(|command| command.input.as_deref());
        let files = program.named_files.iter().map(|file| &*file.content);
        let mut code = lines.iter().map(String::as_str).chain(inputs).chain(files).chain(inline());
        let reads_jobs = self.may_read_jobs || code.clone().any(mention::reads_jobs);
        let context = Context { waits: self.says_wait, is_about_jobs: reads_jobs };

        let mut search =
            Search { index: self.index, namespace: self.workload.namespace, needs: Vec::new() };
        for (command, line) in
            unfollowed.iter().zip(&lines).filter(|(it, _)| !NAME_NO_JOB.contains(&it.program()))
        {
            for text in [line.as_str()].into_iter().chain(command.input.as_deref()) {
                search.text(text, context, |name| program.span_of(command, name));
            }
        }
        for variable in &program.env.variables {
            let context = Context {
                is_about_jobs: reads_jobs || mention::says_job(&variable.name),
                ..context
            };
            search.text(&format!("{}={}", variable.name, variable.content), context, |_| {
                variable.span
            });
        }
        let saved: Vec<_> = program.commands().filter_map(saved_text).collect();
        for text in trace.texts.iter().chain(&saved).map(String::as_str).chain(inline()) {
            search.text(text, context, |name| program.span_in_container(name));
        }
        if scripts.iter().any(|script| builds_names(&script.text))
            && program.container.own_script().is_none()
        {
            search.add_all_jobs(program.span_in_container("job"));
        }
        for file in &program.named_files {
            search.text(&file.content, context, |name| file.span.find(name).unwrap_or(file.span));
            search.unfollowed_script(file);
        }
        let words = unfollowed.iter().flat_map(|command| &command.words).map(String::as_str);
        let places: Vec<_> =
            words.chain(program.env.variable("BASH_ENV")).filter_map(place_of_scripts).collect();
        let followed = trace.scripts.iter().filter_map(|script| script.file.as_deref());
        let known: Vec<_> =
            followed.chain(program.named_files.iter().map(|file| &*file.name)).collect();
        for file in program.env.files.iter().filter(|file| !known.contains(&&*file.name)) {
            search.unnamed_file(file, reads_jobs);
            if places.iter().any(|place| is_within(&file.name, place)) {
                search.unfollowed_script(file);
            }
        }
        self.effects.folders.extend(program.env.folders.iter().map(|&(directory, holder)| {
            let keys =
                known.iter().filter_map(|path| path.strip_prefix(directory)?.strip_prefix('/'));
            // An image runs what it finds in such a folder as `/docker-entrypoint-initdb.d`.
            let may_run_any_script =
                directory.ends_with(".d") || places.iter().any(|place| is_within(directory, place));
            let user = FolderUser {
                namespace: search.namespace,
                may_read_jobs: reads_jobs,
                may_run_any_script,
            };
            MountedFolder { holder, user, known: keys.map(Into::into).collect() }
        }));

        let says_delete =
            |text: &str| DELETING_WORDS.iter().any(|word| text.to_lowercase().contains(word));
        let account = program.container.pod.service_account_name();
        let is_probable_cleanup = self.workload.runs_on(Event::PostInstall)
            && self.index.job_rights(account, self.workload.namespace).deletes
            && !unfollowed
                .iter()
                .any(|command| matches!(command.program(), "kubectl" | "oc" | "curl" | "wget"))
            && code.any(says_delete);
        let probable =
            search.needs.iter().filter(|need| is_probable_cleanup && !need.selection.is_broad());
        self.effects.removals.extend(probable.map(|need| Removal {
            selection: need.selection.clone(),
            span: need.span,
            certainty: Certainty::Probable,
            only_if_succeeded: false,
            verbs: &[],
        }));
        self.effects.needs.extend(search.needs);
    }
}

/// The folder that a word stands for or holds a pattern in. It is empty for `*.sh`, which may be anywhere.
fn place_of_scripts(word: &str) -> Option<&str> {
    let is_pattern = word.contains('*');
    let stem = word.split('*').next().filter(|_| !word.contains(char::is_whitespace))?;
    match stem.rsplit_once('/') {
        Some((folder, _)) if is_pattern && folder.starts_with('/') => Some(folder),
        _ if is_pattern => word.ends_with(".sh").then_some(""),
        _ => Some(stem.trim_end_matches('/')).filter(|path| path.starts_with('/')),
    }
}

/// A shell script that was not followed may put a name together in ways that no search finds.
fn builds_names(script: &str) -> bool {
    mention::reads_jobs(script) && script.contains(['$', '{'])
}

/// What a command writes to a file for later: a here-document, or a command, but no line of a log.
fn saved_text(command: &Command) -> Option<String> {
    (command.output == Output::File && command.is_inert()).then_some(())?;
    let printed = Some(command.arguments().join(" "))
        .filter(|it| it.contains("kubectl ") || it.contains("/apis/"));
    printed.or_else(|| Some(command.input.as_deref()?.into()))
}

struct Search<'i, 'a> {
    index: &'i Index<'a>,
    namespace: Option<&'a str>,
    needs: Vec<Need<'a>>,
}

impl<'a> Search<'_, 'a> {
    fn text(&mut self, text: &str, context: Context, span_of: impl Fn(&str) -> DocumentSpan<'a>) {
        for word in
            mention::reads_jobs(text).then(|| mention::quoted_words(text)).into_iter().flatten()
        {
            let ending = format!("-{word}");
            if !self.index.jobs_between("", &ending).is_empty() {
                self.add(
                    "jobs",
                    Which::Named(format!("{UNKNOWN}{ending}")),
                    self.namespace,
                    span_of(word),
                    false,
                );
            }
        }
        if !text.trim_end().contains('\n') {
            return self.line(text, context, &span_of);
        }
        mention::lines(text, context)
            .for_each(|(line, context)| self.line(line, context, &span_of));
    }

    /// For a mounted file that may run, though it was not followed.
    fn unfollowed_script(&mut self, file: &Text<'a>) {
        if shell::is_script(&file.name, &file.content) && builds_names(&file.content) {
            self.add_all_jobs(file.span.find("job").unwrap_or(file.span));
        }
    }

    fn unnamed_file(&mut self, file: &Text<'a>, may_read_jobs: bool) {
        // Charts ship large CRDs in ConfigMaps, and a schema waits for nothing.
        if file.content.contains("\nkind: CustomResourceDefinition")
            && file.content.matches("\nkind:").count() == 1
        {
            return;
        }
        let first_new = self.needs.len();
        // Scripts often share a ConfigMap, and one that no command names is another Pod's.
        let is_about_jobs = may_read_jobs && !file.content.starts_with("#!");
        let lines = mention::lines(&file.content, Context { waits: false, is_about_jobs });
        for (line, context) in lines.filter(|(line, _)| !line.contains("delete")) {
            self.line(line, context, &|name| file.span.find(name).unwrap_or(file.span));
        }
        self.needs[first_new..].iter_mut().for_each(|need| need.is_certain = false);
    }

    fn line(&mut self, line: &str, context: Context, span_of: &dyn Fn(&str) -> DocumentSpan<'a>) {
        for found in mention::in_line(self.index, line, context) {
            // A bare name means the Job next door, or else one of that name anywhere.
            let is_next_door = self.index.find("Job", found.name, self.namespace).next().is_some();
            let namespace = self.namespace.filter(|_| is_next_door);
            let which = Which::Named(found.name.into());
            self.add(
                "jobs",
                which,
                namespace,
                span_of(found.name),
                found.is_certain && is_next_door,
            );
        }
        let is_about_jobs = context.is_about_jobs || mention::says_job(line);
        let is_about_pods = context.waits && line.contains("pod") || line.contains("/pods?");
        let selector = (is_about_jobs || is_about_pods).then(|| mention::selector(line)).flatten();
        if let Some(selector) = selector {
            let resource = if is_about_pods && !mention::says_job(line) { "pods" } else { "jobs" };
            let is_certain = mention::says_job(line) && context.waits && !is_unknown(line);
            self.add(
                resource,
                Which::Labelled(selector.widened(is_unknown)),
                self.namespace,
                span_of("="),
                is_certain,
            );
        } else if context.is_about_jobs {
            for (label, value) in mention::labels(self.index, line) {
                self.add("jobs", Which::Labelled(label), self.namespace, span_of(value), false);
            }
        }
        for ending in is_about_jobs.then(|| mention::name_endings(line)).into_iter().flatten() {
            let which = Which::Named(format!("{UNKNOWN}{ending}"));
            self.add("jobs", which, self.namespace, span_of(ending), false);
        }
        if mention::lists_all_jobs(line) {
            self.add_all_jobs(span_of("job"));
        }
    }

    fn add_all_jobs(&mut self, span: DocumentSpan<'a>) {
        self.add("jobs", Which::Named(UNKNOWN.into()), None, span, false);
    }

    fn add(
        &mut self,
        resource: &str,
        which: Which,
        namespace: Option<&str>,
        span: DocumentSpan<'a>,
        is_certain: bool,
    ) {
        let selection =
            Selection { resource: resource.into(), which, namespace: namespace.map(Into::into) };
        self.needs.push(Need { selection, span, is_certain, awaits_success: false });
    }
}
