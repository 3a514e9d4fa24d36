//! What a container runs, as a flat list of commands: shells are opened and wrappers taken off.

use std::rc::Rc;

use memchr::memmem;

use super::container_env::{ContainerEnv, Text, expand};
use crate::effects::shell::{self, Command, Script, UNKNOWN, Variables, base_name};
use crate::text::source::floor_boundary;
use crate::yaml::{DocumentSpan, Node};

const MAX_NESTING: usize = 8;
/// How much script is followed in one container. A ConfigMap holds no more.
const MAX_SCRIPT_BYTES: usize = 1 << 20;
/// How far past one command the next is sought in the YAML.
const SEARCH_WINDOW: usize = 16 * 1024;

const PRINTERS: &[&str] = &["echo", "printf", "logger", ":"];
/// Programs that only wait, read or compute, and so change nothing in a cluster.
const INERT: &[&str] = &[
    "", "[", "[[", "basename", "break", "cat", "cd", "continue", "cut", "date", "dirname", "egrep",
    "exit", "expr", "false", "grep", "head", "jq", "read", "return", "seq", "set", "shift",
    "sleep", "tail", "test", "tr", "true", "uniq", "wc",
];
/// Programs that only run the command that follows their own arguments.
const WRAPPERS: &[&str] =
    &["busybox", "command", "dumb-init", "env", "exec", "nohup", "timeout", "tini", "xargs"];
const EXEC_ACTIONS: [&[&str]; 5] = [
    &["lifecycle", "postStart", "exec", "command"],
    &["lifecycle", "preStop", "exec", "command"],
    &["startupProbe", "exec", "command"],
    &["readinessProbe", "exec", "command"],
    &["livenessProbe", "exec", "command"],
];

pub fn is_shell(program: &str) -> bool {
    matches!(program, "sh" | "bash" | "ash" | "dash" | "zsh" | "ksh")
}

pub fn is_kubectl(program: &str) -> bool {
    matches!(program, "kubectl" | "oc")
}

#[derive(Debug, Clone)]
pub struct Site<'a> {
    pub span: DocumentSpan<'a>,
    /// For a command that is a YAML list, its items.
    arguments: Option<Rc<[Node<'a>]>>,
}

impl<'a> Site<'a> {
    /// The argument that holds `text`, or else the whole command.
    pub fn span_of(&self, text: &str) -> DocumentSpan<'a> {
        let mut arguments = self.arguments.iter().flat_map(|nodes| nodes.iter()).take(256);
        let holds_it = |node: &&Node| node.text().is_some_and(|argument| argument.contains(text));
        arguments.find(holds_it).map_or(self.span, |node| node.span())
    }
}

#[derive(Debug)]
pub struct Step<'a> {
    pub command: Command,
    pub site: Site<'a>,
}

impl Step<'_> {
    pub fn only_prints(&self) -> bool {
        let is_shown = !self.command.is_piped && !self.command.writes_file;
        is_one_of(PRINTERS, &self.command) || is_one_of(&["cat"], &self.command) && is_shown
    }

    pub fn is_inert(&self) -> bool {
        self.only_prints() || is_one_of(INERT, &self.command)
    }
}

/// `/usr/bin/test` is the standard program, but `/app/test` could be anything.
fn is_one_of(standard_programs: &[&str], command: &Command) -> bool {
    let folder = command.words.first().and_then(|path| Some(path.rsplit_once('/')?.0));
    standard_programs.contains(&command.program())
        && matches!(folder, None | Some("/bin" | "/usr/bin"))
}

/// A mounted file, and how much of it is known to run.
pub struct File<'a> {
    pub text: Text<'a>,
    /// Its commands are among the steps.
    pub is_opened: bool,
    /// Some command names it.
    pub is_named: bool,
}

pub struct Program<'a> {
    pub steps: Vec<Step<'a>>,
    pub variables: Vec<Text<'a>>,
    pub files: Vec<File<'a>>,
    /// Scripts that could not be followed in full, to be searched as plain text.
    pub unfollowed_scripts: Vec<Text<'a>>,
    pub sets_kubeconfig: bool,
    shell_variables: Variables,
    script_bytes: usize,
}

