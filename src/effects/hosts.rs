//! The hosts that a workload connects to. A name alone says little, since it may as well go into a
//! certificate, so it counts only as a network client's argument or as a database's address.

use super::mention::tokens;
use super::program::Program;
use super::rerun::DATABASE_CLIENTS;
use crate::yaml::DocumentSpan;

const CLIENTS: &[&str] = &[
    "createdb", "curl", "dockerize", "getent", "mysqladmin", "nc", "ncat", "nslookup",
    "pg_isready", "redis-cli", "wait-for", "wait-for-it", "wait-for-it.sh", "wait4x", "wget",
];
const STORES: &[&str] = &["DATABASE", "DB_", "MONGO", "MYSQL", "PG", "POSTGRES", "REDIS"];
const ADDRESSES: &[&str] = &["DSN", "HOST", "HOSTNAME", "URI", "URL"];

pub struct Host<'a> {
    /// The first label of its name.
    pub name: String,
    pub span: DocumentSpan<'a>,
}

pub fn contacted<'a>(program: &Program<'_, 'a>) -> Vec<Host<'a>> {
    let mut hosts = Vec::new();
    let calls = program.trace.calls.iter().filter(|call| call.is_planned && !call.is_tolerated());
    for command in calls.map(|call| &call.command) {
        if CLIENTS.iter().chain(DATABASE_CLIENTS).any(|client| *client == command.program()) {
            let words = command
                .words
                .windows(2)
                .filter(|pair| !matches!(&*pair[0], "-d" | "-U" | "-u" | "-c"));
            let names = words.flat_map(|pair| host_in(&pair[1]));
            hosts.extend(
                names.map(|name| Host { name: name.into(), span: program.span_of(command, name) }),
            );
        }
    }
    let is_address = |name: &str| {
        STORES.iter().any(|it| name.contains(it)) && ADDRESSES.iter().any(|it| name.ends_with(it))
    };
    let addresses = program.env.variables.iter().filter(|variable| is_address(&variable.name));
    hosts.extend(
        addresses.filter_map(|it| Some(Host { name: host_in(&it.content)?.into(), span: it.span })),
    );
    hosts
}

/// The `db` of `db:5432`, `--host=db.shop.svc` or `postgres://user@db/shop`.
fn host_in(address: &str) -> Option<&str> {
    let rest = address.strip_prefix("--host=").unwrap_or(address);
    let rest = rest.split_once("://").map_or(rest, |(_, rest)| rest);
    let (_, host) = tokens(rest.rsplit('@').next()?).next()?;
    let is_in_cluster =
        host.split('.').count() <= 2 && !host.ends_with(".com") || host.contains(".svc");
    host.split('.').next().filter(|_| is_in_cluster)
}
