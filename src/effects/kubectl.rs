//! Reads a kubectl command line.

use crate::effects::shell::UNKNOWN;
use crate::manifest::resource_of;

const OTHER_IDENTITY: &[&str] =
    &["--as", "--cluster", "--context", "--kubeconfig", "--server", "--token", "--user", "-s"];
/// The other flags whose value may be the next word.
const TAKES_VALUE: &[&str] = &[
    "--cache-dir", "--certificate-authority", "--chunk-size", "--container", "--field-selector",
    "--filename", "--for", "--grace-period", "--kustomize", "--namespace", "--output", "--patch",
    "--raw", "--request-timeout", "--selector", "--since", "--sort-by", "--tail", "--template",
    "--timeout", "--type", "--v", "-c", "-f", "-k", "-l", "-n", "-o", "-p", "-v",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Operand {
    /// The plural, such as `jobs`; [`UNKNOWN`] if the script decides.
    pub resource: String,
    pub name: Option<String>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Call {
    /// Such as `delete`, or `rollout status`.
    pub verb: String,
    pub operands: Vec<Operand>,
    pub files: Vec<String>,
    pub selector: Option<String>,
    pub field_selector: Option<String>,
    pub namespace: Option<String>,
    pub in_all_namespaces: bool,
    pub takes_all: bool,
    pub ignores_missing: bool,
    awaited: Option<String>,
    pub is_dry_run: bool,
    pub leaves_pods: bool,
    /// It goes straight to an API path, so the operands say nothing.
    pub is_raw: bool,
    /// It may reach another cluster, or this one with other rights.
    pub has_other_identity: bool,
}

impl Call {
    pub fn parse(arguments: &[String]) -> Self {
        let mut call = Self::default();
        let mut positional = Vec::new();
        let mut words = arguments.iter().map(String::as_str).take_while(|word| *word != "--");
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                positional.push(word);
                continue;
            }
            let (flag, attached) = split_flag(word);
            let follows_logs = flag == "-f" && positional.first() == Some(&"logs");
            let takes_value = TAKES_VALUE.contains(&flag) || OTHER_IDENTITY.contains(&flag);
            if !follows_logs {
                call.set(flag, attached.or_else(|| takes_value.then(|| words.next())?));
            }
        }
        // `kubectl $FLAGS get …`
        let unseen = positional.iter().take_while(|word| word.contains(UNKNOWN)).count();
        call.has_other_identity |= positional.drain(..unseen).len() > 0;
        let verb_length =
            if matches!(positional.first(), Some(&("rollout" | "auth"))) { 2 } else { 1 };
        let (verb, operands) = positional.split_at(verb_length.min(positional.len()));
        call.verb = verb.join(" ");
        call.operands = match operands {
            [] if call.verb == "logs" => vec![Operand { resource: "pods".into(), name: None }],
            _ => self::operands(operands),
        };
        call
    }

    fn set(&mut self, flag: &str, value: Option<&str>) {
        let is_on = !matches!(value, Some("false" | "none"));
        let text = value.map(str::to_owned);
        match flag {
            "-n" | "--namespace" => self.namespace = text,
            "-l" | "--selector" => self.selector = text,
            "--field-selector" => self.field_selector = text,
            "-f" | "--filename" | "-k" | "--kustomize" => self.files.extend(text),
            "-A" | "--all-namespaces" => self.in_all_namespaces = is_on,
            "--all" => self.takes_all = is_on,
            "--ignore-not-found" => self.ignores_missing = is_on,
            "--dry-run" => self.is_dry_run = is_on,
            "--cascade" => self.leaves_pods = matches!(value, Some("orphan" | "false")),
            "--for" => self.awaited = text,
            "--raw" => self.is_raw = true,
            _ => self.has_other_identity |= OTHER_IDENTITY.contains(&flag),
        }
    }

    pub fn only_reads(&self) -> bool {
        const READS: &[&str] = &[
            "auth can-i", "cluster-info", "describe", "get", "logs", "rollout status", "version",
            "wait",
        ];
        READS.contains(&self.verb.as_str())
    }

    /// Whether it holds its caller up until something other than a Job is ready.
    pub fn is_gate(&self) -> bool {
        let is_other = |operand: &Operand| !matches!(&*operand.resource, "jobs" | "pods");
        matches!(&*self.verb, "wait" | "rollout status") && self.operands.iter().any(is_other)
    }

    pub fn awaits(&self, condition: &str) -> bool {
        self.awaited.as_ref().is_some_and(|awaited| awaited.eq_ignore_ascii_case(condition))
    }

    pub fn deletes(&self) -> bool {
        self.verb == "delete" && !self.is_dry_run
    }

    /// The value that the field selector requires of `field`.
    pub fn required_field(&self, field: &str) -> Option<&str> {
        let mut terms = self.field_selector.as_deref()?.split(',');
        terms.find_map(|term| {
            Some(term.strip_prefix(field)?.strip_prefix('=')?.trim_start_matches('='))
        })
    }
}

