//! The Helm that runs us as its post-renderer. It tells us nothing, so we look at its process, and
//! have that same program answer our questions with its own credentials.

mod ancestors;
mod args;
mod look;
mod probes;
mod records;
mod second_render;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

pub use args::{HelmArgs, Purpose};
pub use look::Look;

use super::{Limits, process};

/// For one question to the cluster, unless `--command-timeout` is shorter.
const CLUSTER_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Caller {
    pub pid: u32,
    pub args: HelmArgs,
    program: PathBuf,
    directory: Option<PathBuf>,
    environment: Vec<OsString>,
}

/// Why a question got no answer. Helm's own message is left out, since it may quote a secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unanswered {
    #[error("no answer in {0} s")]
    TimedOut(u64),
    #[error("this user is not allowed to")]
    Forbidden,
    #[error("there is no such release")]
    NoRelease,
    #[error("`helm {0}` failed")]
    Failed(&'static str),
    #[error("its values come from standard input or a pipe")]
    NotRepeatable,
    #[error("no temporary folder could be written")]
    NoScratch,
}

impl Caller {
    /// Starts a command that reaches the cluster as the caller does. The verb is always one of
    /// ours, and none of them writes.
    fn command(&self, verb: &'static str) -> Question {
        let mut command = Command::new(&self.program);
        command.arg(verb).args(&self.args.cluster_flags);
        // A wrapper script may have changed our variables and our directory, but not Helm's.
        if !self.environment.is_empty() {
            let variables =
                self.environment.iter().filter_map(|entry| entry.to_str()?.split_once('='));
            command.env_clear().envs(variables);
        }
        command.envs(self.args.token.iter().map(|token| ("HELM_KUBETOKEN", token)));
        self.directory.iter().for_each(|directory| _ = command.current_dir(directory));
        Question { verb, command }
    }
}

struct Question {
    verb: &'static str,
    command: Command,
}

impl Question {
    fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.command.args(arguments.into_iter().map(Into::into));
        self
    }

    fn ask_briefly(self, input: &[u8], limits: Limits) -> Result<String, Unanswered> {
        self.ask(input, Limits { time: limits.time.min(CLUSTER_TIMEOUT), ..limits })
    }

    fn ask(mut self, input: &[u8], limits: Limits) -> Result<String, Unanswered> {
        let output = process::run(&mut self.command, input, limits)
            .map_err(|_| Unanswered::TimedOut(limits.time.as_secs()))?;
        // Helm exits with 1 whatever went wrong, so only its message tells these apart.
        match output.stderr {
            _ if output.succeeded => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            message if message.contains(" is forbidden: ") => Err(Unanswered::Forbidden),
            message if message.contains("release: not found") => Err(Unanswered::NoRelease),
            _ => Err(Unanswered::Failed(self.verb)),
        }
    }
}
