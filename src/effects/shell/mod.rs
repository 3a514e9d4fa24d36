//! The programs that a container's command may call, and those that it surely does.
//!
//! Nothing is executed. A script is parsed, and then followed along each path that it may take,
//! with real values where the manifests show them and [`UNKNOWN`] where they do not.

mod braces;
mod budget;
mod builtins;
mod by_line;
mod conditions;
mod expand;
mod invoke;
mod parse;
mod parse_word;
mod parsed;
mod path;
mod programs;
mod run;
mod syntax;

use std::rc::Rc;

pub use by_line::calls_by_line;
pub use programs::shell_of_su;

use budget::Budget;
use foldhash::{HashMap, HashSet};
use path::{ExitStatus, ShellPath};
use run::{Interpreter, StatementScope};

/// Stands in a word for text that only running the script would reveal.
pub const UNKNOWN: char = '\u{fffd}';

/// A place in [`Trace::calls`].
pub type CallId = usize;

/// What a script finds around it.
pub trait ScriptHost {
    fn variable(&self, name: &str) -> Option<&str>;
    fn file(&mut self, path: &str) -> Option<File>;
    /// How many Pods have the same file.
    fn pods_sharing(&self, path: &str) -> usize;
    /// Whether a script is worth parsing. If not, it counts as an unknown program.
    fn could_matter(&self, script: &str, arguments: &[String]) -> bool;
    /// Whether the command fails only if something has gone wrong.
    fn expects_success(&mut self, command: &Command) -> bool;
}

#[derive(Debug, Clone)]
pub struct File {
    pub path: Rc<str>,
    pub content: Rc<str>,
}

#[derive(Debug, Clone)]
pub struct Script {
    pub text: Rc<str>,
    /// Its path, if it is a mounted file.
    pub file: Option<Rc<str>>,
}

/// Where a command's standard output goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Output {
    /// To the log, or nowhere.
    #[default]
    Shown,
    Piped,
    Captured,
    File,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Command {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// Its standard input, if the script provides one.
    pub input: Option<Rc<str>>,
    /// The path after `<`.
    pub input_file: Option<Rc<str>>,
    pub output: Output,
    /// The path after `>`.
    pub output_file: Option<Rc<str>>,
    /// Where it runs, if the container or the script says so.
    pub directory: Option<String>,
    /// The call that is piped into it.
    pub feeder: Option<CallId>,
    pub is_in_loop: bool,
    /// The mounted file that it is written in.
    pub file: Option<Rc<str>>,
    /// Its first line there. Empty if no script holds it.
    pub written: String,
}

/// A command, and what the paths through it have shown.
#[derive(Debug)]
pub struct Call {
    pub command: Rc<Command>,
    /// Every run in which nothing goes wrong makes it.
    pub is_sure: bool,
    /// Every such run that succeeds makes it, so no check lets a script do without it.
    pub is_unavoidable: bool,
    /// Some run in which nothing goes wrong makes it.
    pub is_planned: bool,
    /// Its failure can fail the container.
    pub is_fatal: bool,
    /// It is the condition of an `if`, or a part of that.
    pub is_in_condition: bool,
    /// A side command makes it, such as a probe.
    pub is_on_the_side: bool,
    /// Its failure leads to a retry, or to something that is not followed.
    is_relied_on: bool,
    runs: usize,
    tests: usize,
}

#[derive(Debug, Default)]
pub struct Trace {
    pub calls: Vec<Call>,
    /// Assignments, loop values and tests, which hold words but call nothing.
    pub texts: Vec<String>,
    /// Every script that was met.
    pub scripts: Vec<Script>,
    pub unparsed: Vec<Script>,
    /// Not all of it was followed, so calls may be missing.
    pub is_cut_short: bool,
    /// That, or a script's being unparsed, is for want of budget.
    pub is_over_budget: bool,
    pub writes_file: bool,
    pub tests_files: bool,
    /// It branches on a text or a number that only running it would reveal.
    pub tests_unknown_text: bool,
    /// It can fail on a test of its own, with no program having failed.
    pub fails_on_check: bool,
    /// It stops unless a variable is set that the manifest does not show.
    pub may_lack_variable: bool,
    last_call: Option<CallId>,
}

