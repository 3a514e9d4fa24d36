//! Loads a chart from a folder or an archive.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use walkdir::{DirEntry, WalkDir};

use super::helmignore::HelmIgnore;
use super::{files, scratch};
use crate::chart::{Chart, Files};

const MAX_ARCHIVE_NESTING: usize = 8;
/// Charts commonly keep these out of their package, but lint or fix has a use for them.
const ALWAYS_READ: [&str; 3] = ["ci", "README.md", "README.md.gotmpl"];

/// Reads what Helm would, with the archives of dependencies unpacked, and the `ci/` files.
pub fn load(path: &Path, limit: u64) -> Result<Chart> {
    let mut loader = Loader { bytes_left: limit, ..Loader::default() };
    if path.is_dir() {
        loader.read_folder(path)?;
    } else {
        loader.unpack("", &files::read(path, limit)?, 0).context("this is not a chart archive")?;
    }
    let mut chart = Chart::new(path.into(), loader.files, loader.packed)?;
    (chart.links, chart.foreign_files) = (loader.links, loader.foreign_files);
    chart.ignored_files = loader.ignored;
    chart.name_files(|file| (files::shown(file), file.is_file()));
    Ok(chart)
}

pub fn is_chart(folder: &Path) -> bool {
    folder.join("Chart.yaml").is_file()
}

/// The charts that hold this one in their `charts/` folder, directly or through each other.
pub fn charts_around(chart: &Path) -> Vec<PathBuf> {
    let parent_of = |chart: &PathBuf| {
        let parent = chart.parent().filter(|folder| folder.ends_with("charts"))?.parent()?;
        is_chart(parent).then(|| parent.to_owned())
    };
    std::iter::successors(chart.canonicalize().ok(), parent_of).skip(1).collect()
}

/// Writes all of `edited` in its order or, if one of the files cannot take its edit, none.
pub fn save(chart: &Chart, edited: &[(&str, &[u8])], limit: u64) -> Result<()> {
    let folders = chart.files.keys().filter_map(|name| Path::new(name).parent());
    for folder in BTreeSet::from_iter(folders) {
        scratch::clear_abandoned(&chart.path.join(folder), scratch::FILE_PREFIX);
    }
    let mut drafts = Vec::new();
    for &(name, content) in edited {
        let path = chart.path.join(name);
        let (shown, old) = (files::shown(&path), path.metadata().ok());
        if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
            bail!("{shown} is read-only, so nothing was written; `--diff` shows the edits");
        }
        if old.as_ref().map(|_| files::read(&path, limit)).transpose()?.as_ref()
            != chart.files.get(name)
        {
            bail!("{shown} changed meanwhile; run this again");
        }
        let draft = files::PendingFile::new(&path, |out| out.write_all(content));
        let draft = draft.with_context(|| format!("cannot write {shown}"))?;
        if let Some(old) = old {
            draft.keep_owner(&old).with_context(|| format!("cannot keep the owner of {shown}"))?;
        }
        drafts.push((shown, draft));
    }
    for (shown, draft) in drafts {
        draft.put_in_place().with_context(|| format!("cannot write {shown}"))?;
    }
    Ok(())
}

#[derive(Default)]
struct Loader {
    files: Files,
    /// The folders that archives were unpacked into.
    packed: Vec<String>,
    links: BTreeMap<String, String>,
    foreign_files: BTreeSet<String>,
    ignored: BTreeSet<String>,
    bytes_left: u64,
}

impl Loader {
    fn read_folder(&mut self, root: &Path) -> Result<()> {
        let (ignore, real_root) = (HelmIgnore::of(root)?, root.canonicalize()?);
        if ignore.ignores(Path::new("Chart.yaml"), false) {
            bail!(
                ".helmignore hides Chart.yaml from Helm, to which `!PATTERN` means: ignore all else"
            );
        }
        let is_wanted = |entry: &DirEntry| {
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            let is_ignored = !ALWAYS_READ.iter().any(|always| path.starts_with(always))
                && ignore.ignores(path, entry.file_type().is_dir());
            entry.depth() == 0 || entry.file_name() != ".git" && !is_ignored
        };
        // What cannot be listed is left for Helm to report.
        let entries =
            WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_wanted).flatten();
        for entry in entries.filter(|entry| entry.file_type().is_file()) {
            let Some(name) = entry.path().strip_prefix(root).ok().and_then(relative_name) else {
                continue;
            };
            let mut on_its_way =
                Path::new(&name).ancestors().filter(|folder| *folder != Path::new(""));
            if on_its_way.any(|path| ignore.ignores(path, path != Path::new(&name))) {
                self.ignored.insert(name.clone());
            }
            let real = entry.path().canonicalize().ok();
            match real.and_then(|real| relative_name(real.strip_prefix(&real_root).ok()?)) {
                Some(real) if real == name => {}
                Some(real) if !real.starts_with("charts/") => {
                    _ = self.links.insert(name.clone(), real)
                }
                _ => _ = self.foreign_files.insert(name.clone()),
            }
            self.add(name, files::read(entry.path(), self.bytes_left)?, 0)?;
        }
        self.links
            .retain(|name, real| name.starts_with("templates/") && self.files.contains_key(real));
        Ok(())
    }

    fn add(&mut self, name: String, content: Vec<u8>, nesting: usize) -> Result<()> {
        self.bytes_left = self.bytes_left.saturating_sub(content.len() as u64);
        let is_dependency =
            Path::new(&name).parent().is_some_and(|folder| folder.ends_with("charts"));
        if is_dependency && name.ends_with(".tgz") {
            let folder = format!("{name}.unpacked/");
            return self
                .unpack(&folder, &content, nesting + 1)
                .with_context(|| format!("cannot unpack {name}"));
        }
        self.files.insert(name, content);
        Ok(())
    }

    fn unpack(&mut self, folder: &str, archive: &[u8], nesting: usize) -> Result<()> {
        if nesting > MAX_ARCHIVE_NESTING {
            bail!("archives are nested more than {MAX_ARCHIVE_NESTING} deep");
        }
        self.packed.push(folder.into());
        let tar =
            files::read_limited(flate2::read::MultiGzDecoder::new(archive), 0, self.bytes_left)?;
        for entry in tar::Archive::new(tar.as_slice()).entries()? {
            let entry = entry?;
            // Everything in a chart archive is under one folder, named after the chart.
            let name = relative_name(&entry.path()?)
                .and_then(|name| Some(name.split_once('/')?.1.to_owned()));
            if let Some(name) = name.filter(|_| entry.header().entry_type().is_file()) {
                self.add(
                    format!("{folder}{name}"),
                    files::read_limited(entry, 0, self.bytes_left)?,
                    nesting,
                )?;
            }
        }
        Ok(())
    }
}

/// None for a path that could lead out of the chart.
fn relative_name(path: &Path) -> Option<String> {
    let parts =
        path.components().filter(|part| *part != Component::CurDir).map(|part| match part {
            Component::Normal(name) => name.to_str(),
            _ => None,
        });
    Some(parts.collect::<Option<Vec<_>>>()?.join("/"))
}
