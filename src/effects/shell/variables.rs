//! What is known about a script's variables.

use std::collections::HashMap;

use super::UNKNOWN;

/// Expansion may copy this many times the text that was read, which stops `a=$a$a` chains.
const GROWTH: usize = 16;
const ALLOWANCE: usize = 16 * 1024;
const MAX_BRANCHES: usize = 8;

#[derive(Debug, Default)]
pub struct Variables {
    values: HashMap<String, Vec<String>>,
    earned: usize,
    spent: usize,
}

impl Variables {
    /// Whether no script has been read with these yet, and nothing defined.
    pub fn is_empty(&self) -> bool {
        self.earned == 0
    }

    /// Sets a variable from outside the script.
    pub fn define(&mut self, name: &str, value: &str) {
        self.earn(value.len());
        self.replace(name, vec![value.to_owned()]);
    }

    /// Sets `$1`, `$2` and so on, and `$@`.
    pub fn define_arguments(&mut self, arguments: &[String]) {
        for (index, argument) in arguments.iter().take(9).enumerate() {
            self.replace(&(index + 1).to_string(), vec![argument.clone()]);
        }
        if !arguments.is_empty() {
            self.replace("@", arguments.to_vec());
        }
    }

    /// Inside a function, or after `shift`, the arguments are no longer the script's.
    pub(super) fn forget_arguments(&mut self) {
        for name in ["1", "2", "3", "4", "5", "6", "7", "8", "9", "@"] {
            self.values.remove(name);
        }
    }

    pub(super) fn replace(&mut self, name: &str, values: Vec<String>) {
        self.values.insert(name.to_owned(), values);
    }

    /// An assignment that a branch may skip, so that the old values stay possible.
    pub(super) fn add(&mut self, name: &str, values: Vec<String>) {
        let known = self.values.entry(name.to_owned()).or_default();
        if known.len() >= MAX_BRANCHES {
            *known = vec![UNKNOWN.into()];
        }
        known.retain(|old| !values.contains(old));
        known.extend(values);
    }

    /// The values of `name`, if it is set and the allowance for copies has not run out.
    pub(super) fn get(&mut self, name: &str) -> Option<Vec<String>> {
        let size = self.values.get(name)?.iter().map(|value| value.len() + 1).sum();
        if self.spend(size) { self.values.get(name).cloned() } else { Some(vec![UNKNOWN.into()]) }
    }

    pub(super) fn earn(&mut self, bytes_read: usize) {
        self.earned += bytes_read * GROWTH;
    }

    pub(super) fn spend(&mut self, bytes: usize) -> bool {
        let is_affordable = self.spent + bytes <= self.earned + ALLOWANCE;
        self.spent += if is_affordable { bytes } else { 0 };
        is_affordable
    }
}
