//! Reads a kubeconfig file as Go's client does, where ours would differ.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use http::HeaderValue;
use kube::config::{AuthInfo, Cluster, Kubeconfig, KubeconfigError};
use secrecy::{ExposeSecret, SecretString};

/// The client would send an empty token in place of other credentials, and cannot send one with a
/// line break. A token file with none is left to it, so that it reads the file again in time.
pub fn tidy_token(user: &mut AuthInfo) -> Result<()> {
    let stated = user.token.take().map(|token| token.expose_secret().to_owned());
    let in_file =
        || std::fs::read_to_string(user.token_file.as_ref()?).ok().filter(|it| it.trim() != it);
    let token = stated.filter(|token| !token.is_empty()).or_else(in_file).unwrap_or_default();
    let token = token.trim();
    ensure!(HeaderValue::from_str(token).is_ok(), "the token holds a control character");
    user.token = (!token.is_empty()).then(|| token.into());
    Ok(())
}

pub fn read(path: &Path) -> Result<Kubeconfig> {
    let mut kubeconfig = Kubeconfig::read_from(path).map_err(|error| {
        let cause = match error {
            KubeconfigError::ReadConfig(cause, _) => cause.to_string(),
            // The parser's message would quote a value, which may be a credential.
            KubeconfigError::InvalidStructure(_) => "it is not laid out as one".into(),
            other => other.to_string(),
        };
        anyhow!("cannot read the kubeconfig {}: {cause}", path.display())
    })?;
    kubeconfig.current_context.take_if(|name| name.is_empty());
    kubeconfig.clusters.iter_mut().filter_map(|it| it.cluster.as_mut()).for_each(tidy_cluster);
    kubeconfig.auth_infos.iter_mut().filter_map(|it| it.auth_info.as_mut()).for_each(tidy_user);
    // A plugin's path starts from its kubeconfig, unless it is a bare name.
    let plugins =
        kubeconfig.auth_infos.iter_mut().filter_map(|it| it.auth_info.as_mut()?.exec.as_mut());
    for command in plugins.filter_map(|it| it.command.as_mut()).filter(|it| it.contains('/')) {
        *command = path.with_file_name(&command).to_string_lossy().into();
    }
    Ok(kubeconfig)
}

fn tidy_cluster(cluster: &mut Cluster) {
    cluster.tls_server_name.take_if(|name| name.is_empty());
    cluster.certificate_authority.take_if(|path| names_no_file(path));
    cluster.certificate_authority_data =
        cluster.certificate_authority_data.as_deref().and_then(unwrapped);
}

fn tidy_user(user: &mut AuthInfo) {
    user.username.take_if(|name| name.is_empty());
    user.impersonate.take_if(|name| name.is_empty());
    for path in [&mut user.client_certificate, &mut user.client_key, &mut user.token_file] {
        path.take_if(|path| names_no_file(path));
    }
    user.client_certificate_data = user.client_certificate_data.as_deref().and_then(unwrapped);
    let key = user.client_key_data.as_ref().and_then(|key| unwrapped(key.expose_secret()));
    user.client_key_data = key.map(SecretString::from);
}

/// The client has joined an empty path to the kubeconfig's folder.
fn names_no_file(path: &str) -> bool {
    path.is_empty() || path.ends_with('/')
}

/// Go skips the line breaks that `base64` writes, and takes an empty value for none.
fn unwrapped(base64: &str) -> Option<String> {
    Some(base64.replace(['\r', '\n'], "")).filter(|data| !data.is_empty())
}
