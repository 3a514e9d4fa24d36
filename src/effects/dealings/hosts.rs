//! The hosts that a workload connects to. A name alone says little, since it may as well go into a
//! certificate, so it counts only as a network client's argument, or where it is plainly an address.

use std::collections::HashSet;

use super::is_kubectl;
use crate::effects::addresses::{after_host_key, in_store_url, in_variable, names_a_database};
use crate::effects::container_env::NamedText;
use crate::effects::known::{self, Behaviour};
use crate::effects::program::Program;
use crate::effects::shell::Command;
use crate::effects::words::tokens;
use crate::yaml::DocumentSpan;

const HOST_FLAGS: &[&str] = &["--bootstrap-server", "--host", "-host", "-S", "-h"];
/// What follows these is no host.
const OTHER_FLAGS: &[&str] = &["--output", "-H", "-O", "-U", "-c", "-d", "-o", "-u"];
/// If a container runs nothing else, a variable such as `HOST` is a name for the certificate.
const CERTIFICATE_VERBS: &[&str] = &["cert", "certs", "certificate", "certificates", "gencert"];
/// Variables that name more hosts are the whole application's, of which a hook uses a part.
const MAX_OWN_HOSTS: usize = 3;

pub struct Host<'a> {
    /// The Service that its name may stand for.
    pub name: String,
    pub namespace: Option<String>,
    pub span: DocumentSpan<'a>,
}

pub(super) fn contacted<'a>(program: &Program<'_, 'a>) -> Vec<Host<'a>> {
    // A script that first asks whether a host is there gets by without it.
    let probes = program.trace.calls.iter().filter(|call| call.is_tolerated());
    let probed = probes.flat_map(|call| in_arguments(program, &call.command));
    let probed: HashSet<_> = probed.map(|host| host.name).collect();
    let mut hosts = named(program);
    hosts.retain(|host| !probed.contains(&host.name));
    hosts
}

fn in_arguments<'a>(program: &Program<'_, 'a>, command: &Command) -> Vec<Host<'a>> {
    let addresses =
        command.words.windows(2).filter_map(|pair| in_argument(command, &pair[0], &pair[1]));
    addresses.filter_map(|address| host(address, |name| program.span_of(command, name))).collect()
}

fn named<'a>(program: &Program<'_, 'a>) -> Vec<Host<'a>> {
    let calls = program.trace.calls.iter().filter(|call| call.is_planned && !call.is_tolerated());
    // kubectl only passes an address on, as into a Secret.
    let is_active = |command: &Command| !command.is_inert() && !is_kubectl(command.program());
    let active = calls.map(|call| &call.command).filter(|command| is_active(command));
    let mut hosts: Vec<_> = active.flat_map(|command| in_arguments(program, command)).collect();
    let commands = || program.commands();
    if commands().any(|command| is_kubectl(command.program())) && !commands().any(is_active) {
        return hosts;
    }
    let makes_certificate = |command: &Command| {
        command.arguments().first().is_some_and(|verb| CERTIFICATE_VERBS.contains(&verb.as_str()))
    };
    let only_makes_certificates = commands().any(makes_certificate)
        && commands().filter(|command| is_active(command)).all(makes_certificate);
    let is_own = |variable: &NamedText| {
        let mut stated = program.container.node.items_at(&["env"]);
        !only_makes_certificates
            && stated.any(|entry| entry.text_at(&["name"]) == Some(&variable.name))
    };
    let in_one = |variable: &'_ NamedText<'a>| {
        let host =
            host(in_variable(&variable.name, &variable.content, || is_own(variable))?, |_| {
                variable.span
            })?;
        Some((host, names_a_database(&variable.name)))
    };
    let named: Vec<_> = program.env.variables.iter().filter_map(in_one).collect();
    let is_shared =
        HashSet::<_>::from_iter(named.iter().map(|found| &found.0.name)).len() > MAX_OWN_HOSTS;
    hosts.extend(
        named
            .into_iter()
            .filter(|(_, is_database)| *is_database || !is_shared)
            .map(|found| found.0),
    );
    hosts
}

fn in_argument<'w>(command: &Command, before: &str, word: &'w str) -> Option<&'w str> {
    let after_flag = || {
        let glued = HOST_FLAGS.iter().find_map(|flag| word.strip_prefix(flag));
        (HOST_FLAGS.contains(&before).then_some(word))
            .or(glued.map(|rest| rest.trim_start_matches('=')))
            .or_else(|| after_host_key(word))
    };
    let program = known::table_name(command.program());
    let has_host_flag = known::always(&program, Behaviour::HasHostFlag);
    let is_operand =
        known::always(&program, Behaviour::HasHostOperand) && !OTHER_FLAGS.contains(&before);
    (in_store_url(word))
        .or_else(|| has_host_flag.then(after_flag)?)
        .or(is_operand.then(|| word.trim_start_matches("--host=")))
}

/// From `db:5432`, `db.shop.svc`, `db-0.db`, `db-0.db.shop.svc` or `https://user@db/shop`.
fn host<'a>(address: &str, span: impl FnOnce(&str) -> DocumentSpan<'a>) -> Option<Host<'a>> {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['?', ' ', ';']).next()?.rsplit('@').next()?;
    let (_, name) = tokens(authority.trim_start_matches("tcp(").trim_start_matches("tcp:"))
        .next()
        .filter(|found| found.0 == 0)?;
    let labels: Vec<_> = name.split('.').collect();
    let (name, namespace) = match labels[..] {
        [name] => (name, None),
        [pod, name]
            if pod.rsplit_once('-').is_some_and(|halves| halves.1.parse::<u8>().is_ok()) =>
        {
            (name, None)
        }
        [name, namespace] | [name, namespace, "svc", ..] | [_, name, namespace, "svc", ..] => {
            (name, Some(namespace.into()))
        }
        _ => return None,
    };
    Some(Host { name: name.into(), namespace, span: span(name) })
}
