//! Tests that need only the binary.

mod added_cleanup;
mod advice;
mod baselines;
mod bash_as_judge;
mod chart_cleanup;
mod docs;
mod formats;
mod gitops;
mod inputs;
mod lasting_objects;
mod lifecycle;
mod limits;
mod lint;
mod mishaps;
mod planner;
mod properties;
mod render;
mod reruns;
mod rules;
mod scripts;
mod secrets;
mod settings;
mod sweep;
mod waiters;
