//! A Job's `ttlSecondsAfterFinished`, and the annotation that asks for one.

use super::Object;
use crate::text::duration::{self, MAX_SECONDS};
use crate::yaml::{DocumentSpan, Node, Scalar};

pub const TTL_KEY: &str = "ttlSecondsAfterFinished";
const TTL_ANNOTATION: &str = "jobsweep/ttl";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ttl {
    Absent,
    Seconds(u32),
    /// The author meant to set one; [`Object::ttl_problems`] says what went wrong.
    Invalid,
}

pub enum TtlProblem<'a> {
    /// The API server refuses the value, for this reason.
    Value(Node<'a>, &'static str),
    /// A key and its value, in a place or a spelling that Kubernetes does not read.
    Key(Node<'a>, Node<'a>),
    Annotation(Node<'a>, String),
}

impl Ttl {
    pub fn seconds(self) -> Option<u32> {
        if let Self::Seconds(seconds) = self { Some(seconds) } else { None }
    }

    pub(super) fn of(job: &Object) -> Self {
        match job.spec(TTL_KEY).map(seconds) {
            Some(Ok(seconds)) => Self::Seconds(seconds),
            None if job.ttl_problems().is_empty() => Self::Absent,
            _ => Self::Invalid,
        }
    }
}

fn seconds(value: Node) -> Result<u32, &'static str> {
    match value.scalar() {
        Some(Scalar::Number(number)) if number.fract() != 0.0 => Err("is a fraction"),
        Some(Scalar::Number(number)) if number < 0.0 => Err("is negative"),
        Some(Scalar::Number(number)) if number > MAX_SECONDS.into() => Err("is above 2147483647"),
        Some(Scalar::Number(number)) => Ok(number as u32),
        Some(Scalar::Text(_)) => Err("is a string"),
        _ => Err("is not a number"),
    }
}

impl<'a> Object<'a> {
    /// For a Job or a CronJob's template: a bad value, and keys in the wrong place.
    pub fn ttl_problems(&self) -> Vec<TtlProblem<'a>> {
        let home: &[&str] = match (self.group(), self.kind) {
            ("batch", "Job") => &["spec"],
            ("batch", "CronJob") => &["spec", "jobTemplate", "spec"],
            _ => return Vec::new(),
        };
        let mut problems = Vec::new();
        let mut inspect = |mapping: Node<'a>, is_home: bool| {
            for (name, (key, value)) in mapping.entries() {
                if is_home && name == TTL_KEY && !value.is_null() {
                    problems.extend(seconds(value).err().map(|why| TtlProblem::Value(value, why)));
                } else if name.eq_ignore_ascii_case(TTL_KEY) && !value.is_null() {
                    problems.push(TtlProblem::Key(key, value));
                }
            }
        };
        let path = [home, &["template", "spec"]].concat();
        for depth in 0..=path.len() {
            self.node.at(&path[..depth]).into_iter().for_each(|m| inspect(m, depth == home.len()));
        }
        self.node.get("metadata").into_iter().for_each(|metadata| inspect(metadata, false));

        if let Some(value) = self.annotation(TTL_ANNOTATION).filter(|_| !self.wants_no_ttl()) {
            let error = duration::parse(value.text().unwrap_or_default()).err();
            problems.extend(error.map(|error| TtlProblem::Annotation(value, error)));
        }
        problems
    }

    pub fn wants_no_ttl(&self) -> bool {
        self.annotation_text(TTL_ANNOTATION).is_some_and(|text| text.trim() == "never")
    }

    /// The TTL that its annotation asks for.
    pub fn wanted_ttl(&self) -> Option<u32> {
        duration::parse(self.annotation_text(TTL_ANNOTATION)?).ok()
    }

    /// Its TTL, or its kind if the TTL is one that render adds.
    pub fn ttl_span(&self) -> DocumentSpan<'a> {
        self.spec(TTL_KEY).map_or_else(|| self.span(), Node::span)
    }
}