impl<'a> Program<'a> {
    pub fn read(container_env: &ContainerEnv<'_, 'a>) -> Self {
        let container = container_env.container;
        let file = |text| File { text, is_opened: false, is_named: false };
        let mut program = Self {
            steps: Vec::new(),
            variables: container_env.variables(),
            files: container_env.files().into_iter().map(file).collect(),
            unfollowed_scripts: Vec::new(),
            sets_kubeconfig: false,
            shell_variables: Variables::default(),
            script_bytes: 0,
        };
        let arguments: Rc<[Node]> = container.arguments().collect();
        let entry_point = container.first_command_word().is_none().then(|| {
            entry_point(
                container.image().base_name(),
                arguments.first().and_then(|node| node.text()),
            )
        });
        program.run_list(entry_point.flatten(), arguments, container.image_node().span());
        for action in EXEC_ACTIONS.iter().filter_map(|path| container.node.at(path)) {
            program.run_list(None, action.items().collect(), action.span());
        }
        if let Some(script) = container.own_script() {
            program.run_own_script(script);
        }
        let assignments = program.steps.iter().flat_map(|step| &step.command.assignments);
        let names = program.variables.iter().map(|variable| &*variable.name);
        program.sets_kubeconfig =
            names.chain(assignments.map(String::as_str)).any(|text| text.starts_with("KUBECONFIG"));
        program
    }

    /// Its language is not always stated, so it is searched as text as well.
    fn run_own_script(&mut self, script: Node<'a>) {
        let content = script.text().unwrap_or_default();
        self.run_script(content, script.span(), &Command::default(), 0);
        self.note_unfollowed(content, script.span());
    }

