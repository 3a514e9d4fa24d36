//! Tests of the built binary, grouped by what they need. `scripts/test` installs those things.

// They drive it through a POSIX shell.
#![cfg(unix)]

mod cluster;
mod corpus;
mod helm;
mod model;
mod offline;
mod support;
