//! Tests that run real Helm 3 and Helm 4, with no cluster.

mod caller;
mod chart_lint;
mod examples;
mod fix;
mod fix_elsewhere;
mod monorepo;
mod plugin;
mod post_renderer;
mod recipes;
mod traps;

use crate::support::tools::{Helm, helms};
use crate::support::{Manifest, Sandbox};

fn under_each_helm(test: impl Fn(&Sandbox, &Helm)) {
    for helm in helms() {
        println!("Helm {}", helm.major);
        test(&Sandbox::with(&helm), &helm);
    }
}

/// A template that renders `manifest` only if the condition holds.
fn only_if(condition: &str, manifest: Manifest) -> String {
    format!("{{{{- if {condition} }}}}\n{manifest}{{{{- end }}}}\n")
}
