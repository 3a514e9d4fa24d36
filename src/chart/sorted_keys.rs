//! Renders a chart with each result of `keys` sorted. Helm gives them in a random order, and the
//! name of render's cleanup Job depends on the order of what a chart prints.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::actions::{STRING_PATTERN, with_actions_rewritten};
use super::{Chart, Overlay, RenderError, Renderer, Request};
use crate::text::source::Source;

pub struct SortedKeys<'r> {
    pub chart: &'r Chart,
    pub renderer: &'r dyn Renderer,
}

impl Renderer for SortedKeys<'_> {
    fn render(&self, overlay: &Overlay, requests: &[&Request]) -> Vec<Result<Source, RenderError>> {
        let sorted = overlay.rewriting(self.chart, |text| with_actions_rewritten(text, sorting));
        self.renderer.render(&sorted, requests)
    }

    fn user_values(&self) -> &str {
        self.renderer.user_values()
    }
}

/// An action's code, with `sortAlpha` piped in where a call of `keys` ends.
fn sorting(code: &str) -> Cow<'_, str> {
    // Strings and fields are matched too, so that what they hold is passed over.
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"{STRING_PATTERN}|[$.]\w+|\bkeys\b|[()|]")).expect("a fixed pattern")
    });
    if !code.contains("keys") {
        return code.into();
    }
    let (mut depth, mut depths_of_calls) = (0, Vec::new());
    let sorted = TOKEN.replace_all(code, |token: &Captures| {
        let token = &token[0];
        let ended_call = match token {
            ")" | "|" => depths_of_calls.pop_if(|call| *call == depth),
            _ => None,
        };
        match token {
            "keys" => depths_of_calls.push(depth),
            "(" => depth += 1,
            ")" => depth -= 1,
            _ => {}
        }
        if ended_call.is_some() { format!(" | sortAlpha{token}") } else { token.into() }
    });
    if depths_of_calls.is_empty() { sorted } else { sorted + " | sortAlpha" }
}

#[cfg(test)]
mod tests {
    use super::sorting;

    #[test]
    fn each_call_is_sorted_where_it_ends() {
        for (code, sorted) in [
            ("range $k := keys .a", "range $k := keys .a | sortAlpha"),
            ("keys (.a | default dict)| first", "keys (.a | default dict) | sortAlpha| first"),
            (r#"join "|" (.a | keys)"#, r#"join "|" (.a | keys | sortAlpha)"#),
            (r#"print "keys" .Values.keys $keys"#, r#"print "keys" .Values.keys $keys"#),
        ] {
            assert_eq!(sorting(code), sorted);
        }
    }
}
