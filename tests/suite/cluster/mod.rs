//! Tests against a real etcd, API server and controller manager on loopback. No image is pulled.

mod claims;
mod cleanup_job;
mod cleanup_rights;
mod deploys;
mod fates;
mod fixed_charts;
mod leftovers;
mod manual;
mod reruns;
pub mod rig;
mod sweep;
mod sweep_chart;
mod sweep_future;
mod sweep_hooks;
mod sweep_protections;
mod sweep_rights;
mod timeline;
mod twins;
mod upgrades;
