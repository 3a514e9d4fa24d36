//! Works out which values make a template's conditions hold. These are guesses, for a render to prove.

use serde_json::{Value, json};

use super::actions::{Block, Term, actions, split_keyword};
use super::values::{Assignment, TemplateScope, ValuePath};
use super::{Chart, SourceFile};

/// Of helpers and variables inside each other.
const MAX_DEPTH: usize = 12;

pub struct Switches<'c> {
    chart: &'c Chart,
    pub assignments: Vec<Assignment>,
    /// The defaults that the conditions rely on.
    pub unchanged: Vec<Assignment>,
    /// Whether to fill an empty list or map with an example, which the chart may well refuse.
    pub fills_collections: bool,
    depth: usize,
}

impl<'c> Switches<'c> {
    pub fn new(chart: &'c Chart) -> Self {
        Self {
            chart,
            assignments: Vec::new(),
            unchanged: Vec::new(),
            fills_collections: false,
            depth: 0,
        }
    }

    /// Switches the file's dependency on, and enters each of the blocks.
    pub fn lead_into(&mut self, file: &SourceFile, blocks: &[(Block, TemplateScope<'c>)]) {
        for path in &file.switches {
            self.switch(path.clone(), true);
        }
        for (block, scope) in blocks {
            self.enter(block, scope);
        }
    }

    pub fn enter(&mut self, block: &Block, scope: &TemplateScope<'c>) {
        if matches!(block.keyword, "if" | "with") {
            self.make(&Term::parse(block.expression), !block.is_else, scope);
        }
    }

    pub fn assign(&mut self, path: ValuePath, value: Value) {
        // A key that has others below it needs no value of its own.
        self.assignments.retain(|known| !path.starts_with(&known.path));
        if !self.assignments.iter().any(|known| known.path.starts_with(&path)) {
            self.assignments.push(Assignment { path, value });
        }
    }

    /// Returns whether the term depends on the values at all.
    fn make(&mut self, term: &Term, wanted: bool, scope: &TemplateScope<'c>) -> bool {
        self.depth += 1;
        let depends = self.depth < MAX_DEPTH && self.make_within_depth(term, wanted, scope);
        self.depth -= 1;
        depends
    }

    fn make_within_depth(&mut self, term: &Term, wanted: bool, scope: &TemplateScope<'c>) -> bool {
        if let Some(path) = scope.path(term) {
            self.switch(path, wanted);
            return true;
        }
        let (function, operands) = match term {
            Term::Word(name) => {
                return scope
                    .variable(name)
                    .is_some_and(|(definition, scope)| self.make(&definition, wanted, &scope));
            }
            Term::Call(terms) => match &terms[..] {
                [Term::Word(function), operands @ ..] => (*function, operands),
                _ => return false,
            },
            Term::Text(_) => return false,
        };
        match (function, operands) {
            ("and" | "or", _) if wanted == (function == "and") => {
                operands.iter().filter(|operand| self.make(operand, wanted, scope)).count() > 0
            }
            ("and" | "or", _) => operands.iter().any(|operand| self.make(operand, wanted, scope)),
            ("not" | "empty", [inner]) | ("kindIs", [Term::Text("invalid"), inner]) => {
                self.make(inner, !wanted, scope)
            }
            ("eq" | "ne", [left, right, ..]) => {
                let equal = wanted == (function == "eq");
                self.compare(left, right, equal, scope) || self.compare(right, left, equal, scope)
            }
            ("gt" | "ge", [term, Term::Word(bound)]) if wanted => {
                let Some((path, bound)) = scope.path(term).zip(bound.parse::<u32>().ok()) else {
                    return false;
                };
                let least = u64::from(bound) + u64::from(function == "gt");
                if self
                    .chart
                    .default_value(&path)
                    .and_then(Value::as_u64)
                    .is_none_or(|default| default < least)
                {
                    self.assign(path, least.into());
                }
                true
            }
            ("hasKey", [map, Term::Text(key)]) => scope
                .path(map)
                .map(|path| self.switch([path, vec![(*key).into()]].concat(), wanted))
                .is_some(),
            ("include" | "template", [Term::Text(name), ..]) => {
                let Some(body) = self.chart.helpers().body(name) else { return false };
                let first_test = actions(body).find(|(_, code)| split_keyword(code).0 == "if");
                let (offset, code) = first_test.or(actions(body).nth(1)).unwrap_or_default();
                self.make(
                    &Term::parse(code.trim_start_matches("if")),
                    wanted,
                    &TemplateScope::at(scope.file, body, offset).1,
                )
            }
            ("trim" | "toString" | "default", [.., last]) => self.make(last, wanted, scope),
            _ => false,
        }
    }

    fn compare(
        &mut self,
        term: &Term,
        literal: &Term,
        equal: bool,
        scope: &TemplateScope<'c>,
    ) -> bool {
        let value = match literal {
            Term::Text(truth @ ("true" | "false")) | Term::Word(truth @ ("true" | "false")) => {
                return self.make(term, equal == (*truth == "true"), scope);
            }
            Term::Text("") | Term::Word("nil") => return self.make(term, !equal, scope),
            Term::Text(text) => Value::from(*text),
            _ => return false,
        };
        let Some(path) = scope.path(term) else { return false };
        match (equal, self.chart.default_value(&path) == Some(&value)) {
            (true, true) => self.unchanged.push(Assignment { path, value }),
            (true, false) => self.assign(path, value),
            (false, _) => {}
        }
        true
    }

    fn switch(&mut self, path: ValuePath, wanted: bool) {
        let value = match self.chart.default_value(&path).unwrap_or(&Value::Null) {
            default if is_true(default) == wanted => {
                return self.unchanged.push(Assignment { path, value: default.clone() });
            }
            Value::String(_) => Value::from(if wanted { "example" } else { "" }),
            Value::Number(_) => u8::from(wanted).into(),
            Value::Array(_) if wanted && self.fills_collections => json!(["example"]),
            Value::Object(_) if wanted && self.fills_collections => json!({"example": "example"}),
            // Nobody but the chart's author knows what belongs in a list or a map.
            Value::Array(_) | Value::Object(_) => return,
            _ => wanted.into(),
        };
        self.assign(path, value);
    }
}

/// As a template's `if` sees it.
fn is_true(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(value) => *value,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
    }
}
