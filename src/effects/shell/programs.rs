//! What is known of standard programs: which only print or compute, and which run another.

use super::path::ExitStatus;
use super::{Command, Output, ScriptHost, UNKNOWN, base_name, is_kubectl, is_shell, is_unknown};
use crate::text::flags::{self, Argument};

const PRINTERS: &[&str] = &["echo", "printf", "logger"];
/// Their status depends on the data that they are given.
const TESTERS: &[&str] = &["egrep", "expr", "fgrep", "grep", "jq"];
/// They only wait, read or compute, and so change nothing in a cluster.
const INERT: &[&str] =
    &["basename", "cat", "cut", "date", "dirname", "head", "seq", "sleep", "tail", "tr", "wc"];
/// These write to a file that they are given.
const INERT_AS_FILTERS: &[&str] = &["sort", "uniq"];
/// Each program that runs the command after its own arguments: how many operands it has itself,
/// and which of its options take a value.
const WRAPPERS: &[(&str, usize, &[&str])] = &[
    ("builtin", 0, &[]),
    ("busybox", 0, &[]),
    ("command", 0, &[]),
    ("dumb-init", 0, &[]),
    ("env", 0, &["-u", "-C"]),
    ("exec", 0, &["-a"]),
    ("gosu", 1, &[]),
    ("nice", 0, &["-n"]),
    ("nohup", 0, &[]),
    ("su-exec", 1, &[]),
    ("time", 0, &[]),
    ("timeout", 1, &["-s", "-k"]),
    ("tini", 0, &[]),
    ("xargs", 0, &["-I", "-n", "-P", "-L", "-d"]),
];
const SU_OPTIONS_WITH_A_VALUE: &[&str] =
    &["G", "c", "command", "g", "group", "s", "session-command", "shell", "u", "user", "w"];

/// `/usr/bin/test` is the standard program, but `/app/test` could be anything.
fn is_one_of(standard_programs: &[&str], command: &Command) -> bool {
    let folder = || command.words.first().and_then(|path| Some(path.rsplit_once('/')?.0));
    standard_programs.contains(&command.program())
        && matches!(folder(), None | Some("/bin" | "/usr/bin"))
}

pub fn only_prints(command: &Command) -> bool {
    is_one_of(PRINTERS, command) || is_one_of(&["cat"], command) && command.output == Output::Shown
}

pub fn is_inert(command: &Command) -> bool {
    let is_filter =
        || command.arguments().iter().all(|word| word.starts_with('-') && !word.contains('o'));
    [PRINTERS, TESTERS, INERT].iter().any(|programs| is_one_of(programs, command))
        || is_one_of(INERT_AS_FILTERS, command) && is_filter()
}

/// None for a program that may fail for reasons of its own.
pub fn status(command: &Command) -> Option<ExitStatus> {
    let reads_file = is_one_of(&["cat"], command) && !command.arguments().is_empty();
    if is_one_of(TESTERS, command) {
        Some(ExitStatus::Open)
    } else {
        (is_inert(command) && !reads_file).then_some(ExitStatus::Success)
    }
}

/// What the command prints, where that is plain to see.
pub fn output(command: &Command, container: &mut dyn ScriptHost) -> Option<String> {
    let arguments: Vec<_> = command.arguments().iter().map(String::as_str).collect();
    is_inert(command).then_some(())?;
    Some(match (command.program(), &arguments[..]) {
        ("sleep" | "logger", _) => String::new(),
        ("echo", ["-n", rest @ ..]) => rest.join(" "),
        ("echo", ["-e", rest @ ..]) => rest.join(" ").replace("\\n", "\n") + "\n",
        ("echo", all) => all.join(" ") + "\n",
        ("printf", [format, values @ ..]) => formatted(format, values)?,
        ("cat", []) => command.input.as_deref()?.into(),
        ("cat", [path]) => container.file(path)?.content.to_string(),
        ("basename", [path]) if !is_unknown(path) => format!("{}\n", base_name(path)),
        ("tr", [from, to]) => {
            let [from, to] = [from, to].map(|set| set.replace("\\n", "\n"));
            (from.len() == 1 && to.len() == 1)
                .then_some(command.input.as_ref()?.replace(&from, &to))?
        }
        // A long count is nearly always one of retries, and each round is then like the last.
        ("seq", [last] | ["1", last]) => {
            let last = last.parse::<u8>().ok().filter(|last| *last <= 16)?;
            (1..=last).map(|number| format!("{number}\n")).collect()
        }
        _ => return None,
    })
}

fn formatted(format: &str, values: &[&str]) -> Option<String> {
    let format = format.replace("\\n", "\n");
    let pieces: Vec<_> = format.split("%s").collect();
    (!pieces.concat().contains(['%', '\\'])).then_some(())?;
    let round = |values: &[&str]| {
        let values = values.iter().copied().chain(std::iter::repeat(""));
        let filled = pieces[1..].iter().zip(values).flat_map(|(piece, value)| [value, piece]);
        [pieces[0]].into_iter().chain(filled).collect::<String>()
    };
    Some(match pieces.len() - 1 {
        slots if slots == 0 || values.is_empty() => round(&[]),
        slots => values.chunks(slots).map(round).collect(),
    })
}