    fn run_list(
        &mut self,
        entry_point: Option<String>,
        arguments: Rc<[Node<'a>]>,
        fallback: DocumentSpan<'a>,
    ) {
        let texts = arguments.iter().map(|node| node.text().unwrap_or_default());
        let mut growth = 0;
        let words = texts.map(|text| expand(text, &self.variables, &mut growth).into_owned());
        let command =
            Command { words: entry_point.into_iter().chain(words).collect(), ..Command::default() };
        let span = arguments.first().map_or(fallback, |node| node.span());
        self.run(command, Site { span, arguments: Some(arguments) }, 0);
    }

    fn run(&mut self, mut command: Command, site: Site<'a>, nesting: usize) {
        let is_leaf = is_one_of(PRINTERS, &command) || is_one_of(INERT, &command);
        if is_leaf || is_kubectl(command.program()) || nesting == MAX_NESTING {
            return self.steps.push(Step { command, site });
        }
        if let Some(start) = self.wrapped_command(&command) {
            let wrapper =
                Command { words: command.words.drain(..start).collect(), ..Command::default() };
            if wrapper.program() == "xargs" {
                command.words.push(UNKNOWN.into());
            }
            let sets_variables = wrapper.program() == "env" && start > 1;
            if sets_variables || !WRAPPERS.contains(&wrapper.program()) {
                self.steps.push(Step { command: wrapper, site: site.clone() });
            }
            return self.run(command, site, nesting + 1);
        }
        if !self.open(&command, &site, nesting) {
            self.note_named_files(&command);
            self.steps.push(Step { command, site });
        } else if command.writes_file || !command.assignments.is_empty() {
            self.steps.push(Step {
                command: Command { words: Vec::new(), stdin: None, ..command },
                site,
            });
        }
    }

    /// Where the real command starts in `timeout 60 kubectl …` or `retry sh -c …`.
    fn wrapped_command(&self, command: &Command) -> Option<usize> {
        let program = command.program();
        if is_shell(program)
            || matches!(program, "." | "source")
            || self.script_file(command.words.first()?).is_some()
        {
            return None;
        }
        let is_wrapper = WRAPPERS.contains(&program);
        let starts_command = |word: &String| {
            let is_own_argument =
                word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || word.contains('=');
            is_kubectl(base_name(word))
                || is_shell(base_name(word))
                || is_wrapper && !is_own_argument
        };
        command.arguments().iter().position(starts_command).map(|index| index + 1)
    }

    /// Runs the script that `command` hands to a shell, if there is one to be seen.
    fn open(&mut self, command: &Command, site: &Site<'a>, nesting: usize) -> bool {
        let operands = match command.program() {
            "eval" => {
                self.run_script(&command.arguments().join(" "), site.span, command, nesting);
                return true;
            }
            "." | "source" => command.arguments(),
            program if is_shell(program) => shell_operands(command.arguments()),
            _ => &command.words,
        };
        let is_shell = is_shell(command.program());
        let options = &command.words[..command.words.len() - operands.len()];
        let is_inline = |option: &String| {
            option.starts_with('-') && !option.starts_with("--") && option.contains('c')
        };
        match operands {
            [script, rest @ ..] if is_shell && options.iter().any(is_inline) => {
                self.shell_variables.define_arguments(rest.get(1..).unwrap_or_default());
                let item =
                    site.arguments.as_ref().and_then(|nodes| nodes.iter().rev().nth(rest.len()));
                self.run_script(
                    script,
                    item.map_or(site.span, |node| node.span()),
                    command,
                    nesting,
                );
            }
            [path, rest @ ..] => {
                let Some(index) = self.script_file(path) else { return false };
                if !self.can_follow(&self.files[index].text.content) {
                    return false;
                }
                self.shell_variables.define_arguments(rest);
                // A script that runs twice with other arguments counts twice, but not in a loop.
                let was_opened = std::mem::replace(&mut self.files[index].is_opened, true);
                if !was_opened || nesting <= 1 {
                    let Text { content, span, .. } = self.files[index].text.clone();
                    self.run_script(&content, span, command, nesting);
                }
            }
            [] => {
                let piped = self.steps.last().filter(|step| step.command.is_piped).map(|step| {
                    step.command
                        .stdin
                        .clone()
                        .or_else(|| step.only_prints().then(|| step.command.arguments().join(" ")))
                });
                let Some(script) = command.stdin.clone().or(piped.flatten()) else { return false };
                self.run_script(&script, site.span, command, nesting);
            }
        }
        true
    }

    /// The mounted shell script at `path`, which may be relative to an unknown directory.
    fn script_file(&self, path: &str) -> Option<usize> {
        let relative = path.trim_start_matches([UNKNOWN, '.']).trim_start_matches('/');
        self.files.iter().position(|File { text, .. }| {
            let is_there = text.name.strip_suffix(relative).is_some_and(|rest| rest.ends_with('/'));
            is_there && is_shell_script(text)
        })
    }

    fn note_named_files(&mut self, command: &Command) {
        for file in &mut self.files {
            let name = base_name(&file.text.name);
            file.is_named |= command.words.iter().any(|word| word.ends_with(name));
        }
    }

    fn note_unfollowed(&mut self, script: &str, span: DocumentSpan<'a>) {
        self.unfollowed_scripts.push(Text {
            name: "".into(),
            content: script.to_owned().into(),
            span,
        });
    }

    fn can_follow(&self, script: &str) -> bool {
        self.script_bytes + script.len() <= MAX_SCRIPT_BYTES
    }

    fn run_script(
        &mut self,
        script: &str,
        within: DocumentSpan<'a>,
        shell: &Command,
        nesting: usize,
    ) {
        if self.shell_variables.is_empty() {
            self.variables.iter().for_each(|v| self.shell_variables.define(&v.name, &v.content));
        }
        let mut parsed = Script { commands: Vec::new(), is_complete: false };
        if self.can_follow(script) {
            self.script_bytes += script.len();
            parsed = shell::parse(script, &mut self.shell_variables);
        }
        if !parsed.is_complete {
            self.note_unfollowed(script, within);
        }
        parsed.commands.sort_by_key(|command| command.span.start);
        let mut span =
            DocumentSpan::new(within.document, within.range().start..within.range().start);
        for mut command in parsed.commands {
            span = find_after(span, &script[command.span.clone()]).unwrap_or(span);
            command.may_fail |= shell.may_fail;
            self.run(command, Site { span, arguments: None }, nesting + 1);
        }
    }
}

/// The program that an image runs when the container states no `command`.
fn entry_point(image: &str, first_argument: Option<&str>) -> Option<String> {
    match first_argument.map(base_name) {
        Some(first) if is_shell(first) || is_kubectl(first) => None,
        _ if first_argument.is_some_and(|first| first.starts_with('/')) => None,
        Some("-c" | "-ec" | "-ce") => Some("sh".into()),
        Some(_) if image.contains("kubectl") => Some("kubectl".into()),
        _ => Some(format!("{image}-entry-point")),
    }
}

/// What follows a shell's own options.
fn shell_operands(mut arguments: &[String]) -> &[String] {
    while let [option, rest @ ..] = arguments
        && option.starts_with(['-', '+'])
    {
        let takes_value = option.ends_with('o') && !option.starts_with("--");
        arguments = rest.get(usize::from(takes_value)..).unwrap_or_default();
    }
    arguments
}

fn is_shell_script(file: &Text) -> bool {
    match file.content.trim_start().strip_prefix("#!") {
        Some(rest) => {
            rest.lines().take(1).flat_map(str::split_whitespace).map(base_name).any(is_shell)
        }
        None => base_name(&file.name).rsplit_once('.').is_none_or(|(_, ending)| is_shell(ending)),
    }
}

/// Where the first line of a command stands in the YAML, at or after `previous`.
fn find_after<'a>(previous: DocumentSpan<'a>, command: &str) -> Option<DocumentSpan<'a>> {
    let text = previous.document.text.as_bytes();
    let line = command[..floor_boundary(command, 200)].lines().next()?.trim_end();
    let from = (previous.range().start + usize::from(!previous.range().is_empty())).min(text.len());
    let window = &text[from..text.len().min(from + SEARCH_WINDOW)];
    let start = from + memmem::find(window, line.as_bytes()).filter(|_| !line.is_empty())?;
    Some(DocumentSpan::new(previous.document, start..start + line.len()))
}
