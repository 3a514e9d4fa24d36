//! Runs one command: a function, a builtin, another script, or a program that is only recorded.

use std::rc::Rc;

use super::builtins::{DECLARATIONS, apply_options};
use super::path::{ExitStatus, Flow, Shell, ShellPath};
use super::programs::{self, Wrapping};
use super::run::Interpreter;
use super::syntax::{Simple, Statement};
use super::{Call, Command, Script, UNKNOWN, base_name, is_shell, is_unknown, parsed};

impl Interpreter<'_> {
    pub fn simple(&mut self, simple: &Simple, mut path: ShellPath) -> Vec<ShellPath> {
        let words = self.fields(&simple.words, &mut path);
        if words.first().is_some_and(|first| DECLARATIONS.contains(&&**first)) {
            self.declare(&words, &simple.assignments, &mut path);
            return vec![path.with(ExitStatus::Success)];
        }
        let has_scope = !words.is_empty() && !simple.assignments.is_empty();
        path.state.shell.hidden.extend(has_scope.then(Vec::new));
        let status = path.state.status;
        let mut has_substitution = false;
        for assignment in &simple.assignments {
            let steps = self.steps;
            let values = self.assign(assignment, &mut path);
            has_substitution |= self.steps > steps;
            let shell = &mut path.state.shell;
            if has_scope {
                shell.make_local(&assignment.name);
                shell.variable(&assignment.name).is_exported = true;
            }
            shell.set(&assignment.name, values);
        }
        if words.is_empty() {
            return vec![if has_substitution { path } else { path.with(ExitStatus::Success) }];
        }
        let function = path.state.shell.functions.get(&words[0]).cloned();
        let mut paths = match &function {
            Some(body) => self.function(body, &words, path.with(status)),
            None => self.invoke(words, &simple.written, path),
        };
        for shell in paths.iter_mut().filter(|_| has_scope).map(|path| &mut path.state.shell) {
            shell.end_scope();
            // Shells differ on what an assignment before a function's name leaves behind.
            simple
                .assignments
                .iter()
                .filter(|_| function.is_some())
                .for_each(|assignment| shell.forget(&assignment.name));
        }
        paths
    }

    fn function(
        &mut self,
        body: &Statement,
        words: &[String],
        mut path: ShellPath,
    ) -> Vec<ShellPath> {
        if self.is_skimming() && !self.skimmed.insert(words[0].clone()) {
            // As a call of an unknown program, its arguments are still searched.
            self.trace.is_cut_short = true;
            return vec![self.program(words.to_vec(), "", path)];
        }
        let arguments = std::mem::replace(&mut path.state.shell.arguments, words[1..].into());
        path.state.shell.hidden.push(Vec::new());
        let mut paths = returned(self.one(body, path));
        for shell in paths.iter_mut().map(|path| &mut path.state.shell) {
            shell.end_scope();
            shell.arguments = arguments.clone();
        }
        paths
    }

    /// Runs anything but a function.
    pub fn invoke(
        &mut self,
        words: Vec<String>,
        written: &str,
        mut path: ShellPath,
    ) -> Vec<ShellPath> {
        if words.is_empty() {
            return vec![path.with(ExitStatus::Success)];
        }
        if let Some(status) = self.builtin(&words, &mut path) {
            return vec![path.with(status)];
        }
        let followed = match &*words[0] {
            "eval" => self.follow(&Script::inline(&words[1..].join(" ")), path.clone()),
            "." | "source" => self.source(&words[1..], path.clone()),
            "trap" => return self.trap(&words[1..], path),
            program if is_shell(base_name(program)) => self.shell(&words, path.clone()),
            program if program.contains(['/', '.']) => self.script_file(&words, path.clone()),
            _ => None,
        };
        followed.unwrap_or_else(|| match programs::wrapping(&words, path.state.input.as_deref()) {
            Some(wrapping) => self.unwrap(wrapping, &words, written, path),
            None => vec![self.program(words, written, path)],
        })
    }

    fn unwrap(
        &mut self,
        wrapping: Wrapping,
        words: &[String],
        written: &str,
        mut path: ShellPath,
    ) -> Vec<ShellPath> {
        let Wrapping { inner, variables, is_sure, may_skip } = wrapping;
        if !is_sure {
            path = self.program(words[..1].to_vec(), written, path);
        }
        path.state.shell.hidden.push(Vec::new());
        for (name, value) in variables {
            self.trace.texts.push(format!("{name}={value}"));
            path.state.shell.make_local(&name);
            path.state.shell.set(&name, vec![value]);
            path.state.shell.variable(&name).is_exported = true;
        }
        let replaces_shell = words[0] == "exec" && inner.iter().any(|word| !word.is_empty());
        let run_all = |run: &mut Self| {
            inner.into_iter().fold(vec![path], |paths, words| {
                let step = |path| run.invoke(words.clone(), written, path);
                let paths = paths.into_iter().flat_map(step).collect();
                run.merged(paths)
            })
        };
        let mut paths = self.within(|scope| scope.is_doubtful |= !is_sure || may_skip, run_all);
        for path in &mut paths {
            path.state.shell.end_scope();
            if replaces_shell {
                path.state.flow = Flow::Exit;
            }
        }
        paths
    }

    /// Records the call of a program that runs no script of ours.
    fn program(&mut self, words: Vec<String>, written: &str, mut path: ShellPath) -> ShellPath {
        self.budget.pay_for_call();
        let command = Rc::new(Command {
            words,
            input: path.state.input.clone(),
            input_file: self.scope.input_file.clone(),
            output: self.scope.output,
            output_file: self.scope.output_file.clone(),
            directory: self.lookup("PWD", &path).and_then(|mut values| values.pop()),
            feeder: self.scope.feeder,
            is_in_loop: self.scope.is_in_loop,
            file: self.scope.file.clone(),
            written: written.into(),
        });
        let calls = &mut self.trace.calls;
        let id = *self.ids.entry(command.clone()).or_insert_with(|| {
            calls.push(Call::new(command.clone()));
            calls.len() - 1
        });
        calls[id].runs += 1;
        calls[id].is_planned |= !path.is_mishap;
        self.trace.last_call = Some(id);
        if !self.scope.is_doubtful && !programs::only_prints(&command) {
            Rc::make_mut(&mut path.made).insert(id);
        }
        if path.state.output.is_some() {
            let text = programs::output(&command, self.container);
            path.print(&text.unwrap_or_else(|| UNKNOWN.into()));
        }
        let status = match programs::status(&command) {
            Some(status) => status,
            None if self.container.expects_success(&command) => ExitStatus::Expected(id),
            None => ExitStatus::Unknown(id),
        };
        // Such as `|| die`, from a library that is not in the release.
        if status == ExitStatus::Unknown(id) {
            path.failed.iter().for_each(|&call| self.trace.calls[call].is_relied_on = true);
        }
        path.with(status)
    }

    /// None if the script is not followed, and so stays a call of an unknown program.
    pub fn follow(&mut self, script: &Script, path: ShellPath) -> Option<Vec<ShellPath>> {
        if !self.scripts.contains_key(&*script.text) {
            let fits = self.budget.pay_for_parsing(&script.text);
            self.trace.is_over_budget |= !fits;
            if let Some(file) = &script.file {
                self.budget.share_with(self.container.pods_sharing(file));
            }
            let parsed = fits.then(|| parsed::script(&script.text)).flatten();
            if parsed.is_none() {
                self.trace.unparsed.push(script.clone());
            }
            self.has_met_jobs |= crate::effects::words::says_job(&script.text);
            self.trace.scripts.push(script.clone());
            self.scripts.insert(script.text.clone(), parsed);
        }
        let statement = self.scripts[&*script.text].clone()?;
        let place = |scope: &mut super::run::StatementScope| {
            scope.file = script.file.clone().or(scope.file.take())
        };
        Some(self.within(place, |run| run.one(&statement, path)))
    }

    fn source(&mut self, words: &[String], mut path: ShellPath) -> Option<Vec<ShellPath>> {
        let file = self.container.file(words.first()?)?;
        let arguments = path.state.shell.arguments.clone();
        if words.len() > 1 {
            path.state.shell.arguments = words[1..].into();
        }
        let mut paths = returned(self.follow(&file.into(), path)?);
        for path in paths.iter_mut().filter(|_| words.len() > 1) {
            path.state.shell.arguments = arguments.clone();
        }
        Some(paths)
    }

    /// `sh -c SCRIPT`, `sh FILE`, or `sh` with a script on its standard input.
    fn shell(&mut self, words: &[String], path: ShellPath) -> Option<Vec<ShellPath>> {
        let (texts, mut child) =
            (Vec::from_iter(words.iter().map(String::as_str)), new_process(&path));
        let operands = apply_options(&texts[1..], &mut child);
        let options = &texts[1..texts.len() - operands.len()];
        let has = |letter| {
            options.iter().any(|option| !option.starts_with("--") && option.contains(letter))
        };
        let (script, arguments) = match operands {
            _ if has('n') => return None,
            [script] if has('c') => (Script::inline(script), &[][..]),
            [script, name, rest @ ..] if has('c') => {
                child.state.shell.set("0", vec![(*name).into()]);
                (Script::inline(script), rest)
            }
            [file, rest @ ..] if !has('s') => (self.container.file(file)?.into(), rest),
            rest => (Script::inline(&child.state.input.take()?), rest),
        };
        child.state.shell.arguments = arguments.iter().map(|word| (*word).into()).collect();
        self.process(&script, child, &path.state.shell)
    }

    fn script_file(&mut self, words: &[String], path: ShellPath) -> Option<Vec<ShellPath>> {
        let file = self.container.file(&words[0])?;
        let interpreter = interpreter(&file.path, &file.content)?;
        let mut child = new_process(&path);
        apply_options(
            &Vec::from_iter(interpreter.split_whitespace().filter(|word| word.starts_with('-'))),
            &mut child,
        );
        child.state.shell.arguments = words[1..].into();
        self.process(&file.into(), child, &path.state.shell)
    }

    /// Runs a script in a shell of its own.
    fn process(
        &mut self,
        script: &Script,
        child: ShellPath,
        parent: &Shell,
    ) -> Option<Vec<ShellPath>> {
        let is_wanted = self.container.could_matter(&script.text, &child.state.shell.arguments);
        // What a script's author did not write, such as a value from a Secret, may be any code.
        let is_written = script.text.chars().any(|c| c != UNKNOWN);
        (is_wanted && is_written).then_some(())?;
        let ends =
            self.within(|scope| scope.is_condition = false, |run| run.follow(script, child))?;
        Some(self.leave_shell(ends, parent))
    }

    /// Runs the `EXIT` trap of a shell that has ended, and goes back to its `parent`.
    pub fn leave_shell(&mut self, ends: Vec<ShellPath>, parent: &Shell) -> Vec<ShellPath> {
        let mut paths = Vec::new();
        for mut end in ends {
            let (status, trap) = (end.state.status, end.state.shell.exit_trap.take());
            end.state.flow = Flow::Next;
            let trapped = trap.and_then(|trap| self.follow(&Script::inline(&trap), end.clone()));
            let keep_status =
                |path: ShellPath| if path.goes_on() { path.with(status) } else { path };
            paths.extend(trapped.unwrap_or(vec![end]).into_iter().map(keep_status));
        }
        for path in &mut paths {
            (path.state.shell, path.state.flow) = (parent.clone(), Flow::Next);
        }
        self.merged(paths)
    }

    fn trap(&mut self, words: &[String], mut path: ShellPath) -> Vec<ShellPath> {
        if let [action, signals @ ..] = words {
            let action = Some(action).filter(|action| *action != "-" && !is_unknown(action));
            // Any trap may fire when something goes wrong, whatever the script has come to by then.
            let mishap = ShellPath { is_mishap: true, ..path.clone() };
            action.map(|text| {
                self.within(
                    |scope| scope.is_doubtful = true,
                    |run| run.follow(&Script::inline(text), mishap),
                )
            });
            if signals.iter().any(|signal| signal == "EXIT" || signal == "0") {
                path.state.shell.exit_trap = action.cloned();
            }
        }
        vec![path.with(ExitStatus::Success)]
    }
}

fn returned(mut paths: Vec<ShellPath>) -> Vec<ShellPath> {
    for path in paths.iter_mut().filter(|path| path.state.flow == Flow::Return) {
        path.state.flow = Flow::Next;
    }
    paths
}

fn new_process(parent: &ShellPath) -> ShellPath {
    let (mut child, shell) = (parent.clone(), &parent.state.shell);
    let exported = shell.variables.iter().filter(|(_, variable)| variable.is_exported);
    let variables =
        Rc::new(exported.map(|(name, variable)| (name.clone(), variable.clone())).collect());
    child.state.shell = Shell { variables, functions: shell.functions.clone(), ..Shell::default() };
    child
}

/// The line after `#!`, if the file is a shell script.
pub fn interpreter<'c>(path: &str, content: &'c str) -> Option<&'c str> {
    match content.trim_start().strip_prefix("#!") {
        Some(rest) => {
            rest.lines().next().filter(|line| line.split_whitespace().map(base_name).any(is_shell))
        }
        None => base_name(path)
            .rsplit_once('.')
            .is_none_or(|(_, ending)| is_shell(ending))
            .then_some(""),
    }
}
