//! Helm obeys variables that kubectl and sweep ignore. With one of them set, a deploy and the sweep
//! after it could reach two clusters.

use http::Uri;

/// Where sweep is about to go, and as whom.
pub struct Whereabouts {
    /// None in a Pod.
    pub context: Option<String>,
    /// That of the context, or of the Pod.
    pub namespace: String,
    pub server: String,
    pub tls_server_name: Option<String>,
    pub token: Option<String>,
    pub as_user: Option<String>,
    pub as_groups: Vec<String>,
}

impl Whereabouts {
    pub fn context_name(&self) -> &str {
        self.context.as_deref().unwrap_or("in-cluster")
    }

    /// One sentence for each variable that leads Helm to another cluster, or there as another user.
    pub fn disagreements_on_cluster(&self) -> Vec<String> {
        let context = self.context_name();
        let mut found = Vec::new();
        if let Some(helms) = other_than("HELM_KUBECONTEXT", self.context.as_deref()) {
            found
                .push(format!("HELM_KUBECONTEXT is `{helms}`, but sweep's context is `{context}`"));
        }
        let ours = address(&self.server);
        let helms = other_than("HELM_KUBEAPISERVER", None).map(|url| address(&url));
        if let Some(helms) = helms.filter(|helms| *helms != ours) {
            found.push(format!(
                "HELM_KUBEAPISERVER is {helms}, but sweep's context `{context}` is at {ours}"
            ));
        }
        let groups = self.as_groups.join(",");
        for (name, ours) in [
            ("HELM_KUBETLS_SERVER_NAME", self.tls_server_name.as_deref()),
            ("HELM_KUBETOKEN", self.token.as_deref()),
            ("HELM_KUBEASUSER", self.as_user.as_deref()),
            ("HELM_KUBEASGROUPS", Some(&groups)),
        ] {
            if other_than(name, ours).is_some() {
                found.push(format!("{name} differs from what sweep's context `{context}` has"));
            }
        }
        found
    }

    pub fn disagreement_on_namespace(&self) -> Option<String> {
        let ours = &self.namespace;
        let helms = other_than("HELM_NAMESPACE", Some(ours))?;
        Some(format!("HELM_NAMESPACE is `{helms}`, but sweep's namespace is `{ours}`"))
    }
}

/// The variable's value, unless it is empty or the same as ours.
fn other_than(variable: &str, ours: Option<&str>) -> Option<String> {
    let value = crate::host::variable(variable)?.to_string_lossy().into_owned();
    Some(value).filter(|value| Some(value.as_str()) != ours)
}

/// One spelling for each server, and without the password that a URL may hold.
fn address(url: &str) -> String {
    let with_scheme = if url.contains("://") { url.into() } else { format!("https://{url}") };
    let Ok(url) = with_scheme.parse::<Uri>() else { return "no valid URL".into() };
    let scheme = url.scheme_str().unwrap_or_default();
    let host = url.host().unwrap_or_default().to_lowercase();
    let port = url.port_u16().unwrap_or(if scheme == "http" { 80 } else { 443 });
    format!("{scheme}://{host}:{port}{}", url.path().trim_end_matches('/'))
}
