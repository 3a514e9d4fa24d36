//! Searches what we cannot follow for signs that it needs a Job.

use super::{Reader, Removal, is_unknown};
use crate::effects::mention::{self, Context};
use crate::effects::program::Step;
use crate::effects::selection::Which;
use crate::effects::shell::UNKNOWN;
use crate::yaml::DocumentSpan;

/// What scripts call their own functions that print.
const LOGGERS: &[&str] = &["debug", "error", "info", "log", "log_error", "log_info", "warn"];

impl<'a> Reader<'_, 'a> {
    /// A program that we cannot follow may read any variable or file.
    pub(super) fn search_unread_texts(&mut self, context: Context) {
        let program = self.program;
        let scripts = program.files.iter().filter(|file| file.is_named && !file.is_opened);
        let words = program.steps.iter().flat_map(|step| &step.command.words).map(String::as_str);
        let mut code = words.chain(scripts.map(|file| &*file.text.content));
        let reads_jobs = code.any(|code| mention::says_job(code) && mention::uses_job_client(code));
        for variable in &program.variables {
            let is_about_jobs = reads_jobs || mention::says_job(&variable.name);
            let line = format!("{}={}", variable.name, variable.content);
            self.search(&line, Context { is_about_jobs, ..context }, |_| variable.span);
        }
        for step in &program.steps {
            let written =
                step.command.stdin.iter().filter(|_| step.is_inert() && !step.only_prints());
            for text in step.command.assignments.iter().chain(written) {
                self.search(text, context, |_| step.site.span);
            }
            if step.only_prints() && step.command.writes_file {
                let text = step.command.arguments().join(" ");
                // Only a command that is saved for later counts, and no line of a log.
                if text.contains("kubectl ") {
                    self.search(&text, context, |_| step.site.span);
                }
            }
        }
        for script in &program.unfollowed_scripts {
            self.search(&script.content, context, |_| script.span);
        }
        for file in program.files.iter().filter(|file| !file.is_opened) {
            let first_new = self.effects.needs.len();
            let context = Context { waits: context.waits && file.is_named, ..context };
            for (line, context) in mention::lines(&file.text.content, context) {
                // Scripts often share a ConfigMap, and one that deletes is another Pod's cleanup.
                if file.is_named || !line.contains("delete") {
                    self.search_line(line, context, |name| span_within(file.text.span, name));
                }
            }
            self.effects.needs[first_new..]
                .iter_mut()
                .for_each(|need| need.is_certain &= file.is_named);
        }
    }

    pub(super) fn unknown_command(&mut self, step: &Step<'a>, context: Context) {
        let words = &step.command.words;
        if step.command.program() == "curl" && words.iter().any(|word| word.ends_with("DELETE")) {
            return self.rest_deletion(step);
        }
        if LOGGERS.contains(&step.command.program()) {
            return;
        }
        self.search(&words.join(" "), context, |name| step.site.span_of(name));
        step.command.stdin.iter().for_each(|text| self.search(text, context, |_| step.site.span));
    }

    /// `curl -X DELETE …/jobs/NAME`, which fails on a missing Job only when told to.
    fn rest_deletion(&mut self, step: &Step<'a>) {
        let words = &step.command.words;
        let is_fail_flag = |word: &String| {
            word.starts_with("--fail")
                || word.starts_with('-') && !word.starts_with("--") && word.contains('f')
        };
        let is_strict = words.iter().any(is_fail_flag) && !step.command.may_fail;
        for path in words.iter().filter_map(|word| word.split_once("/namespaces/")) {
            let parts: Vec<_> = path.1.split(['/', '?']).collect();
            let [namespace, resource, name, ..] = parts[..] else { continue };
            let selection = self.selection(resource, Which::Named(name.into()), Some(namespace));
            let span = step.site.span_of(name);
            if is_strict {
                self.need(selection.clone(), span, true);
            }
            self.effects.removals.push(Removal {
                selection,
                span,
                only_if_succeeded: false,
                needs_own_rights: false,
            });
        }
    }

    fn search(&mut self, text: &str, context: Context, span_of: impl Fn(&str) -> DocumentSpan<'a>) {
        if !text.trim_end().contains('\n') {
            return self.search_line(text, context, span_of);
        }
        let is_about_jobs = context.is_about_jobs;
        for (line, context) in
            mention::lines(text, Context { waits: context.waits || is_about_jobs, ..context })
        {
            self.search_line(
                line,
                Context { is_about_jobs: is_about_jobs || context.is_about_jobs, ..context },
                &span_of,
            );
        }
    }

    fn search_line(
        &mut self,
        line: &str,
        context: Context,
        span_of: impl Fn(&str) -> DocumentSpan<'a>,
    ) {
        for found in mention::in_line(self.index, line, context) {
            self.need_named(found.name, span_of(found.name), found.is_certain);
        }
        let is_about_jobs = context.is_about_jobs || mention::says_job(line);
        for ending in is_about_jobs.then(|| mention::name_endings(line)).into_iter().flatten() {
            let which = Which::Named(format!("{UNKNOWN}{ending}"));
            self.need(self.selection("jobs", which, None), span_of(ending), false);
        }
        let is_about_pods = context.waits && line.contains("pod") || line.contains("/pods?");
        if let Some(selector) =
            (is_about_jobs || is_about_pods).then(|| mention::selector(line)).flatten()
        {
            let resource = if is_about_jobs { "jobs" } else { "pods" };
            let selection =
                self.selection(resource, Which::Labelled(selector.without(is_unknown)), None);
            self.need(selection, span_of("="), is_about_jobs && context.waits && !is_unknown(line));
        }
    }
}

/// The first `text` inside `span`, or else all of `span`.
fn span_within<'a>(span: DocumentSpan<'a>, text: &str) -> DocumentSpan<'a> {
    let start = span.document.text[span.range()].find(text).map(|at| span.range().start + at);
    start.map_or(span, |start| DocumentSpan::new(span.document, start..start + text.len()))
}
