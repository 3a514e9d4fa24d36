//! Plain text: encodings, positions, splices, durations, command lines and phrases.

pub mod difference;
pub mod duration;
pub mod fingerprint;
pub mod flags;
pub mod json;
pub mod pattern;
pub mod source;
pub mod wording;
