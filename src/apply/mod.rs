//! Writes a [`Change`](crate::finding::Change): as a splice of rendered manifests, or into a chart.

pub mod render;
mod splice;
