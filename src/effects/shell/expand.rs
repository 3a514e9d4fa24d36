//! Expands words as a shell does: braces, parameters, substitutions and field splitting.

use super::braces::braces;
use super::path::{ExitStatus, ShellPath};
use super::run::Interpreter;
use super::syntax::{Parameter, Part, Piece, Word};
use super::{UNKNOWN, is_unknown};
use crate::text::pattern;

/// Variables may double at every line, so a longer value counts as unknown.
const MAX_VALUE_BYTES: usize = 64 * 1024;
/// How the names start of the variables that the shell or the kubelet sets.
const ALWAYS_SET: &[&str] = &[
    "BASH", "HOME", "HOSTNAME", "IFS", "KUBERNETES_", "LINENO", "OPT", "PATH", "PWD", "RANDOM",
    "SECONDS",
];
const MAX_FIELDS: usize = 1024;

fn unknown() -> Vec<String> {
    vec![UNKNOWN.into()]
}

impl Interpreter<'_> {
    pub fn fields(&mut self, words: &[Word], path: &mut ShellPath) -> Vec<String> {
        let mut fields = Fields::default();
        for word in words.iter().flat_map(braces) {
            self.expand_into(&word, path, &mut fields);
            fields.end();
        }
        if fields.done.len() > MAX_FIELDS {
            fields.done.splice(MAX_FIELDS.., unknown());
        }
        fields.done
    }

    /// The word as one text, as in an assignment.
    pub fn text(&mut self, word: &Word, path: &mut ShellPath) -> String {
        let pieces = word.0.iter().map(|part| self.values(&part.piece, path).join(" "));
        bounded(pieces.collect())
    }

    fn expand_into(&mut self, word: &Word, path: &mut ShellPath, fields: &mut Fields) {
        for Part { piece, is_quoted } in &word.0 {
            let is_split = !is_quoted && !matches!(piece, Piece::Text(_));
            let mut values = self.values(piece, path);
            let joins = |parameter: &Parameter| {
                parameter.name == "*" || parameter.index.as_deref() == Some("*")
            };
            if *is_quoted && matches!(piece, Piece::Parameter(parameter) if joins(parameter)) {
                values = vec![values.join(" ")];
            }
            for (number, value) in values.iter().enumerate() {
                if number > 0 {
                    fields.end();
                }
                if is_split {
                    fields.split(value, &separators(path));
                } else {
                    fields.add(value);
                }
            }
        }
    }

    fn values(&mut self, piece: &Piece, path: &mut ShellPath) -> Vec<String> {
        let values = match piece {
            Piece::Text(text) => vec![text.clone()],
            Piece::Parameter(parameter) => self.parameter(parameter, path),
            Piece::Substitution(commands) => vec![self.capture(commands, path)],
            Piece::Unknown { inner, changes } => {
                inner.iter().for_each(|commands| _ = self.capture(commands, path));
                changes.iter().for_each(|name| path.state.shell.forget(name));
                unknown()
            }
        };
        self.budget.pay_for_words(&values);
        values
    }

    /// None if nothing that we can see has set it.
    pub fn lookup(&self, name: &str, path: &ShellPath) -> Option<Vec<String>> {
        let (arguments, own) = (&path.state.shell.arguments, path.state.shell.variables.get(name));
        // An unknown argument may stand for any number of them.
        let are_counted = !arguments.iter().any(|argument| is_unknown(argument));
        Some(match (name, name.parse::<usize>()) {
            ("@" | "*", _) => arguments.to_vec(),
            ("#", _) if are_counted => vec![arguments.len().to_string()],
            ("?", _) if path.state.status == ExitStatus::Success => vec!["0".into()],
            ("?", _) if path.state.status == ExitStatus::Failure => vec!["1".into()],
            ("#" | "?" | "$" | "!" | "-", _) => unknown(),
            ("0", _) => own.map_or_else(unknown, |variable| variable.values.clone()),
            (_, Ok(number @ 1..)) if number <= arguments.len() => {
                vec![arguments[number - 1].clone()]
            }
            (_, Ok(_)) if are_counted => Vec::new(),
            (_, Ok(_)) => unknown(),
            _ => match own {
                Some(variable) => variable.values.clone(),
                None => vec![self.container.variable(name)?.into()],
            },
        })
    }

    fn parameter(&mut self, parameter: &Parameter, path: &mut ShellPath) -> Vec<String> {
        let Parameter { name, index, operator, operand } = parameter;
        let is_list = matches!(index.as_deref().unwrap_or(name), "@" | "*");
        let is_default = operator.ends_with(['-', '=', '+']);
        // The image may set a variable that the manifest does not, but hardly one that has a default.
        let found = self.lookup(name, path);
        let is_required =
            operator.ends_with('?') || path.state.shell.exits_on_unset && !is_default && !is_list;
        self.trace.may_lack_variable |= is_required
            && found.is_none()
            && !ALWAYS_SET.iter().any(|start| name.starts_with(start));
        let mut values = found.unwrap_or_else(|| if is_default { Vec::new() } else { unknown() });
        if !is_list {
            let place = index.as_deref().map_or(Ok(0), str::parse::<usize>);
            values = match place {
                Ok(place) if !values.iter().take(place).any(|value| is_unknown(value)) => {
                    Vec::from_iter(values.get(place).cloned())
                }
                _ => unknown(),
            };
        }
        let is_missing =
            values.is_empty() || operator.starts_with(':') && values.concat().is_empty();
        let is_blank = values.concat().chars().all(|c| c == UNKNOWN) && !is_missing;
        let operand = match *operator {
            ":-" | "-" | ":=" | "=" if !is_missing && !is_blank => String::new(),
            ":-" | "-" | ":=" | "=" if is_blank => {
                self.within(|scope| scope.is_doubtful = true, |run| run.text(operand, path))
            }
            _ => self.text(operand, path),
        };
        match *operator {
            ":=" | "=" if is_missing => {
                path.state.shell.set(name, vec![operand.clone()]);
                vec![operand]
            }
            ":-" | "-" if is_missing => vec![operand],
            ":+" | "+" if is_missing => vec![String::new()],
            ":+" | "+" if is_blank => unknown(),
            ":+" | "+" => vec![operand],
            ":" if is_list => {
                slice(&values, &operand, usize::from(index.is_none())).unwrap_or_else(unknown)
            }
            _ if values.is_empty() && !is_list => vec![String::new()],
            "" | ":-" | "-" | ":=" | "=" | ":?" | "?" => values,
            _ => values
                .iter()
                .map(|value| edited(value, operator, &operand).unwrap_or(UNKNOWN.into()))
                .collect(),
        }
    }
}

