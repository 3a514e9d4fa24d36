//! What one container runs, with the way back from each command to the manifest.

use std::collections::HashSet;

use super::api;
use super::container_env::{ContainerEnv, NamedText};
use super::digests::Digests;
use super::places::Places;
use super::shell::{self, Command, File, Trace, base_name, is_kubectl, is_shell};
use super::words::{may_lead_to_objects, tokens};
use crate::manifest::{Container, Index, Object};
use crate::yaml::{DocumentSpan, Node};

/// What stands for the program of an image that is run with no `command`.
pub const ENTRY_POINT: &str = "-entry-point";
const NAMESPACE_FILE: &str = "serviceaccount/namespace";
const EXEC_ACTIONS: [&[&str]; 5] = [
    &["lifecycle", "postStart", "exec", "command"],
    &["lifecycle", "preStop", "exec", "command"],
    &["startupProbe", "exec", "command"],
    &["readinessProbe", "exec", "command"],
    &["livenessProbe", "exec", "command"],
];

pub struct Program<'i, 'a> {
    pub container: Container<'a>,
    pub env: ContainerEnv<'i, 'a>,
    pub trace: Trace,
    /// The mounted files that a command names, but that were not followed as shell scripts.
    pub named_files: Vec<NamedText<'a>>,
    places: Places<'a>,
}

impl<'i, 'a> Program<'i, 'a> {
    /// With `reads_all`, every script is parsed, and not only those that may concern a Job.
    pub fn read(
        index: &'i Index<'a>,
        digests: &Digests<'a>,
        workload: &Object<'a>,
        container: Container<'a>,
        reads_all: bool,
    ) -> Self {
        let mut env = ContainerEnv::new(index, &digests.variables, workload.namespace, container);
        let mut words = |nodes: Vec<Node<'a>>| -> Vec<String> {
            nodes
                .into_iter()
                .map(|node| env.expand(node.text().unwrap_or_default()).into_owned())
                .collect()
        };
        let mut command = words(container.arguments().collect());
        let actions = EXEC_ACTIONS.iter().filter_map(|path| container.node.at(path));
        let mut others: Vec<_> = actions.map(|action| words(action.items().collect())).collect();
        if container.first_command_word().is_none() {
            let program =
                entry_point(container.image().base_name(), command.first().map(String::as_str));
            command.splice(..0, program);
        }
        // A workflow engine's script does not always state its language, so it is read both ways.
        if let Some(script) = container.own_script().and_then(Node::text) {
            others.extend(
                [["sh", "-c", script], ["script", "-", script]]
                    .map(|argv| argv.map(String::from).into()),
            );
        }
        let trace = shell::trace(
            command,
            others,
            &mut ScriptView {
                env: &env,
                working_directory: container.node.text_at(&["workingDir"]),
                is_long_lived: workload.is_long_lived(),
                reads_all,
                deleted: HashSet::new(),
            },
        );
        let named_files = named_files(&env, &trace);
        Self { container, env, trace, named_files, places: Places::new(container.node.span()) }
    }

    /// Adds the mounted modules that its scripts in other languages import.
    pub fn with_imports(mut self, digests: &Digests<'a>) -> Self {
        for at in 0..self.named_files.len() {
            let file = &self.named_files[at];
            let ending =
                [".py", ".js", ".rb"].into_iter().find(|ending| file.name.ends_with(ending));
            let Some(ending) = ending else { continue };
            for module in &digests.of(file).modules {
                let is_new =
                    |text: &NamedText| self.named_files.iter().all(|known| known.name != text.name);
                let imported = self.env.file(&format!("{module}{ending}")).filter(is_new);
                self.named_files.extend(imported);
            }
        }
        self
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> + Clone {
        self.trace.calls.iter().map(|call| &*call.command)
    }

    /// The mounted files below each path that follows `-f`, which may be a folder.
    pub fn applied_files(&self) -> impl Iterator<Item = NamedText<'a>> {
        let pairs = self.commands().flat_map(|command| command.words.windows(2));
        let paths = pairs.filter(|pair| pair[0] == "-f" && pair[1] != "-");
        paths.flat_map(|pair| self.env.files_under(&pair[1]))
    }

    pub fn sets_kubeconfig(&self) -> bool {
        self.env.variable("KUBECONFIG").is_some()
            || self.trace.texts.iter().any(|text| text.starts_with("KUBECONFIG="))
    }

    /// Where the command is written, or else the argument that holds `text`.
    pub fn span_of(&self, command: &Command, text: &str) -> DocumentSpan<'a> {
        if let Some(file) = command.file.as_ref().and_then(|path| self.env.file(path)) {
            return file.span.find(&command.written).unwrap_or(file.span);
        }
        let mut arguments = self.container.arguments().take(256);
        let holder =
            arguments.find(|node| node.text().is_some_and(|argument| argument.contains(text)));
        let holder = holder.or_else(|| self.container.arguments().next()).map(Node::span);
        let written = self.container.node.span().find(&command.written);
        written.or(holder).unwrap_or_else(|| self.span_in_container(text))
    }

    pub fn span_in_container(&self, text: &str) -> DocumentSpan<'a> {
        self.places.find(text).unwrap_or_else(|| self.container.image_node().span())
    }
}

