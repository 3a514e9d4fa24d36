//! A template whose hooks delete a chart's plain Jobs on clusters before 1.23.
//!
//! A hook fails on a Job that is not there, and a chart's conditions and names can be anything. So
//! the template copies neither: it renders the Jobs' own files again, and takes the names from that.

use std::collections::{BTreeMap, BTreeSet};

use crate::fate::Member;
use crate::post_render::{self};

pub struct CleanupTarget<'t> {
    /// Its template's path below `templates`.
    pub file: &'t str,
    /// What [`cleanup_objects`] gave for it.
    pub objects: &'t str,
    /// How the names of that file's other plain Jobs end, which must stay.
    pub spared_endings: Vec<&'t str>,
}

pub struct CleanupHook;

impl CleanupHook {
    pub const FILE: &str = "templates/jobsweep-cleanup.yaml";

    pub fn text(targets: &[CleanupTarget]) -> String {
        let mut groups = BTreeMap::<_, (BTreeSet<_>, BTreeSet<_>)>::new();
        for target in targets {
            let (files, endings) = groups.entry(target.objects).or_default();
            files.insert(format!("{:?}", target.file));
            endings.extend(
                target.spared_endings.iter().map(|it| format!(" (not (hasSuffix {it:?} $job))")),
            );
        }
        let group = |(objects, (files, endings)): (&str, (BTreeSet<String>, BTreeSet<String>))| {
            GROUP
                .replace("<files>", &Vec::from_iter(files).join(" "))
                .replace("<spared>", &String::from_iter(endings))
                .replace("<objects>", objects)
        };
        format!("{HEAD}{}{{{{- end }}}}\n", String::from_iter(groups.into_iter().map(group)))
    }
}

const HEAD: &str = r#"{{- /* Kubernetes guarantees a Job's TTL only from 1.23. Before that, a hook deletes each plain Job. */}}
{{- if semverCompare "<1.23.0-0" .Capabilities.KubeVersion.Version }}
"#;

const GROUP: &str = r#"{{- range $file := list <files> }}
{{- range regexSplit "(?m)^---" (include (print $.Template.BasePath $file) $) -1 }}
{{- $object := fromYaml . }}
{{- if eq (toString $object.kind) "Job" }}
{{- $job := toString $object.metadata.name }}
{{- $marks := default dict $object.metadata.annotations }}
{{- if and (not (hasKey $marks "helm.sh/hook")) (ne (get $marks "jobsweep/ttl") "never")<spared> }}
{{- $name := printf "%s-%s-cleanup" (trunc 46 $job) (sha256sum $job | trunc 8) }}
<objects>{{- end }}
{{- end }}
{{- end }}
{{- end }}
"#;

/// The hook's objects for one Job, with `$job` for its name and `$name` for their own.
pub fn cleanup_objects(job: Member, release_namespace: &str) -> Option<String> {
    post_render::cleanup_template(job, release_namespace)
}
