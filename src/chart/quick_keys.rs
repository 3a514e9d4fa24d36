//! Renders a chart with keys that are quick to make. Helm spends up to seconds on each RSA key that
//! a template generates, and lint and fix throw them all away.

use std::sync::LazyLock;

use regex::Regex;

use super::actions::with_actions_rewritten;
use super::{Chart, Overlay, RenderError, Renderer, Request};
use crate::fate::Operation;
use crate::text::source::Source;

/// Each pattern of a call that makes an RSA key, and the same call with an elliptic-curve key.
const REWRITES: [(&str, &str); 2] = [
    (r#"\bgenPrivateKey\s+"rsa""#, "genPrivateKey `ecdsa`"),
    // The key is the last argument, so it can be piped in wherever the call starts a pipeline.
    (
        r"((?:^|\(|\s:?=)\s*)(genCA|genSelfSignedCert|genSignedCert)\b",
        "${1}genPrivateKey `ecdsa` | ${2}WithKey",
    ),
];

pub struct QuickKeys<'r> {
    pub chart: &'r Chart,
    pub renderer: &'r dyn Renderer,
}

impl Renderer for QuickKeys<'_> {
    fn render(&self, overlay: &Overlay, requests: &[&Request]) -> Vec<Result<Source, RenderError>> {
        let quick = overlay.rewriting(self.chart, with_quick_keys);
        let mut results = self.renderer.render(&quick, requests);
        if quick.files == overlay.files {
            return results;
        }
        // The other keys must never be why a chart fails, so the real chart has the last word.
        // No key is to blame if it only refuses an upgrade for which it cannot look anything up.
        let some_work = results.iter().any(Result::is_ok);
        let is_suspect = |result: &Result<_, _>, request: &Request| match result {
            Ok(_) | Err(RenderError::VersionRefused(_)) => false,
            // Made-up values are often refused, and nothing fails for that.
            Err(RenderError::ValuesRefused(_)) if request.variant.forced.is_some() => false,
            Err(RenderError::ValuesRefused(_)) => {
                !(some_work && request.operation == Operation::Upgrade && self.chart.uses_lookup())
            }
            Err(RenderError::Broken(_) | RenderError::Machine(_)) => true,
        };
        let all = results.iter_mut().zip(requests.iter().copied());
        let (places, again): (Vec<_>, Vec<_>) =
            all.filter(|(result, request)| is_suspect(result, request)).unzip();
        if !again.is_empty() {
            for (place, result) in places.into_iter().zip(self.renderer.render(overlay, &again)) {
                *place = result;
            }
        }
        results
    }

    fn user_values(&self) -> &str {
        self.renderer.user_values()
    }
}

/// None if the template makes no RSA key.
fn with_quick_keys(template: &str) -> Option<String> {
    static PATTERNS: LazyLock<[Regex; 2]> =
        LazyLock::new(|| REWRITES.map(|(call, _)| Regex::new(call).expect("a fixed pattern")));
    with_actions_rewritten(template, |code| {
        if !code.contains("gen") {
            return code.into();
        }
        let mut code = code.to_owned();
        for (pattern, (_, replacement)) in PATTERNS.iter().zip(REWRITES) {
            code = pattern.replace_all(&code, replacement).into_owned();
        }
        code.into()
    })
}

#[cfg(test)]
mod tests {
    use super::with_quick_keys;

    #[test]
    fn only_calls_change() {
        let template =
            "a: (genCA) {{ print \"step=genCA\" }} {{ .Values.genCA }} {{ 1 | genCA \"a\" }}";
        assert_eq!(with_quick_keys(template), None);
    }
}
