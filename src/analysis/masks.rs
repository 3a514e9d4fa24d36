//! Masks the parts of names that differ between two renders of one chart.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use crate::fate::Release;

/// It has to pass for a name in YAML and in scripts, where `*` would not.
const MASK: &str = "MASKED";

#[derive(PartialEq, Eq, Hash)]
pub struct Named {
    /// The template and the kind.
    origin: (String, String),
    name: String,
}

impl Named {
    /// The objects that the release describes or makes, and their namespaces.
    pub fn all_in(release: &Release) -> Vec<Self> {
        let mut all = Vec::new();
        for member in release.members() {
            let template = member.template().unwrap_or_default();
            let named = |kind: &str, name: &str| Self {
                origin: (template.into(), kind.into()),
                name: name.into(),
            };
            for (identity, _) in member.provides() {
                all.push(named(identity.kind, identity.name));
                all.extend(identity.namespace.map(|name| named("Namespace", name)));
            }
        }
        all
    }
}

/// For each name that varies, what stands for it.
#[derive(Default)]
pub struct Masks(HashMap<String, String>);

impl Masks {
    /// `probe` is of a render at another time and chart version.
    pub fn learn(&mut self, own: &[Named], probe: &[Named]) {
        let [in_own, in_probe] = [own, probe].map(HashSet::<_>::from_iter);
        let strangers: Vec<_> = probe.iter().filter(|named| !in_own.contains(named)).collect();
        for named in own.iter().filter(|named| !in_probe.contains(named)) {
            // A template's objects may come in any order, so the most similar one is its twin.
            let twins = strangers.iter().filter(|stranger| stranger.origin == named.origin);
            let ends = twins.filter_map(|twin| common_ends(&named.name, &twin.name));
            let ends = ends.max_by_key(|(start, end)| (start.len() + end.len(), start.len()));
            if let Some((start, end)) = ends.filter(|_| !self.0.contains_key(&named.name)) {
                let numbers =
                    [String::new()].into_iter().chain((2..).map(|count: u32| count.to_string()));
                let mut masks = numbers.map(|number| format!("{start}{MASK}{number}{end}"));
                let mask = masks.find(|mask| !self.0.values().any(|taken| taken == mask));
                self.0.extend(mask.map(|mask| (named.name.clone(), mask)));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Replaces each name wherever it stands, so that what refers to an object still does.
    pub fn apply(&self, text: &str) -> String {
        let mut masks: Vec<_> = self.0.iter().filter(|(name, _)| !name.is_empty()).collect();
        masks.sort_by_key(|(name, _)| (Reverse(name.len()), *name));
        masks.into_iter().fold(text.into(), |text, (name, mask)| with_word(&text, name, mask))
    }
}

/// The whole words with which both names start, and those with which both end. None if what lies
/// between looks like another name, as when the probe's version takes another branch.
fn common_ends<'n>(name: &'n str, other: &str) -> Option<(&'n str, &'n str)> {
    const SEPARATORS: [char; 4] = ['-', '.', ':', '_'];
    let starts = name.match_indices(SEPARATORS).map(|(at, _)| &name[..=at]);
    let start = starts.take_while(|start| other.starts_with(start)).last().unwrap_or_default();
    let (name, other) = (&name[start.len()..], &other[start.len()..]);
    let ends = name.rmatch_indices(SEPARATORS).map(|(at, _)| &name[at..]);
    let end = ends.take_while(|end| other.ends_with(end)).last().unwrap_or_default();
    let has_number =
        |name: &str| name[..name.len() - end.len()].contains(|c: char| c.is_ascii_digit());
    (name.len() == other.len() || has_number(name) && has_number(other)).then_some((start, end))
}

fn with_word(text: &str, word: &str, replacement: &str) -> String {
    let goes_on = |character: char| character.is_ascii_alphanumeric() || character == '-';
    let (mut result, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        if !text[..start].ends_with(goes_on) && !text[end..].starts_with(goes_on) {
            result.extend([&text[copied..start], replacement]);
            copied = end;
        }
    }
    result + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked<const N: usize>(own: [&str; N], probe: [&str; N]) -> String {
        let named = |name: &str| Named { origin: Default::default(), name: name.into() };
        let mut masks = Masks::default();
        masks.learn(&own.map(named), &probe.map(named));
        masks.apply(&own.join(" "))
    }

    #[test]
    fn only_the_words_that_differ_are_masked() {
        assert_eq!(masked(["a-1.2.3-b"], ["a-987.654.321-b"]), "a-MASKED-b");
        assert_eq!(masked(["a-xy1", "a-xy1-b"], ["a-xy2", "a-xy1-b"]), "a-MASKED a-xy1-b");
        assert_eq!(masked(["a-legacy"], ["a-new"]), "a-legacy");
        assert_eq!(masked(["a", "b"], ["b", "a"]), "a b");
        assert_eq!(masked(["a-1", "b-2"], ["b-3", "a-4"]), "a-MASKED b-MASKED");
        assert_eq!(masked(["a-1", "a-2"], ["a-3", "a-4"]), "a-MASKED a-MASKED2");
    }
}
