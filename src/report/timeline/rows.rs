//! Folds an operation's steps into the rows that people read.

use std::collections::{BTreeSet, HashMap};

use crate::fate::timeline::{Action, Entry, Name};
use crate::text::wording;

pub struct Row<'t> {
    pub phase: &'static str,
    actions: Vec<Action>,
    subject: Subject<'t>,
    pub note: &'t str,
}

enum Subject<'t> {
    One(&'t Name),
    /// The plain objects that no hook or Job has to do with.
    Others(BTreeSet<&'t Name>),
}

/// Each operation that has a step, with its rows.
pub fn by_operation(entries: &[Entry]) -> impl Iterator<Item = (&'static str, Vec<Row<'_>>)> {
    let operations = entries.chunk_by(|a, b| a.command == b.command);
    operations.map(|entries| (entries[0].command.name(), rows(entries)))
}

fn rows(entries: &[Entry]) -> Vec<Row<'_>> {
    let mut rows = Vec::<Row>::new();
    // The last row of each object, and under None that of the others.
    let mut places = HashMap::new();
    for Entry { phase, action, object, is_featured, note, .. } in entries {
        let key = (*phase, is_featured.then_some(object));
        let goes_there = |&place: &usize| {
            let is_replacement = place + 1 == rows.len() && rows[place].actions == [Action::Delete];
            !is_featured || *action == Action::Wait || is_replacement && rows[place].note.is_empty()
        };
        let place = places.get(&key).copied().filter(goes_there).unwrap_or(rows.len());
        if place == rows.len() {
            let subject =
                if *is_featured { Subject::One(object) } else { Subject::Others(BTreeSet::new()) };
            rows.push(Row { phase, actions: Vec::new(), subject, note: "" });
            places.insert(key, place);
        }
        let row = &mut rows[place];
        row.actions.extend((!row.actions.contains(action)).then_some(action));
        match &mut row.subject {
            Subject::Others(others) => _ = others.insert(object),
            Subject::One(_) if row.note.is_empty() => row.note = note,
            Subject::One(_) => {}
        }
    }
    rows
}

impl Row<'_> {
    pub fn actions(&self) -> String {
        Vec::from_iter(self.actions.iter().map(|action| action.name())).join(", ")
    }

    pub fn object(&self) -> String {
        match &self.subject {
            Subject::One(name) => name.to_string(),
            Subject::Others(others) => wording::count(others.len(), "other object"),
        }
    }
}
