//! Chooses among a user's credentials as kubectl does. The client would choose otherwise, and so
//! might act as somebody else.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::HeaderValue;
use kube::config::{AuthInfo, AuthProviderConfig};
use secrecy::ExposeSecret;

/// Ends the message about a login that kubectl may manage and we do not.
pub const TRY_KUBECTL: &str = "set KUBECTL_BIN=kubectl to go through kubectl";

pub fn choose_credentials(user: &mut AuthInfo) -> Result<()> {
    choose_token(user)?;
    let has_token = user.token.is_some() || user.token_file.is_some();
    let has_password = user.username.is_some();
    let has_certificate =
        user.client_certificate.is_some() || user.client_certificate_data.is_some();
    ensure!(!(has_token && has_password), "the kubeconfig's user has both a token and a password");
    ensure!(
        user.exec.is_none() || user.auth_provider.is_none(),
        "the kubeconfig's user has both a credential plugin and an auth-provider"
    );
    if has_token || has_password || has_certificate {
        user.exec = None;
    }
    if let Some(provider) = user.auth_provider.take().filter(|_| !has_token && !has_password) {
        set_token(user, current_id_token(&provider)?)?;
    }
    Ok(())
}

/// A token file wins over a stated token, unless it is empty or unreadable.
fn choose_token(user: &mut AuthInfo) -> Result<()> {
    let stated = user.token.take().map(|token| token.expose_secret().to_owned());
    let stated = stated.unwrap_or_default();
    let Some(path) = user.token_file.take() else { return set_token(user, &stated) };
    let in_file = std::fs::read_to_string(&path).unwrap_or_default();
    if in_file.trim().is_empty() {
        ensure!(!stated.is_empty(), "the token file {path} is empty or unreadable");
        return set_token(user, &stated);
    }
    set_token(user, &in_file)?;
    // The client reads a rotated file again, but it cannot trim a line break.
    if in_file.trim() == in_file {
        (user.token, user.token_file) = (None, Some(path));
    }
    Ok(())
}

/// The client would send an empty token in place of other credentials.
pub(super) fn set_token(user: &mut AuthInfo, token: &str) -> Result<()> {
    let token = token.trim();
    ensure!(HeaderValue::from_str(token).is_ok(), "the token holds a control character");
    user.token = (!token.is_empty()).then(|| token.into());
    Ok(())
}

/// A refresh may rotate the refresh token. We do not write to a kubeconfig, so that would end the
/// user's own login.
fn current_id_token(provider: &AuthProviderConfig) -> Result<&str> {
    let name = &provider.name;
    ensure!(name == "oidc", "the auth-provider `{name}` is not supported; {TRY_KUBECTL}");
    let is_current = |token: &&String| expiry_of(token).is_some_and(|end| end > SystemTime::now());
    let token = provider.config.get("id-token").filter(is_current).with_context(|| {
        format!("there is no current OIDC token, and only kubectl can refresh it; {TRY_KUBECTL}")
    })?;
    Ok(token)
}

fn expiry_of(id_token: &str) -> Option<SystemTime> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(id_token.split('.').nth(1)?).ok()?;
    let claims: serde_json::Value = serde_json::from_slice(&claims).ok()?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(claims["exp"].as_f64()?).ok()?)
}
