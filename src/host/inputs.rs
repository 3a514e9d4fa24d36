//! Works out what each path given to `lint` is.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use globset::GlobSet;
use walkdir::WalkDir;

use super::chart_files::{charts_around, is_chart};
use super::{files, kustomize, loose_files};
use crate::parallel;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    Stdin,
    /// A chart's folder or archive.
    Chart(PathBuf),
    /// A kustomization's own file.
    Kustomization(PathBuf),
    /// The manifest files of one release, and the file or folder that names them.
    Files(PathBuf, Vec<PathBuf>),
}

impl Input {
    pub fn as_chart(&self) -> Option<&Path> {
        if let Self::Chart(path) = self { Some(path) } else { None }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Stdin => "-".into(),
            Self::Chart(path) | Self::Kustomization(path) | Self::Files(path, _) => {
                files::shown(path)
            }
        }
    }
}

/// `excluded` is tried on a path's name, and on each usual way to write the path.
pub fn discover(path: &Path, excluded: &GlobSet, limit: u64) -> Result<Vec<Input>> {
    if is_excluded(path, path, excluded) {
        return Ok(Vec::new());
    }
    if path == Path::new("-") {
        return Ok(vec![Input::Stdin]);
    }
    let metadata = path.metadata().context("cannot read it")?;
    if metadata.is_dir() {
        return in_folder(path, excluded, limit);
    }
    Ok(vec![match path.parent() {
        Some(folder) if path.ends_with("Chart.yaml") => Input::Chart(Path::new(".").join(folder)),
        _ if kustomize::is_kustomization(path) => Input::Kustomization(path.into()),
        _ if is_archive(path) => Input::Chart(path.into()),
        _ => Input::Files(path.into(), vec![path.into()]),
    }])
}

/// Like [`discover`], but a path that means nothing alone stands for what it is a part of, as when
/// an editor or pre-commit passes a template or a patch.
pub fn discover_whole(path: &Path, excluded: &GlobSet, limit: u64) -> Result<Vec<Input>> {
    match whole_of(path, limit).filter(|_| !is_excluded(path, path, excluded)) {
        Some(whole) => discover(&whole, excluded, limit),
        None => discover(path, excluded, limit),
    }
}

fn whole_of(path: &Path, limit: u64) -> Option<PathBuf> {
    // A template may be a link to another folder, so only the way to it is resolved.
    let real = if path.metadata().ok().filter(|_| path != Path::new("-"))?.is_dir() {
        path.canonicalize().ok()?
    } else {
        path.with_file_name(".").canonicalize().ok()?.join(path.file_name()?)
    };
    let mut folders = real.ancestors().skip(1);
    if let Some(chart) = folders.clone().find(|folder| is_chart(folder))
        && real.strip_prefix(chart).is_ok_and(is_source_of_chart)
    {
        // A dependency may need its parent's values and helpers.
        return Some(charts_around(chart).pop().unwrap_or(chart.into()));
    }
    let file = real.canonicalize().ok().filter(|file| file.is_file())?;
    let patches = |kustomization: &PathBuf| kustomize::is_patched_by(kustomization, &file, limit);
    folders.find_map(|folder| kustomize::file_in(folder).filter(patches))
}

/// Other files in a chart's folder may be saved renders. `path` starts from that folder.
fn is_source_of_chart(path: &Path) -> bool {
    let name = path.to_string_lossy();
    path.starts_with("templates")
        || path.starts_with("ci") && name.ends_with("values.yaml")
        || name.starts_with("values") && !name.contains('/')
}

fn is_excluded(path: &Path, root: &Path, excluded: &GlobSet) -> bool {
    let spellings = || {
        let shown = files::shown(path);
        let others = [
            path.strip_prefix(root).ok().map(Into::into),
            path.file_name().map(Into::into),
            Some(Path::new(".").join(&shown)),
            std::path::absolute(&shown).ok(),
            files::from_repository_root(&shown).map(Into::into),
        ];
        others
            .into_iter()
            .flatten()
            .chain([PathBuf::from(shown)])
            .filter(|spelling| !spelling.as_os_str().is_empty())
    };
    // With the slash, `legacy/**` takes in the folder itself.
    !excluded.is_empty()
        && spellings().any(|spelling: PathBuf| {
            excluded.is_match(&spelling) || path.is_dir() && excluded.is_match(spelling.join(""))
        })
}

fn is_archive(path: &Path) -> bool {
    path.to_str().is_some_and(|name| name.ends_with(".tgz") || name.ends_with(".tar.gz"))
}

fn in_folder(root: &Path, excluded: &GlobSet, limit: u64) -> Result<Vec<Input>> {
    let (mut inputs, mut kustomizations, mut loose) = (Vec::new(), Vec::new(), Vec::new());
    let mut has_left_out = false;
    let mut walk = WalkDir::new(root).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry?;
        let path = entry.path();
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_left_out = is_excluded(path, root, excluded);
        has_left_out |= is_left_out;
        let is_chart = is_chart(path);
        if (is_hidden || is_left_out || is_chart) && entry.file_type().is_dir() {
            walk.skip_current_dir();
        }
        match path.extension().and_then(|ending| ending.to_str()) {
            _ if is_hidden || is_left_out => {}
            _ if is_chart => inputs.push(Input::Chart(path.into())),
            _ if kustomize::is_kustomization(path) => kustomizations.push(path.to_owned()),
            Some("tgz") if path.is_file() => inputs.push(Input::Chart(path.into())),
            Some("yaml" | "yml" | "json") if path.is_file() => loose.push(path.into()),
            _ => {}
        }
    }
    // A base is judged through its overlays, which may patch it, and so is each file that they read.
    let read = parallel::map(&kustomizations, |file| kustomize::files_read_by(file, limit));
    let read: HashSet<_> = read.into_iter().flatten().collect();
    let stands_alone = |path: &PathBuf| !path.canonicalize().is_ok_and(|real| read.contains(&real));
    loose.retain(stands_alone);
    let overlays = kustomizations.iter().filter(|file| stands_alone(file));
    inputs.extend(overlays.cloned().map(Input::Kustomization));
    let may_be_patch = |path: &Path| {
        kustomizations
            .iter()
            .filter_map(|file| file.parent())
            .any(|folder| path.starts_with(folder))
    };
    loose.retain(|path| !may_be_patch(path) || !loose_files::has_partial_job(path, limit));
    inputs.extend(
        loose_files::releases(&loose, limit)
            .into_iter()
            .map(|(name, paths)| Input::Files(name, paths)),
    );
    if inputs.is_empty() && !has_left_out {
        bail!("this folder holds no chart and no manifest");
    }
    Ok(inputs)
}
