//! Builds kustomizations with the user's kustomize or kubectl, without plugins or the network.

mod copy;
mod origins;
mod references;

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};
use regex::{Captures, Regex};

pub use origins::Origins;

use super::scratch::Scratch;
use super::{Limits, files, process};
use crate::text::source::Source;
use crate::text::wording;
use copy::{CopiedPart, LocalCopy, PART_PREFIX};
use references::FileRole;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Default)]
pub struct Build {
    pub origins: Origins,
    /// Says what was skipped, and why.
    pub note: Option<String>,
}

/// The folder's kustomization, if it has one.
pub fn file_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

pub fn is_kustomization(file: &Path) -> bool {
    FILE_NAMES.iter().any(|name| file.ends_with(name))
}

/// The real paths of the files that a kustomization reads, its bases' included.
pub fn files_read_by(kustomization: &Path, limit: u64) -> HashSet<PathBuf> {
    let LocalCopy { parts, is_in_cycle, .. } = LocalCopy::of(kustomization, limit);
    // In a cycle each would pass for a base, and none would be built and found broken.
    let others = parts.iter().filter(|part| !is_in_cycle && part.original != kustomization);
    others.filter_map(|part| part.original.canonicalize().ok()).collect()
}

/// Whether it reads the file with this real path, and not as a file of whole objects.
pub fn is_patched_by(kustomization: &Path, file: &Path, limit: u64) -> bool {
    let is_it = |part: &CopiedPart| part.original.canonicalize().is_ok_and(|real| real == file);
    let parts = LocalCopy::of(kustomization, limit).parts;
    parts.iter().any(|part| part.role != Some(FileRole::Resource) && is_it(part))
}

pub fn build(kustomization: &Path, limits: Limits) -> Result<Build> {
    let skipped =
        |why| Ok(Build { note: Some(format!("skipped, since {why}")), ..Build::default() });
    let mut copy = LocalCopy::of(kustomization, limits.bytes);
    if let Some(obstacle) = copy.obstacle {
        return skipped(obstacle);
    }
    copy.error.map_or(Ok(()), Err)?;
    let scratch = Scratch::new()?;
    for part in &copy.parts {
        scratch.write(&part.name, &part.content)?;
    }
    let Some(output) = run(&scratch.path(&format!("{PART_PREFIX}0")), limits)? else {
        return skipped("neither kustomize nor kubectl is installed".into());
    };
    copy.left_out.sort();
    copy.left_out.dedup();
    let left_out = wording::some_of(copy.left_out.iter());
    match (output.succeeded, left_out.is_empty()) {
        (true, is_whole) => Ok(Build {
            origins: Origins::of(&Source::decode(output.stdout)?, &copy.parts)?,
            note: (!is_whole)
                .then(|| format!("skipped {left_out}, as lint fetches nothing and runs no plugin")),
        }),
        // A patch may be for an object that was left out.
        (false, false) => skipped(format!("it does not build without {left_out}")),
        (false, true) => {
            Err(anyhow!(with_original_names(&output.error().to_string(), &copy.parts)))
        }
    }
}

/// None if neither program is there.
fn run(folder: &Path, limits: Limits) -> Result<Option<process::ProgramOutput>> {
    let kubectl = super::variable("KUBECTL_BIN");
    let programs =
        [("kustomize".into(), "build"), (kubectl.unwrap_or("kubectl".into()), "kustomize")];
    let is_missing = |error: &anyhow::Error| {
        error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|cause| cause.kind() == ErrorKind::NotFound)
    };
    for (program, verb) in programs {
        // A `.kuberc` could add flags of its own.
        match process::run(
            Command::new(program).arg(verb).arg(folder).env("KUBERC", "off"),
            &[],
            limits,
        ) {
            Err(error) if is_missing(&error) => {}
            result => return result.map(Some),
        }
    }
    Ok(None)
}

fn with_original_names(message: &str, parts: &[CopiedPart]) -> String {
    let path = Regex::new(&format!(r#"[^\s'"]*{PART_PREFIX}(\d+)"#)).expect("a fixed pattern");
    let original = |found: &Captures| {
        let part = found[1].parse().ok().and_then(|number: usize| parts.get(number));
        part.map_or_else(|| found[0].into(), |part| files::shown(&part.original))
    };
    let lines = message.lines().filter(|line| !line.starts_with("# Warning"));
    path.replace_all(&Vec::from_iter(lines).join("\n"), original).into()
}
