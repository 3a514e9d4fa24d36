//! Writes a [`Change`](crate::finding::Change): as a splice of rendered manifests, or into a chart.

pub mod chart;
pub mod patches;
pub mod render;
mod splice;
