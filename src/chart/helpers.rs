//! Named templates, and which of them a piece of template can reach.

use std::collections::{HashMap, HashSet};

use super::actions::{Term, actions, split_keyword, step};

#[derive(Debug, Default)]
pub struct Helpers {
    /// Several charts may define one name.
    bodies: HashMap<String, Vec<Body>>,
}

#[derive(Debug)]
struct Body {
    text: String,
    calls: Calls,
}

#[derive(Debug, Default)]
struct Calls {
    names: Vec<String>,
    /// It includes a name that is only known when it runs.
    are_open: bool,
}

impl Calls {
    fn of(text: &str) -> Self {
        let mut calls = Self::default();
        for (_, code) in
            actions(text).filter(|(_, code)| code.contains("include") || code.contains("template"))
        {
            for term in Term::parse(code).all() {
                let Term::Call(terms) = term else { continue };
                for pair in terms
                    .windows(2)
                    .filter(|pair| matches!(pair[0], Term::Word("include" | "template")))
                {
                    match &pair[1] {
                        Term::Text(name) => calls.names.push((*name).into()),
                        // That is another of the chart's files, as for a checksum.
                        _ if code.contains("Template.BasePath") => {}
                        _ => calls.are_open = true,
                    }
                }
            }
        }
        calls
    }
}

impl Helpers {
    pub fn add_file(&mut self, text: &str) {
        let (mut open, mut definition) = (Vec::new(), None);
        for (offset, code) in actions(text) {
            if let (("define", name), true) = (split_keyword(code), open.is_empty()) {
                definition = Some((name.trim_matches('"'), offset));
            }
            step(&mut open, code);
            if let Some((name, start)) = definition.take_if(|_| open.is_empty()) {
                let text = &text[start..offset];
                self.bodies
                    .entry(name.into())
                    .or_default()
                    .push(Body { text: text.into(), calls: Calls::of(text) });
            }
        }
    }

    pub fn body(&self, name: &str) -> Option<&str> {
        Some(&self.bodies.get(name)?.last()?.text)
    }

    /// The helpers that `text` names, directly or through others, and whether it may run any other.
    pub fn reached_from<'t>(&self, texts: impl IntoIterator<Item = &'t str>) -> (Vec<&str>, bool) {
        let calls: Vec<_> = texts.into_iter().map(Calls::of).collect();
        let mut pending: Vec<_> = calls.iter().flat_map(|calls| &calls.names).collect();
        let (mut reached, mut is_open) = (Vec::new(), calls.iter().any(|calls| calls.are_open));
        let mut seen = HashSet::new();
        while let Some(name) = pending.pop() {
            for body in self.bodies.get(name).filter(|_| seen.insert(name)).into_iter().flatten() {
                reached.push(body.text.as_str());
                pending.extend(&body.calls.names);
                is_open |= body.calls.are_open;
            }
        }
        (reached, is_open)
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.bodies.values().flatten().map(|body| body.text.as_str())
    }
}
