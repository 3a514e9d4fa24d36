//! Works out what each path given to `lint` is.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use globset::GlobSet;
use walkdir::WalkDir;

use super::{files, loose_files};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    Stdin,
    /// A chart's folder or archive.
    Chart(PathBuf),
    /// The manifest files of one release, and the file or folder that names them.
    Files(PathBuf, Vec<PathBuf>),
}

impl Input {
    pub fn name(&self) -> String {
        match self {
            Self::Stdin => "-".into(),
            Self::Chart(path) | Self::Files(path, _) => files::shown(path),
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
        _ if is_archive(path) => Input::Chart(path.into()),
        _ => Input::Files(path.into(), vec![path.into()]),
    }])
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
            .filter(|it| !it.as_os_str().is_empty())
    };
    // With the slash, `legacy/**` takes in the folder itself.
    !excluded.is_empty()
        && spellings().any(|it: PathBuf| {
            excluded.is_match(&it) || path.is_dir() && excluded.is_match(it.join(""))
        })
}

fn is_archive(path: &Path) -> bool {
    path.to_str().is_some_and(|name| name.ends_with(".tgz") || name.ends_with(".tar.gz"))
}

fn in_folder(root: &Path, excluded: &GlobSet, limit: u64) -> Result<Vec<Input>> {
    let (mut inputs, mut loose) = (Vec::new(), Vec::new());
    let mut has_left_out = false;
    let mut walk = WalkDir::new(root).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry?;
        let path = entry.path();
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_left_out = is_excluded(path, root, excluded);
        has_left_out |= is_left_out;
        let is_chart = path.join("Chart.yaml").is_file();
        if (is_hidden || is_left_out || is_chart) && entry.file_type().is_dir() {
            walk.skip_current_dir();
        }
        match path.extension().and_then(|ending| ending.to_str()) {
            _ if is_hidden || is_left_out => {}
            _ if is_chart => inputs.push(Input::Chart(path.into())),
            Some("tgz") if path.is_file() => inputs.push(Input::Chart(path.into())),
            Some("yaml" | "yml" | "json") if path.is_file() => loose.push(path.into()),
            _ => {}
        }
    }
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
