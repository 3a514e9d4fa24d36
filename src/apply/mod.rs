//! Writes a [`Change`](crate::finding::Change) into a chart, or as a patch.

pub mod chart;
pub mod patches;
