//! Reading within a limit, and writing without losing what was there.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use super::scratch::{Claim, FILE_PREFIX};

pub fn read_limited(reader: impl Read, expected: u64, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if expected <= limit {
        bytes.try_reserve_exact(usize::try_from(expected)? + 1)?;
        reader.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    }
    if expected.max(bytes.len() as u64) > limit {
        let size = if limit >= 1 << 20 {
            format!("{} MiB", limit >> 20)
        } else {
            format!("{limit} bytes")
        };
        bail!("the input is larger than the limit of {size}; --max-input-size raises it");
    }
    Ok(bytes)
}

pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = || {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        read_limited(file, size, limit)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_stdin(limit: u64) -> Result<Vec<u8>> {
    // For a file, knowing the size spares growing the buffer. A pipe has none.
    #[cfg(unix)]
    let size = rustix::fs::fstat(io::stdin()).map_or(0, |status| status.st_size.unsigned_abs());
    #[cfg(windows)]
    let size = 0;
    read_limited(io::stdin().lock(), size.min(limit), limit).context("cannot read standard input")
}

/// A reader that has gone away wants no more, which is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match buffered(io::stdout().lock(), write) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn buffered(
    out: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    write(&mut out)?;
    out.flush()
}

/// Replaces a file in one step, keeping its permissions and any link to it. A device or a pipe,
/// such as `/dev/stderr`, is written directly.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let replace = || {
        if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
            || path.starts_with("/dev/fd")
            || path.parent() == Some(Path::new("/dev"))
        {
            return buffered(File::options().append(true).open(path)?, write);
        }
        PendingFile::new(path, write)?.put_in_place()
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// A file's new content, written beside it and with its permissions.
pub struct PendingFile {
    file: NamedTempFile,
    path: PathBuf,
    _claim: Claim,
}

impl PendingFile {
    pub fn new(
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Self> {
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let directory = path.parent().unwrap_or(&path);
        // Made like any new file, since a temporary one would be private to its owner.
        let create = |path: &Path| File::create_new(path);
        let mut file = tempfile::Builder::new().prefix(FILE_PREFIX).make_in(directory, create)?;
        let _claim = Claim::new(file.path());
        if let Ok(old) = fs::metadata(&path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        buffered(file.as_file_mut(), write)?;
        file.as_file().sync_all()?;
        Ok(Self { file, path, _claim })
    }

    #[cfg(unix)]
    pub fn keep_owner(&self, old: &fs::Metadata) -> io::Result<()> {
        use std::os::unix::fs::{MetadataExt, fchown};

        fchown(self.file.as_file(), Some(old.uid()), Some(old.gid()))
    }

    /// There a new file takes its rights from its folder.
    #[cfg(windows)]
    pub fn keep_owner(&self, _: &fs::Metadata) -> io::Result<()> {
        Ok(())
    }

    pub fn put_in_place(self) -> io::Result<()> {
        self.file.persist(&self.path).map(drop).map_err(|failure| failure.error)
    }
}

/// Without links, if it exists.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or(path.into())
}

/// A path that [`shown`] gave, from the top of the Git repository around the working directory.
pub fn from_repository_root(shown: &str) -> Option<String> {
    let here = std::env::current_dir().ok()?;
    let root = here.ancestors().find(|folder| folder.join(".git").exists())?;
    let path = Some(here.join(shown)).filter(|path| path.exists())?;
    // An absolute path may lead into the repository through a link.
    let mut spellings = [tidied(&path)].into_iter().chain(path.canonicalize());
    spellings.find_map(|spelling| spelling.strip_prefix(root).ok().map(with_slashes))
}

/// The path as CI wants it: relative to the working directory where it lies below it.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let tidy = tidied(path.strip_prefix(here).unwrap_or(path));
    if tidy.as_os_str().is_empty() { ".".into() } else { with_slashes(&tidy) }
}

/// Helm, Git and the report formats write a path in this way on Windows too.
pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() && !tidy.is_symlink() => {
                _ = tidy.pop()
            }
            other => tidy.push(other),
        }
    }
    tidy
}