pub fn separators(path: &ShellPath) -> String {
    let stated = path.state.shell.variables.get("IFS").and_then(|variable| variable.values.first());
    stated.cloned().unwrap_or_else(|| " \t\n".into())
}

pub fn bounded(value: String) -> String {
    if value.len() > MAX_VALUE_BYTES { UNKNOWN.into() } else { value }
}

#[derive(Default)]
struct Fields {
    done: Vec<String>,
    open: Option<String>,
}

impl Fields {
    fn add(&mut self, text: &str) {
        self.open.get_or_insert_default().push_str(text);
    }

    fn end(&mut self) {
        self.done.extend(self.open.take());
    }

    fn split(&mut self, text: &str, separators: &str) {
        for (number, piece) in text.split(|c| separators.contains(c) && c != UNKNOWN).enumerate() {
            if number > 0 {
                self.end();
            }
            if !piece.is_empty() {
                self.add(piece);
            }
        }
    }
}

/// `${list[@]:offset:length}`, where the first item has the number `first`.
fn slice<T: Clone>(items: &[T], operand: &str, first: usize) -> Option<Vec<T>> {
    let (offset, length) = operand.split_once(':').map_or((operand, None), |(a, b)| (a, Some(b)));
    let length = length.map_or(Ok(usize::MAX), str::parse).ok()?;
    let skipped = offset.parse::<usize>().ok()?.checked_sub(first)?;
    Some(items.iter().skip(skipped).take(length).cloned().collect())
}

/// `${value%pattern}` and its relations.
fn edited(value: &str, operator: &str, operand: &str) -> Option<String> {
    if is_unknown(value) || is_unknown(operand) || operand.contains(['?', '[']) || value.len() > 256
    {
        return None;
    }
    let parts: Vec<_> = operand.split('*').collect();
    let cuts = || (0..=value.len()).filter_map(|at| value.split_at_checked(at));
    let mut without_start =
        cuts().filter(|(start, _)| pattern::fits(&parts, start)).map(|(_, rest)| rest);
    let mut without_end =
        cuts().filter(|(_, end)| pattern::fits(&parts, end)).map(|(rest, _)| rest);
    let (old, new) = operand.split_once('/').unwrap_or((operand, ""));
    let is_literal = parts.len() == 1 && !old.is_empty() && !old.starts_with(['#', '%']);
    Some(match operator {
        "#" => without_start.next().unwrap_or(value).into(),
        "##" => without_start.next_back().unwrap_or(value).into(),
        "%" => without_end.next_back().unwrap_or(value).into(),
        "%%" => without_end.next().unwrap_or(value).into(),
        "/" if is_literal => value.replacen(old, new, 1),
        "//" if is_literal => value.replace(old, new),
        ",," if operand.is_empty() => value.to_lowercase(),
        "^^" if operand.is_empty() => value.to_uppercase(),
        ":" => slice(&Vec::from_iter(value.chars()), operand, 0)?.into_iter().collect(),
        _ => return None,
    })
}
