//! A model of both Helms, the TTL controller and the cleanup Job, around the real planner.
//!
//! `every_life` explores it in full, and `cluster::twins` checks it against a real control plane.

mod controllers;
mod every_life;
mod helm;
mod limits;
mod objects;
mod renderer;
mod steps;
mod twins;

pub use controllers::Live;
pub use helm::{Cluster, Phase, Status, Trace};
pub use jobsweep::planning::{HelmMajor, Waiting};
pub use objects::{Body, HOOK_JOB, Progress, Work, chart};
pub use renderer::{Flags, Renderer, Setup};
pub use steps::{Deploy, Fault, Step, Time};
pub use twins::{Taken, Twins};

/// In seconds. All are far longer than a real test takes, so that its own time changes nothing.
pub const USUAL_TTL: u32 = 6000;
pub const HELM_TIMEOUT: u32 = 3000;
/// What is left of a TTL or a pause near its end. Any wait of Helm's outlasts it.
pub const LAST_MINUTES: u32 = 900;
pub const EARLY_AGE: u32 = 500;
/// No revision's age matters beyond this, which keeps the number of states small.
pub const LONG_AGO: u32 = 30_000;
pub const OLD_AGE: u32 = 86_400;
/// What somebody patches in to keep a Job for longer than any life.
pub const PATCHED_TTL: u32 = 10_000_000;