impl Trace {
    /// The scripts that may make calls of which nothing was seen.
    pub fn unfollowed_scripts(&self) -> &[Script] {
        if self.is_over_budget { &self.scripts } else { &self.unparsed }
    }
}

impl Script {
    fn inline(text: &str) -> Self {
        Self { text: text.into(), file: None }
    }
}

impl From<File> for Script {
    fn from(File { path, content }: File) -> Self {
        Self { text: content, file: Some(path) }
    }
}

impl Command {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |path| base_name(path))
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    pub fn only_prints(&self) -> bool {
        programs::only_prints(self)
    }

    /// Whether it only prints, waits, reads or computes.
    pub fn is_inert(&self) -> bool {
        programs::is_inert(self)
    }
}

impl Call {
    pub fn new(command: Rc<Command>) -> Self {
        Self {
            command,
            is_sure: false,
            is_unavoidable: false,
            is_planned: false,
            is_fatal: false,
            is_in_condition: false,
            is_on_the_side: false,
            is_relied_on: false,
            runs: 0,
            tests: 0,
        }
    }

    pub fn is_tested(&self) -> bool {
        self.tests > 0
    }

    /// Whether the script expects it to fail at times, and goes on as if it had not.
    pub fn is_tolerated(&self) -> bool {
        self.tests >= self.runs && !self.is_fatal && !self.is_relied_on
    }
}

/// Follows a container's `command`. Nothing in the `side_commands`, such as probes, is sure to run.
pub fn trace(
    command: Vec<String>,
    side_commands: Vec<Vec<String>>,
    container: &mut dyn ScriptHost,
) -> Trace {
    let (ids, scripts) = (HashMap::default(), HashMap::default());
    let mut run = Interpreter {
        container,
        trace: Trace::default(),
        ids,
        scripts,
        scope: StatementScope::default(),
        steps: 0,
        budget: Budget::new(),
        has_met_jobs: false,
        skimmed: HashSet::default(),
    };
    let ends = run.invoke(command, "", ShellPath::default());
    run.scope.is_doubtful = true;
    let main_runs = Vec::from_iter(run.trace.calls.iter().map(|call| call.runs));
    side_commands.into_iter().for_each(|words| _ = run.invoke(words, "", ShellPath::default()));

    let mut trace = run.trace;
    for (id, call) in trace.calls.iter_mut().enumerate() {
        call.is_on_the_side = main_runs.get(id) != Some(&call.runs);
    }
    for end in &ends {
        match end.state.status {
            ExitStatus::Success => {}
            ExitStatus::Expected(call) | ExitStatus::Unknown(call) => {
                trace.calls[call].is_fatal = true
            }
            ExitStatus::Failure | ExitStatus::Open => {
                trace.fails_on_check |= end.failed.is_empty();
                end.failed.iter().for_each(|&call| trace.calls[call].is_fatal = true);
            }
        }
    }
    let planned: Vec<_> = ends.iter().filter(|end| !end.is_mishap && !trace.is_cut_short).collect();
    made_by_all(&planned).for_each(|call| trace.calls[call].is_sure = true);
    let good =
        Vec::from_iter(planned.into_iter().filter(|end| end.state.status != ExitStatus::Failure));
    made_by_all(&good).for_each(|call| trace.calls[call].is_unavoidable = true);
    trace
}

fn made_by_all(ends: &[&ShellPath]) -> impl Iterator<Item = CallId> {
    let of_first = ends.first().into_iter().flat_map(|end| end.made.iter().copied());
    of_first.filter(|call| ends.iter().all(|end| end.made.contains(call)))
}

pub fn base_name(path: &str) -> &str {
    &path[path.bytes().rposition(|byte| byte == b'/').map_or(0, |at| at + 1)..]
}

pub fn is_shell(program: &str) -> bool {
    matches!(program, "sh" | "bash" | "ash" | "dash" | "zsh" | "ksh")
}

pub fn is_kubectl(program: &str) -> bool {
    matches!(program, "kubectl" | "oc")
}

/// Whether a shell would run the file.
pub fn is_script(path: &str, content: &str) -> bool {
    invoke::interpreter(path, content).is_some()
}

pub fn is_unknown(text: &str) -> bool {
    text.contains(UNKNOWN)
}

#[cfg(test)]
mod tests;
