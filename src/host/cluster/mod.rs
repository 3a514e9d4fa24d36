//! A live cluster, through its API. Everything that this folder offers blocks.

mod access;
mod api;
mod connection;
mod deletion;
mod discovery;
#[cfg(unix)]
mod kubectl;
mod listing;
mod objects;
mod records;
mod runtime;
mod sql;
mod stop;

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};

pub use access::may_manage_cleanup_rbac;
pub use connection::Connection;
pub use deletion::Answer;

use super::{Limits, signals, terminal};
use crate::sweep::{RecordFilter, Records, Snapshot, Stamp};
use api::{Api, Failure};
use discovery::Kinds;
#[cfg(unix)]
use kubectl::{Kubectl, Proxy};
use runtime::Runtime;
use sql::SqlRecords;
use stop::unless_stopped;

/// kubectl's proxy is private only on a Unix socket.
#[cfg(windows)]
enum Proxy {}

pub struct Cluster {
    /// None in a Pod.
    pub context: Option<String>,
    api: Api,
    kinds: Kinds,
    sql: Option<SqlRecords>,
    runtime: Runtime,
    _proxy: Option<Proxy>,
}

impl Cluster {
    /// From here on, a signal makes each call fail instead of ending the process.
    pub fn open(connection: &Connection, limits: Limits) -> Result<Self> {
        signals::defer_exit();
        let runtime = Runtime::new()?;
        let reach = async {
            let (api, context, proxy) = connect(connection, limits).await?;
            let kinds = api.discover().await.map_err(with_advice)?;
            anyhow::Ok((api, context, proxy, kinds))
        };
        let reached = runtime.block_on(async { unless_stopped(Duration::ZERO, reach).await? });
        let (api, context, _proxy, kinds) = reached.context("cannot reach the cluster")?;
        let sql = SqlRecords::chosen(connection, context.as_deref(), limits);
        Ok(Self { context, api, kinds, sql, runtime, _proxy })
    }

    /// That of the context, or of the Pod.
    pub fn own_namespace(&self) -> &str {
        self.api.client.default_namespace()
    }

    /// Reads the whole cluster or, of what we may not read everywhere, the part in `fallback`.
    /// Records that have not changed since `earlier` are not fetched again.
    pub fn snapshot(&self, fallback: Option<&str>, earlier: Option<&Snapshot>) -> Result<Snapshot> {
        // Objects first: an install that starts in between then shows in the records, as in progress.
        let (listings, blind_spots) = self.run(self.api.objects(&self.kinds, fallback))?;
        let is_unchanged = |records: &&Records| {
            let all = RecordFilter { release: None, namespace: records.seen_in.clone() };
            self.stamps(&all).is_ok_and(|now| now == records.stamps(&all))
        };
        let records = match earlier.map(|it| &it.records).filter(is_unchanged) {
            Some(records) => records.clone(),
            None => self.records(fallback)?,
        };
        Ok(Snapshot { listings, blind_spots, records, time: SystemTime::now() })
    }

    fn records(&self, fallback: Option<&str>) -> Result<Records> {
        let mut records = self.run(self.api.records(fallback))?;
        match self.sql.as_ref().map(SqlRecords::revisions) {
            Some(Ok(revisions)) => records.add(revisions),
            Some(Err(error)) => {
                (records.failure, records.seen_in) = (Some(format!("{error:#}")), None)
            }
            None => {}
        }
        Ok(records)
    }

    pub fn stamps(&self, filter: &RecordFilter) -> Result<BTreeSet<Stamp>> {
        let mut stamps = self.run(self.api.stamps(filter))??;
        if let Some(sql) = &self.sql {
            stamps.extend(sql.stamps(filter)?);
        }
        Ok(stamps)
    }

    /// Asks on the terminal. A signal ends the question, as it ends a call.
    pub fn confirm(&self, question: String) -> Result<bool> {
        Ok(self.run(async {
            tokio::task::spawn_blocking(move || terminal::confirm(&question)).await
        })??)
    }

    pub fn pause(&self, time: Duration) -> Result<()> {
        self.run(async { tokio::time::sleep(time).await })
    }

    /// Fails after a signal.
    fn run<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.runtime.block_on(async { Ok(unless_stopped(Duration::ZERO, work).await?) })
    }
}

async fn connect(
    connection: &Connection,
    limits: Limits,
) -> Result<(Api, Option<String>, Option<Proxy>)> {
    // It may stand for another cluster than the kubeconfig's, so it cannot just be ignored.
    #[cfg(windows)]
    if std::env::var_os("KUBECTL_BIN").is_some_and(|program| !program.is_empty()) {
        anyhow::bail!("KUBECTL_BIN does not work on Windows; unset it, and pass --kube-context");
    }
    #[cfg(unix)]
    if let Some(kubectl) = Kubectl::chosen(connection) {
        let (context, namespace) = kubectl.context(limits)?;
        let proxy = kubectl.proxy(limits).await?;
        return Ok((Api { client: proxy.client(&namespace), limits }, Some(context), Some(proxy)));
    }
    let destination = connection.destination()?;
    Ok((Api::connect(destination.config, limits).await?, destination.context, None))
}

fn with_advice(failure: Failure) -> anyhow::Error {
    match cfg!(unix) && failure.to_string().contains("certificate") {
        true => anyhow!("{failure}; if kubectl accepts it, set KUBECTL_BIN=kubectl"),
        false => failure.into(),
    }
}