/// The container as a script sees it.
struct ScriptView<'e, 'i, 'a> {
    env: &'e ContainerEnv<'i, 'a>,
    working_directory: Option<&'a str>,
    is_long_lived: bool,
    reads_all: bool,
    /// The Jobs that the script has deleted so far.
    deleted: HashSet<String>,
}

impl shell::ScriptHost for ScriptView<'_, '_, '_> {
    fn variable(&self, name: &str) -> Option<&str> {
        self.env.variable(name).or(match name {
            "KUBERNETES_SERVICE_HOST" | "KUBERNETES_PORT_443_TCP_ADDR" => Some("kubernetes"),
            "PWD" => self.working_directory,
            _ => None,
        })
    }

    fn file(&mut self, path: &str) -> Option<File> {
        if path.ends_with(NAMESPACE_FILE) {
            return Some(File { path: path.into(), content: self.env.own_namespace().into() });
        }
        let NamedText { name, content, .. } = self.env.file(path)?;
        Some(File { path: name.into(), content: content.into() })
    }

    /// A Job or a hook is always read with the whole budget, as more than its waits is at stake.
    fn pods_sharing(&self, path: &str) -> usize {
        let origin = self.is_long_lived.then(|| self.env.file(path)?.origin).flatten();
        origin.map_or(1, |origin| self.env.index.pods_mounting(origin.holder))
    }

    fn could_matter(&self, script: &str, arguments: &[String]) -> bool {
        let has_sign = |text: &str| {
            may_lead_to_objects(text)
                || tokens(text).any(|(_, token)| self.env.index.is_job_name(token))
        };
        let is_passed_on =
            |variable: &NamedText| script.contains(&*variable.name) && has_sign(&variable.content);
        let folders = self.env.folders.iter().map(|(directory, _)| *directory);
        let mut mounts = folders.chain(self.env.files.iter().map(|file| &*file.name));
        self.reads_all
            || has_sign(script)
            || arguments.iter().any(|argument| has_sign(argument))
            || mounts.any(|path| script.contains(path))
            || self.env.variables.iter().any(is_passed_on)
    }

    /// A release's own Jobs are there to be read and deleted, until the script has deleted them.
    fn expects_success(&mut self, command: &Command) -> bool {
        let requests = api::requests(command);
        let [request] = &requests[..] else { return false };
        let is_there = |operand: &api::Operand| match &operand.name {
            Some(name) if operand.resource == "jobs" => {
                self.env.index.is_job_name(name) && !self.deleted.contains(name)
            }
            name => name.is_none() && operand.resource == "jobs",
        };
        let may_be_gone = request.awaits("delete") || request.deletes() && request.ignores_missing;
        let is_expected = may_be_gone
            || request.operands.iter().all(is_there) && !request.awaits("condition=failed");
        if request.deletes() {
            self.deleted.extend(request.operands.iter().filter_map(|operand| operand.name.clone()));
        }
        is_expected && !request.is_doubtful && !request.operands.is_empty()
    }
}

/// The program that an image runs when the container states no `command`.
fn entry_point(image: &str, first_argument: Option<&str>) -> Option<String> {
    match first_argument.map(base_name) {
        Some(first) if is_shell(first) || is_kubectl(first) => None,
        _ if first_argument.is_some_and(|first| first.starts_with('/')) => None,
        Some("-c" | "-ec" | "-ce") => Some("sh".into()),
        Some(_) if image.contains("kubectl") => Some("kubectl".into()),
        _ => Some(format!("{image}{ENTRY_POINT}")),
    }
}

fn named_files<'a>(env: &ContainerEnv<'_, 'a>, trace: &Trace) -> Vec<NamedText<'a>> {
    if env.files.is_empty() && env.folders.is_empty() {
        return Vec::new();
    }
    let is_parsed = |script: &&shell::Script| {
        !trace.unparsed.iter().any(|unparsed| unparsed.file == script.file)
    };
    let followed = trace.scripts.iter().filter(is_parsed).filter(|_| !trace.is_cut_short);
    let mut seen: HashSet<String> =
        followed.filter_map(|script| Some(script.file.as_deref()?.into())).collect();
    let commands =
        trace.calls.iter().map(|call| &call.command).filter(|command| !command.only_prints());
    let words =
        commands.flat_map(|command| &command.words).flat_map(|word| word.rsplit('=').next());
    let scripts = trace.scripts.iter().filter_map(|script| script.file.as_deref());
    let paths = words.chain(scripts).chain(env.variable("BASH_ENV"));
    let is_new = |file: &NamedText| seen.insert(file.name.to_string());
    paths.filter_map(|path| env.file(path)).filter(is_new).collect()
}
