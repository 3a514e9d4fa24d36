//! What one workload does to the other objects of its release.

mod container_env;
mod kubectl;
mod kubectl_calls;
mod mention;
mod program;
mod selection;
pub mod shell;
mod unknown_programs;
mod vague_calls;

pub use container_env::ContainerEnv;
pub use mention::tokens;
pub use program::is_shell;
pub use selection::{Selection, Which};

use crate::effects::shell::UNKNOWN;
use crate::manifest::{Container, Object};
use crate::manifest::{Id, Index};
use crate::yaml::DocumentSpan;
use mention::Context;
use program::{Program, is_kubectl};
use vague_calls::VagueCalls;

/// Something that may hang or fail once the selected Jobs are gone.
pub struct Need<'a> {
    pub selection: Selection,
    pub span: DocumentSpan<'a>,
    pub is_certain: bool,
    /// It goes no further unless they succeed.
    pub awaits_success: bool,
}

pub struct Removal<'a> {
    pub selection: Selection,
    pub span: DocumentSpan<'a>,
    pub only_if_succeeded: bool,
    /// kubectl does it under the Pod's own ServiceAccount.
    pub needs_own_rights: bool,
}

#[derive(Default)]
pub struct Effects<'a> {
    pub needs: Vec<Need<'a>>,
    pub removals: Vec<Removal<'a>>,
    /// It may delete objects beyond `removals`.
    pub is_opaque: bool,
    /// It does more than wait, read, print and delete.
    pub has_other_effects: bool,
}

impl<'a> Effects<'a> {
    pub fn doubt_removals(&mut self) {}

    pub fn of(index: &Index<'a>, id: Id) -> Self {
        let workload = &index.objects[id];
        let mut effects = Self::default();
        for container in workload.containers() {
            let program =
                Program::read(&ContainerEnv { index, namespace: workload.namespace, container });
            let (program, effects) = (&program, &mut effects);
            Reader { index, workload, container, program, effects, vague_calls: None }.read();
        }
        effects
    }
}

struct Reader<'r, 'a> {
    index: &'r Index<'a>,
    workload: &'r Object<'a>,
    container: Container<'a>,
    program: &'r Program<'a>,
    effects: &'r mut Effects<'a>,
    vague_calls: Option<VagueCalls<'a>>,
}

impl<'a> Reader<'_, 'a> {
    fn read(&mut self) {
        let program = self.program;
        let waits = mention::says_wait(self.container.name())
            || mention::says_wait(self.container.image().base_name());
        let context = Context { waits, is_about_jobs: false };
        let has_prelude = program.variables.iter().any(|variable| variable.name == "BASH_ENV");
        let mut is_understood = program.unfollowed_scripts.is_empty() && !has_prelude;
        for step in &program.steps {
            self.effects.has_other_effects |= step.command.writes_file;
            if is_kubectl(step.command.program()) {
                is_understood &= self.kubectl(step, context);
            } else if !step.is_inert() {
                is_understood = false;
                self.unknown_command(step, context);
            }
        }
        self.resolve_vague_calls();
        if !is_understood {
            self.effects.is_opaque = true;
            self.effects.has_other_effects = true;
            self.search_unread_texts(context);
        }
    }

    /// A bare name means the Job next door, or else one of that name anywhere.
    fn need_named(&mut self, name: &str, span: DocumentSpan<'a>, is_certain: bool) {
        let mut selection = self.selection("jobs", Which::Named(name.into()), None);
        let is_next_door = self.index.find("Job", name, self.workload.namespace).next().is_some();
        selection.namespace.take_if(|_| !is_next_door);
        self.need(selection, span, is_certain && is_next_door);
    }

    fn need(&mut self, selection: Selection, span: DocumentSpan<'a>, is_certain: bool) {
        self.effects.needs.push(Need { selection, span, is_certain, awaits_success: false });
    }

    fn selection(&self, resource: &str, which: Which, namespace: Option<&str>) -> Selection {
        let namespace = namespace
            .or(self.workload.namespace)
            .filter(|name| !is_unknown(name) && !name.contains('$'));
        Selection { resource: resource.into(), which, namespace: namespace.map(Into::into) }
    }
}

fn is_unknown(text: &str) -> bool {
    text.contains(UNKNOWN)
}
