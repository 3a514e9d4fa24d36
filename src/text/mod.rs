//! Plain text: encodings, positions, splices, durations, command lines and phrases.

pub mod difference;
pub mod duration;
pub mod fingerprint;
pub mod flags;
pub mod json;
pub mod pattern;
pub mod source;
pub mod wording;

/// Each value once, in order of first appearance. It is for short lists.
pub fn distinct<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut distinct = Vec::new();
    for value in values {
        if !distinct.contains(&value) {
            distinct.push(value);
        }
    }
    distinct
}