/// A command that runs others.
pub struct Wrapping {
    pub inner: Vec<Vec<String>>,
    /// What it adds to their environment.
    pub variables: Vec<(String, String)>,
    /// False for an unknown program that is only handed a command, as in `retry kubectl …`.
    pub is_sure: bool,
    /// It runs nothing if its input is empty, which that may be.
    pub may_skip: bool,
}

pub fn wrapping(words: &[String], input: Option<&str>) -> Option<Wrapping> {
    let program = base_name(&words[0]);
    if let Some(shell) = shell_of_su(words) {
        let (inner, variables) = (vec![shell], Vec::new());
        return Some(Wrapping { inner, variables, is_sure: true, may_skip: false });
    }
    let Some((_, operands, takes_value)) = WRAPPERS.iter().find(|(name, ..)| *name == program)
    else {
        let is_known = [PRINTERS, TESTERS, INERT].iter().any(|list| list.contains(&program));
        let is_followed = |word: &String| is_kubectl(base_name(word)) || is_shell(base_name(word));
        // A command that is itself kubectl or a shell wraps nothing.
        let start = words.iter().position(is_followed).filter(|&start| start > 0 && !is_known)?;
        return Some(Wrapping {
            inner: vec![words[start..].to_vec()],
            variables: Vec::new(),
            is_sure: false,
            may_skip: false,
        });
    };
    let (mut rest, mut operands, mut variables, mut options) =
        (&words[1..], *operands, Vec::new(), Vec::new());
    while let [word, after @ ..] = rest {
        rest = after;
        if word.starts_with('-') {
            let value = after.first().filter(|_| takes_value.contains(&word.as_str()));
            rest = &after[usize::from(value.is_some())..];
            options.push(format!("{word}{}", value.map_or("", String::as_str)));
        } else if let Some((name, value)) = word.split_once('=').filter(|_| program == "env") {
            variables.push((name.into(), value.into()));
        } else if operands > 0 {
            operands -= 1;
        } else {
            rest = &words[words.len() - after.len() - 1..];
            break;
        }
    }
    let inner = match program {
        "command" if !options.is_empty() => return None,
        "xargs" if !rest.is_empty() => batches(rest, &options, input),
        _ => vec![rest.to_vec()],
    };
    let needs_input = |option: &String| {
        option == "--no-run-if-empty"
            || option.starts_with("-I")
            || !option.starts_with("--") && option.contains('r')
    };
    let may_skip =
        program == "xargs" && input.is_none_or(is_unknown) && options.iter().any(needs_input);
    Some(Wrapping { inner, variables, is_sure: true, may_skip })
}

/// The shell that `su` or `runuser` starts, with its arguments. None for any other command, and for
/// `runuser -u`, which starts no shell.
pub fn shell_of_su(words: &[String]) -> Option<Vec<String>> {
    let (program, arguments) = words.split_first()?;
    matches!(base_name(program), "su" | "runuser").then_some(())?;
    let (mut shell, mut script, mut operands) = ("sh", Vec::new(), Vec::new());
    let takes_value = |flag: &str| SU_OPTIONS_WITH_A_VALUE.contains(&flag);
    for argument in flags::split(arguments.iter().map(String::as_str), takes_value) {
        match argument {
            Argument::Flag("c" | "command" | "session-command", text) => script = vec!["-c", text?],
            Argument::Flag("s" | "shell", path) => shell = path?,
            Argument::Flag("u" | "user", _) => return None,
            Argument::Positional(word) if word != "-" => operands.push(word),
            _ => {}
        }
    }
    let after_user = operands.into_iter().skip(1);
    Some([shell].into_iter().chain(script).chain(after_user).map(Into::into).collect())
}

/// The commands that xargs makes of its input.
fn batches(command: &[String], options: &[String], input: Option<&str>) -> Vec<Vec<String>> {
    let unknown = UNKNOWN.to_string();
    let is_followed = !options.iter().any(|option| option.starts_with("-d") || option == "-0");
    let items: Vec<_> =
        input.filter(|_| is_followed).unwrap_or(&unknown).split_whitespace().collect();
    let with = |items: &[&str]| {
        command.iter().cloned().chain(items.iter().map(|item| (*item).into())).collect()
    };
    match options.iter().find_map(|option| option.strip_prefix("-I")) {
        Some(mark) => items
            .iter()
            .map(|item| command.iter().map(|word| word.replace(mark, item)).collect())
            .collect(),
        None if options.iter().any(|option| option == "-n1") => items.chunks(1).map(with).collect(),
        None => vec![with(&items)],
    }
}
