//! The way to a cluster through `KUBECTL_BIN`. That may be a wrapper which chooses the cluster or
//! the user by flags, so its own `proxy` carries our requests.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use http::Uri;
use hyper_util::rt::{TokioExecutor, TokioIo};
use kube::client::middleware::BaseUriLayer;
use serde_json::Value;
use tempfile::TempDir;
use tokio::net::UnixStream;
use tower::Layer;

use super::Connection;
use super::whereabouts::Whereabouts;
use crate::host::helm::flag;
use crate::host::{self, Limits, process};

const POLL: Duration = Duration::from_millis(5);
/// Without it, the proxy drops the path of a server's URL, as Rancher's have. It is new in 1.23.
const SERVER_PATH_FLAG: &str = "--append-server-path";

pub struct Kubectl {
    program: OsString,
    flags: Vec<OsString>,
}

pub struct Proxy {
    process: Child,
    /// Only we may enter it, since whoever reaches the socket has the user's rights.
    folder: TempDir,
}

impl Kubectl {
    pub fn chosen(connection: &Connection) -> Option<Self> {
        let program = host::variable("KUBECTL_BIN")?;
        let kubeconfig = connection.kubeconfig.iter().map(|path| flag("kubeconfig", path));
        let context = connection.context.iter().map(|name| flag("context", name));
        Some(Self { program, flags: kubeconfig.chain(context).collect() })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(arguments).args(&self.flags);
        command
    }

    /// Without the token, which kubectl hides.
    pub fn whereabouts(&self, limits: Limits) -> Result<Whereabouts> {
        let mut command = self.command(&["config", "view", "--minify", "--output=json"]);
        let config = process::run(&mut command, &[], limits)?.checked();
        let config: Value =
            serde_json::from_slice(&config.context("kubectl has no context to use")?)
                .context("`kubectl config view` did not print the JSON that it should")?;
        let current = &config["contexts"][0];
        let name = current["name"].as_str().context("kubectl has no context to use")?;
        let (cluster, user) = (&config["clusters"][0]["cluster"], &config["users"][0]["user"]);
        let text = |value: &Value| value.as_str().map(String::from);
        Ok(Whereabouts {
            context: Some(name.into()),
            namespace: text(&current["context"]["namespace"]).unwrap_or("default".into()),
            server: text(&cluster["server"]).unwrap_or_default(),
            tls_server_name: text(&cluster["tls-server-name"]),
            token: None,
            as_user: text(&user["as"]),
            as_groups: user["as-groups"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(text)
                .collect(),
        })
    }

    pub async fn proxy(&self, limits: Limits) -> Result<Proxy> {
        match self.start_proxy(&["proxy", SERVER_PATH_FLAG], limits).await {
            Err(error) if error.to_string().contains(SERVER_PATH_FLAG) => {
                self.start_proxy(&["proxy"], limits).await
            }
            result => result,
        }
    }

    async fn start_proxy(&self, arguments: &[&str], limits: Limits) -> Result<Proxy> {
        let folder = (tempfile::Builder::new().prefix("jobsweep-"))
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir()
            .context("cannot make a temporary folder")?;
        let log = folder.path().join("log");
        let mut command = self.command(arguments);
        command.arg(flag("unix-socket", socket_in(&folder)));
        // In a group of its own, since a wrapper's child has to end with it.
        command
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(&log)?);
        let process =
            command.spawn().with_context(|| format!("cannot run `{}`", self.program.display()))?;
        let (mut proxy, started) = (Proxy { process, folder }, Instant::now());
        while UnixStream::connect(socket_in(&proxy.folder)).await.is_err() {
            if proxy.process.try_wait()?.is_some() {
                bail!(
                    "`kubectl proxy` ended: {}",
                    fs::read_to_string(log).unwrap_or_default().trim()
                );
            } else if started.elapsed() > limits.time {
                bail!("`kubectl proxy` did not listen in time; --command-timeout allows more");
            }
            tokio::time::sleep(POLL).await;
        }
        Ok(proxy)
    }
}

fn socket_in(folder: &TempDir) -> PathBuf {
    folder.path().join("api")
}

impl Proxy {
    pub fn client(&self) -> kube::Client {
        let socket = socket_in(&self.folder);
        let connector = tower::service_fn(move |_: Uri| {
            let socket = socket.clone();
            Box::pin(async { UnixStream::connect(socket).await.map(TokioIo::new) })
        });
        let client =
            hyper_util::client::legacy::Builder::new(TokioExecutor::new()).build(connector);
        kube::Client::new(
            BaseUriLayer::new(Uri::from_static("http://localhost")).layer(client),
            "default",
        )
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        process::end(self.process.id());
        _ = self.process.wait();
    }
}
