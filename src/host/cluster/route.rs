//! The way to a cluster, which is settled before any request is sent.

use anyhow::Result;
use secrecy::ExposeSecret;

use super::Connection;
use super::api::Api;
#[cfg(unix)]
use super::kubectl::Kubectl;
#[cfg(unix)]
pub use super::kubectl::Proxy;
use super::whereabouts::Whereabouts;
use crate::host::Limits;

/// kubectl's proxy is private only on a Unix socket.
#[cfg(windows)]
pub enum Proxy {}

pub struct Route {
    pub whereabouts: Whereabouts,
    pub(super) connection: Connection,
    carrier: Carrier,
}

enum Carrier {
    OwnClient(Box<kube::Config>),
    #[cfg(unix)]
    Kubectl(Kubectl),
}

impl Route {
    #[cfg_attr(windows, expect(unused_variables))]
    pub fn of(connection: Connection, limits: Limits) -> Result<Self> {
        // It may stand for another cluster than the kubeconfig's, so it cannot just be ignored.
        #[cfg(windows)]
        if crate::host::variable("KUBECTL_BIN").is_some() {
            anyhow::bail!(
                "KUBECTL_BIN does not work on Windows; unset it, and pass --kube-context"
            );
        }
        #[cfg(unix)]
        if let Some(kubectl) = Kubectl::chosen(&connection) {
            let whereabouts = kubectl.whereabouts(limits)?;
            return Ok(Self { whereabouts, connection, carrier: Carrier::Kubectl(kubectl) });
        }
        let destination = connection.destination()?;
        let (config, user) = (&destination.config, &destination.config.auth_info);
        let whereabouts = Whereabouts {
            context: destination.context,
            namespace: config.default_namespace.clone(),
            server: config.cluster_url.to_string(),
            tls_server_name: config.tls_server_name.clone(),
            token: user.token.as_ref().map(|token| token.expose_secret().into()),
            as_user: user.impersonate.clone(),
            as_groups: user.impersonate_groups.clone().unwrap_or_default(),
        };
        Ok(Self { whereabouts, connection, carrier: Carrier::OwnClient(destination.config.into()) })
    }

    /// The proxy has to live for as long as the API is used.
    pub(super) async fn connect(&self, limits: Limits) -> Result<(Api, Option<Proxy>)> {
        match &self.carrier {
            Carrier::OwnClient(config) => Ok((Api::connect(*config.clone(), limits).await?, None)),
            #[cfg(unix)]
            Carrier::Kubectl(kubectl) => {
                let proxy = kubectl.proxy(limits).await?;
                Ok((Api::new(proxy.client().into(), limits), Some(proxy)))
            }
        }
    }
}
