//! Renders a chart with keys that are quick to make. Helm spends up to seconds on each RSA key that
//! a template generates, and lint throws them all away.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Chart, Overlay, RenderError, Renderer, Request};
use crate::text::source::Source;

/// Each pattern of a call that makes an RSA key, and the same call with an elliptic-curve key.
const REWRITES: [(&str, &str); 2] = [
    (r#"\bgenPrivateKey\s+"rsa""#, "genPrivateKey `ecdsa`"),
    // The key is the last argument, so it can be piped in wherever the call starts a pipeline.
    (
        r"((?:\{\{-?|\(|=)\s*)(genCA|genSelfSignedCert|genSignedCert)\b",
        "${1}genPrivateKey `ecdsa` | ${2}WithKey",
    ),
];

pub struct QuickKeys<'r> {
    pub chart: &'r Chart,
    pub renderer: &'r dyn Renderer,
}

impl Renderer for QuickKeys<'_> {
    fn render(&self, overlay: &Overlay, requests: &[&Request]) -> Vec<Result<Source, RenderError>> {
        let mut quick = overlay.clone();
        for (name, text) in self.chart.files.iter().filter(|(name, _)| name.contains("templates/"))
        {
            let rewritten = with_quick_keys(overlay.files.get(name).unwrap_or(text));
            quick.files.extend(rewritten.map(|text| (name.clone(), text)));
        }
        let mut results = self.renderer.render(&quick, requests);
        if quick.files == overlay.files {
            return results;
        }
        // The other keys must never be why a chart fails, so the chart as written has the last word.
        let some_work = results.iter().any(Result::is_ok);
        let is_suspect = |result: &Result<_, _>| match result {
            Ok(_) => false,
            Err(RenderError::VersionRefused(_) | RenderError::ValuesRefused(_)) => !some_work,
            Err(RenderError::Broken(_) | RenderError::Machine(_)) => true,
        };
        let suspects = results.iter_mut().zip(requests).filter(|(result, _)| is_suspect(result));
        let (places, again): (Vec<_>, Vec<&Request>) =
            suspects.map(|(it, request)| (it, *request)).unzip();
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
fn with_quick_keys(template: &[u8]) -> Option<Vec<u8>> {
    static PATTERNS: LazyLock<[Regex; 2]> =
        LazyLock::new(|| REWRITES.map(|(call, _)| Regex::new(call).expect("a fixed pattern")));
    let mut text = Cow::from(template);
    for (pattern, (_, replacement)) in PATTERNS.iter().zip(REWRITES) {
        if pattern.is_match(&text) {
            text = pattern.replace_all(&text, replacement.as_bytes()).into_owned().into();
        }
    }
    (*text != *template).then(|| text.into_owned())
}
