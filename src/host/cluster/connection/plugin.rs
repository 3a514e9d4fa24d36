//! Runs a kubeconfig's credential plugin. The client would run it three times for one login.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;

use super::login::set_token;

#[derive(Deserialize)]
struct ExecCredential {
    status: Credentials,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Credentials {
    token: String,
    client_certificate_data: String,
    client_key_data: String,
    expiration_timestamp: Option<Time>,
}

/// Replaces the user's plugin with the credentials that it prints, and returns when those expire.
pub fn run_plugin(user: &mut AuthInfo) -> Result<Option<SystemTime>> {
    let Some(plugin) = user.exec.take() else { return Ok(None) };
    let program = plugin.command.as_ref().context("the credential plugin has no command")?;
    let output = command(program, &plugin).output();
    let output = output.with_context(|| format!("cannot run the credential plugin `{program}`"))?;
    let message = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "the credential plugin failed with {} {}",
        output.status,
        message.trim()
    );
    // The parser's message would quote the output.
    let printed = serde_yaml::from_slice(&output.stdout).ok();
    let ExecCredential { status } =
        printed.context("the credential plugin printed no ExecCredential")?;
    let has_certificate = !status.client_certificate_data.is_empty();
    ensure!(
        has_certificate || !status.token.is_empty(),
        "the credential plugin printed neither a token nor a certificate"
    );
    set_token(user, &status.token)?;
    if has_certificate {
        user.client_certificate_data = Some(BASE64_STANDARD.encode(status.client_certificate_data));
        user.client_key_data = Some(BASE64_STANDARD.encode(status.client_key_data).into());
    }
    Ok(status.expiration_timestamp.map(|time| time.0.into()))
}

fn command(program: &str, plugin: &ExecConfig) -> Command {
    let is_interactive =
        io::stdin().is_terminal() && plugin.interactive_mode != Some(ExecInteractiveMode::Never);
    let mut spec = json!({"interactive": is_interactive});
    if let Some(cluster) = &plugin.cluster {
        spec["cluster"] = json!(cluster);
    }
    let request = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec});
    let variables = plugin.env.iter().flatten();

    let mut command = Command::new(program);
    command
        .args(plugin.args.iter().flatten())
        .envs(variables.filter_map(|entry| entry.get("name").zip(entry.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string());
    if is_interactive {
        command.stdin(Stdio::inherit()).stderr(Stdio::inherit());
    }
    command
}
