//! Searches the mounted files that a program which we cannot follow may read or run.

use std::collections::HashMap;

use super::search::Search;
use crate::effects::Need;
use crate::effects::container_env::{Holder, Text, is_within};
use crate::effects::mention::Context;
use crate::effects::program::Program;
use crate::effects::shell::Command;
use crate::manifest::{Id, Index};

/// A ConfigMap or Secret that is mounted whole, beside a program that may read any file of it.
pub struct MountedFolder<'a> {
    pub holder: Holder<'a>,
    pub user: FolderUser<'a>,
    /// The files that have been dealt with already.
    known: Vec<String>,
}

/// All that the search of a folder depends on, besides the folder.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FolderUser<'a> {
    namespace: Option<&'a str>,
    may_read_jobs: bool,
    /// As when one of its commands names the folder.
    may_run_any_script: bool,
}

/// Kept apart from a workload's other effects, as many workloads may mount one large folder.
#[derive(Default)]
pub struct SearchedFolders<'a>(HashMap<(Id, FolderUser<'a>), Vec<FileNeeds<'a>>>);

struct FileNeeds<'a> {
    name: String,
    needs: Vec<Need<'a>>,
}

impl<'a> SearchedFolders<'a> {
    pub fn needs(&mut self, index: &Index<'a>, folder: &MountedFolder<'a>) -> Vec<Need<'a>> {
        let MountedFolder { holder, user, known } = folder;
        let search = |file: Text<'a>| {
            let mut search = Search::new(index, user.namespace);
            search.unnamed_file(&file, user.may_read_jobs);
            if user.may_run_any_script {
                search.unfollowed_script(&file);
            }
            (!search.needs.is_empty())
                .then(|| FileNeeds { name: file.name.into(), needs: search.needs })
        };
        let files = self.0.entry((holder.id, *user));
        let files = files.or_insert_with(|| holder.entries(index).filter_map(search).collect());
        let unknown = files.iter().filter(|file| !known.contains(&file.name));
        unknown.flat_map(|file| file.needs.iter().cloned()).collect()
    }
}

/// Searches the files that are named, or mounted one by one. Returns the folders, for later.
pub fn search<'a>(
    search: &mut Search<'_, 'a>,
    program: &Program<'_, 'a>,
    unfollowed: &[&Command],
    context: Context,
) -> Vec<MountedFolder<'a>> {
    for file in &program.named_files {
        search.text(&file.content, context, |name| file.span.find(name).unwrap_or(file.span));
        search.unfollowed_script(file);
    }
    let followed = program.trace.scripts.iter().filter_map(|script| script.file.as_deref());
    let known: Vec<_> =
        followed.chain(program.named_files.iter().map(|file| &*file.name)).collect();

    let words = unfollowed.iter().flat_map(|command| &command.words).map(String::as_str);
    let places: Vec<_> =
        words.chain(program.env.variable("BASH_ENV")).filter_map(place_of_scripts).collect();
    let is_pointed_at = |path: &str| places.iter().any(|place| is_within(path, place));
    for file in program.env.files.iter().filter(|file| !known.contains(&&*file.name)) {
        search.unnamed_file(file, context.is_about_jobs);
        if is_pointed_at(&file.name) {
            search.unfollowed_script(file);
        }
    }

    let folder = |&(directory, holder): &(&str, Holder<'a>)| {
        let keys = known.iter().filter_map(|path| path.strip_prefix(directory)?.strip_prefix('/'));
        let user = FolderUser {
            namespace: search.namespace,
            may_read_jobs: context.is_about_jobs,
            // An image runs what it finds in such a folder as `/docker-entrypoint-initdb.d`.
            may_run_any_script: directory.ends_with(".d") || is_pointed_at(directory),
        };
        MountedFolder { holder, user, known: keys.map(Into::into).collect() }
    };
    program.env.folders.iter().map(folder).collect()
}

/// The folder that a word stands for, or holds a pattern in. It is empty for `*.sh`, which may be
/// anywhere.
fn place_of_scripts(word: &str) -> Option<&str> {
    let is_pattern = word.contains('*');
    let stem = word.split('*').next().filter(|_| !word.contains(char::is_whitespace))?;
    match stem.rsplit_once('/') {
        Some((folder, _)) if is_pattern && folder.starts_with('/') => Some(folder),
        _ if is_pattern => word.ends_with(".sh").then_some(""),
        _ => Some(stem.trim_end_matches('/')).filter(|path| path.starts_with('/')),
    }
}
