//! Reads rendered manifests from standard input or from files.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::files;
use crate::analysis::{ManifestSource, Manifests};
use crate::manifest::{Gitops, Stream};
use crate::text::source::{BOM, Source};

pub fn from_stdin(limit: u64) -> Result<Manifests<'static>> {
    Ok(Manifests {
        source: Source::decode(files::read_stdin(limit)?)?.into(),
        from: ManifestSource::Pipe,
    })
}

pub fn from_files(paths: &[PathBuf], limit: u64) -> Result<Manifests<'static>> {
    if let [path] = paths {
        let source = Source::decode(files::read(path, limit)?)?.into();
        return Ok(Manifests {
            source,
            from: ManifestSource::Files(vec![(0, files::shown(path).into())]),
        });
    }
    let (mut text, mut starts) = (String::new(), Vec::new());
    for path in paths {
        // Each is checked alone, so that an error has its own file's line.
        let read = || {
            let source = Source::decode(files::read(path, limit)?)?;
            Stream::read(&source)?.objects(Gitops::Off)?;
            anyhow::Ok(source)
        };
        let source = read().with_context(|| files::shown(path))?;
        starts.push((text.len(), files::shown(path).into()));
        text.extend([source.text().trim_start_matches(BOM), "\n---\n"]);
        if text.len() as u64 > limit {
            bail!("together these files are larger than --max-input-size allows");
        }
    }
    Ok(Manifests { source: Source::new(text).into(), from: ManifestSource::Files(starts) })
}
