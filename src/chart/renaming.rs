//! Finds the objects whose names change from one run to the next.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Files;
use crate::manifest::{Object, SourceTemplate};

/// The templates that would render differently later on, rewritten to do so now. `helm template`
/// itself always renders revision 1.
pub fn next_revision(files: &Files) -> Files {
    static REWRITES: LazyLock<[(Regex, &[u8]); 2]> = LazyLock::new(|| {
        let pattern = |source| Regex::new(source).expect("a fixed pattern");
        [
            (pattern(r"[$\w.]*\.Release\.Revision\b"), b"(add $0 1)"),
            (
                pattern(r"(\{\{(?:[^}]*[\s(])?)now\b([\s)|}])"),
                b"${1}(now | dateModify `+9876h54m32s`)${2}",
            ),
        ]
    });
    let rewrite = |(name, original): (&String, &Vec<u8>)| {
        let rewritten =
            REWRITES.iter().fold(Cow::from(original), |text, (pattern, replacement)| {
                if pattern.is_match(&text) {
                    pattern.replace_all(&text, *replacement).into_owned().into()
                } else {
                    text
                }
            });
        (*rewritten != **original).then(|| (name.clone(), rewritten.into_owned()))
    };
    files.iter().filter(|(name, _)| name.contains("templates/")).filter_map(rewrite).collect()
}

/// The nth object of a kind that a template makes.
type Slot = (String, String, usize);

#[derive(Debug, Default)]
pub struct ChangingNames(HashSet<Slot>);

impl ChangingNames {
    pub fn between(one: &[Object], other: &[Object]) -> Self {
        let names: HashMap<_, _> =
            slots(other).zip(other).map(|(slot, object)| (slot, object.name)).collect();
        let changed = slots(one)
            .zip(one)
            .filter(|(slot, object)| names.get(slot).is_some_and(|name| *name != object.name));
        Self(changed.map(|(slot, _)| slot).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// For each object whose name changes, its number among its template's objects of that kind.
    pub fn numbers(&self, objects: &[Object]) -> Vec<Option<u16>> {
        let number = |slot: Slot| u16::try_from(slot.2).ok().filter(|_| self.0.contains(&slot));
        slots(objects).map(number).collect()
    }
}

fn slots(objects: &[Object]) -> impl Iterator<Item = Slot> {
    let mut counts = HashMap::new();
    objects.iter().map(move |object| {
        let template =
            SourceTemplate::of(object.node.document).map_or("", |origin| origin.template);
        let count = counts.entry((template, object.kind)).or_insert(0);
        *count += 1;
        (template.into(), object.kind.into(), *count)
    })
}
