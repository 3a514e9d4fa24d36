//! The Helm 4 plugin that points at this binary.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::files;
use super::helm::Helm;

const NAME: &str = "jobsweep";
const TYPE: &str = "postrenderer/v1";

pub struct Plugin {
    /// Helm's plugin folder.
    pub folder: PathBuf,
}

impl Plugin {
    pub fn home(&self) -> PathBuf {
        self.folder.join(NAME)
    }

    fn manifest(&self) -> PathBuf {
        self.home().join("plugin.yaml")
    }

    pub fn install(&self) -> Result<()> {
        self.refuse_foreign()?;
        let binary = env::current_exe().context("cannot tell where this binary is")?;
        fs::create_dir_all(self.home())
            .with_context(|| format!("cannot create {}", self.home().display()))?;
        let manifest = json!({
            "apiVersion": "v1",
            "type": TYPE,
            "name": NAME,
            "version": env!("CARGO_PKG_VERSION"),
            "runtime": "subprocess",
            "runtimeConfig": {"platformCommand": [{"command": self.command_for(&binary)?}]},
        });
        files::replace(&self.manifest(), |out| {
            out.write_all(crate::yaml::to_yaml(&manifest).as_bytes())
        })
    }

    /// Helm splits a plugin's command at spaces and then expands variables, so it can reach a
    /// path with a space or a `$` only through a link.
    fn command_for(&self, binary: &Path) -> Result<String> {
        if let Some(path) = binary.to_str().filter(|path| !path.contains([' ', '$'])) {
            return Ok(path.into());
        }
        let link = self.home().join(link_name());
        _ = fs::remove_file(&link);
        #[cfg(unix)]
        let linked = std::os::unix::fs::symlink(binary, &link);
        #[cfg(not(unix))]
        let linked = fs::copy(binary, &link);
        linked.with_context(|| format!("cannot write {}", link.display()))?;
        Ok(format!("${{HELM_PLUGIN_DIR}}/{}", link_name()))
    }

    /// Returns whether it was installed.
    pub fn uninstall(&self) -> Result<bool> {
        self.refuse_foreign()?;
        match fs::remove_file(self.manifest()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            result => {
                result.with_context(|| format!("cannot remove {}", self.manifest().display()))?
            }
        }
        _ = fs::remove_file(self.home().join(link_name()));
        // This fails, as it should, if the user keeps other files there.
        _ = fs::remove_dir(self.home());
        Ok(true)
    }

    /// The folder of a plugin of our name that `helm plugin install` made. It is Helm's to change,
    /// and a second one of that name would keep Helm from loading any.
    pub fn installed_by_helm(&self) -> Option<PathBuf> {
        let (home, _) = self.manifests().find(|(home, manifest)| {
            // Ours is one command for every platform, in a folder that is no link and no clone.
            let is_like_ours = *home == self.home()
                && manifest["runtimeConfig"]["platformCommand"][0]["os"].is_null()
                && !home.is_symlink()
                && !home.join(".git").exists();
            manifest["name"] == NAME && manifest["type"] == TYPE && !is_like_ours
        })?;
        Some(home)
    }

    /// Each plugin's folder and manifest.
    fn manifests(&self) -> impl Iterator<Item = (PathBuf, Value)> {
        fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(|entry| {
            let text = fs::read(entry.path().join("plugin.yaml")).ok()?;
            Some((entry.path(), serde_yaml::from_slice(&text).unwrap_or_default()))
        })
    }

    fn refuse_foreign(&self) -> Result<()> {
        match fs::read_to_string(self.manifest()) {
            Ok(text) if !text.contains(TYPE) => {
                bail!("{} belongs to another plugin", self.manifest().display())
            }
            _ => Ok(()),
        }
    }

    /// Whether the folder holds a plugin in the format that Helm 3 loads.
    pub fn has_helm3_neighbours(&self) -> bool {
        self.manifests().any(|(_, manifest)| manifest["apiVersion"].is_null())
    }

    /// A Helm 3 on the PATH that uses the same folder.
    pub fn sharing_helm3(&self, like: &Helm) -> Option<PathBuf> {
        let path = env::var_os("PATH")?;
        let mut candidates = env::split_paths(&path).flat_map(|folder| {
            ["helm", "helm3", "helm-3", "helm-v3"]
                .map(|name| folder.join(name).with_extension(env::consts::EXE_EXTENSION))
        });
        candidates.find(|program| {
            let helm = Helm { program: program.into(), ..like.clone() };
            program.is_file()
                && helm.major_version().is_ok_and(|major| major == 3)
                && helm.plugin_folder().is_ok_and(|folder| folder == self.folder)
        })
    }
}

fn link_name() -> String {
    format!("{NAME}-link{}", env::consts::EXE_SUFFIX)
}
