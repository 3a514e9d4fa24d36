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
                    match (&pair[1], file_below_base_path(&pair[1])) {
                        (&Term::Text(name), _) | (_, Some(name)) => {
                            calls.names.extend([name.into(), file_name(name).into()]);
                        }
                        _ => calls.are_open = true,
                    }
                }
            }
        }
        calls
    }
}

/// The `/job.yaml` of `print $.Template.BasePath "/job.yaml"`.
fn file_below_base_path<'a>(term: &Term<'a>) -> Option<&'a str> {
    let Term::Call(terms) = term else { return None };
    match terms[..] {
        [Term::Word("print"), Term::Word(base), Term::Text(path)]
        | [Term::Word("printf"), Term::Text(path), Term::Word(base)] => {
            (base.ends_with("Template.BasePath") && !file_name(path).contains('%')).then_some(path)
        }
        _ => None,
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Helpers {
    pub fn add_file(&mut self, path: &str, text: &str) {
        let (mut open, mut definition, mut has_own_code) = (Vec::new(), None, false);
        for (offset, code) in actions(text) {
            let (keyword, rest) = split_keyword(code);
            has_own_code |= open.is_empty() && keyword != "define";
            if matches!(keyword, "define" | "block") && definition.is_none() {
                definition = rest.split(['"', '`']).nth(1).map(|name| (name, offset, open.len()));
            }
            step(&mut open, code);
            if let Some((name, start, _)) = definition.take_if(|(_, _, depth)| open.len() <= *depth)
            {
                self.add(name, &text[start..offset]);
            }
        }
        // A partial renders nothing by itself, but can be included by its path.
        if has_own_code && file_name(path).starts_with('_') {
            self.add(file_name(path), text);
        }
    }

    fn add(&mut self, name: &str, text: &str) {
        let body = Body { text: text.into(), calls: Calls::of(text) };
        self.bodies.entry(name.into()).or_default().push(body);
    }

    pub fn body(&self, name: &str) -> Option<&str> {
        Some(&self.bodies.get(name)?.last()?.text)
    }

    /// The helpers that the texts name, directly or through others.
    pub fn named_by(&self, texts: &[&str]) -> Vec<&str> {
        self.follow_calls(texts).0
    }

    /// The same, or all helpers if some call takes a name that is only known when it runs.
    pub fn within_reach_of(&self, texts: &[&str]) -> Vec<&str> {
        let (named, may_call_any) = self.follow_calls(texts);
        if may_call_any { self.all().collect() } else { named }
    }

    fn follow_calls(&self, texts: &[&str]) -> (Vec<&str>, bool) {
        let calls: Vec<_> = texts.iter().copied().map(Calls::of).collect();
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