/// `--flag=value`, `-n=value` and `-nvalue`.
pub fn split_flag(word: &str) -> (&str, Option<&str>) {
    if word.starts_with("--") {
        return word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
    }
    match word.split_at_checked(2) {
        Some((flag, value)) if !value.is_empty() => (flag, Some(value.trim_start_matches('='))),
        _ => (word, None),
    }
}

/// `TYPE[,TYPE] [NAME]...` or `TYPE/NAME...`.
fn operands(words: &[&str]) -> Vec<Operand> {
    let operand = |kind: &str, name: Option<&str>| Operand {
        resource: resource(kind),
        name: name.map(Into::into),
    };
    match words {
        [] => Vec::new(),
        _ if words.iter().any(|word| word.contains('/')) => {
            let typed = |word: &&str| match word.split_once('/') {
                Some((kind, name)) => Some(operand(kind, Some(name))),
                None => word.contains(UNKNOWN).then(|| operand(word, Some(word))),
            };
            words.iter().filter_map(typed).collect()
        }
        [word] if word.contains(UNKNOWN) => vec![operand(word, Some(word))],
        [kinds] => kinds.split(',').map(|kind| operand(kind, None)).collect(),
        [kinds, names @ ..] => (kinds.split(',').take(16))
            .flat_map(|kind| names.iter().map(move |name| operand(kind, Some(name))))
            .collect(),
    }
}

fn resource(kind: &str) -> String {
    let (name, group) = kind.split_once('.').unwrap_or((kind, ""));
    match resource_of(name) {
        _ if name.contains(UNKNOWN) => UNKNOWN.into(),
        _ if name == "all" => name.into(),
        // Other API groups have Jobs too.
        jobs if jobs == "jobs" && !matches!(group, "" | "batch" | "v1.batch") => kind.into(),
        resource => resource,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Call {
        Call::parse(&line.split(' ').map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn flags_may_stand_anywhere() {
        let expected = Call {
            verb: "wait".into(),
            operands: vec![Operand { resource: "jobs".into(), name: Some("a".into()) }],
            namespace: Some("x".into()),
            awaited: Some("condition=complete".into()),
            ..Call::default()
        };
        for line in [
            "-n x wait --for condition=complete --timeout 5m job a",
            "wait jobs.batch/a --for=condition=complete --namespace=x",
            "wait -nx Job.v1.batch a -o name --for=condition=complete",
        ] {
            assert_eq!(parse(line), expected, "{line}");
        }
    }

    #[test]
    fn a_switched_off_flag_is_off() {
        assert!(parse("delete job a --ignore-not-found").ignores_missing);
        assert!(!parse("delete job a --ignore-not-found=false").ignores_missing);
        assert!(!parse("delete job a --dry-run=server").deletes());
    }
}
