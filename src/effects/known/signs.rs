//! What the table asks of a call beyond its words: what it is fed, and where it writes.

use super::table::{Behaviour, always};
use super::{find, statements, tar};
use crate::effects::api;
use crate::effects::container_env::is_within;
use crate::effects::filters::is_inverted_grep;
use crate::effects::program::Program;
use crate::effects::shell::{Call, Command, Output, UNKNOWN, base_name, is_unknown};
use crate::yaml::Node;

/// Deleting one of these loses data, or a key that other data depends on.
const HOLD_DATA: &[&str] =
    &["namespaces", "persistentvolumeclaims", "persistentvolumes", "secrets"];
/// The sources of a volume that the next run finds as the last one left it.
const LASTING_VOLUMES: &[&str] = &["persistentVolumeClaim", "hostPath", "nfs"];
/// What a dump's path holds, and a migration's does not.
const BACKUP_WORDS: &[&str] = &["backup", "dump", "restore", "snapshot", ".bak"];
const PACKED_ENDINGS: &[&str] = &[".bz2", ".gz", ".xz", ".zst"];
/// Any program that is given one of these may make a key.
const KEY_MAKING_WORDS: &[&str] =
    &["-genkey", "-newkey", "genkey", "genpkey", "genrsa", "keygen", "rand", "get-random-password"];
const RANDOM_SOURCES: &[&str] = &[
    "/dev/random", "/dev/urandom", "random/uuid", "generate_key(", "os.urandom(", "randomBytes(",
    "secrets.token_", "SecureRandom.",
];

pub struct Signs<'s, 'a> {
    pub call: &'s Call,
    pub program: &'s Program<'s, 'a>,
    /// The call's words after the known program.
    pub arguments: &'s [String],
}

/// The test behind a sign of the table.
pub fn named(sign: &str) -> Option<fn(&Signs) -> bool> {
    Some(match sign {
        "<after-removal>" => |call| call.follows_removal(),
        "<creating-statement>" => {
            |call| statements::creates_unguarded(&Vec::from_iter(call.texts()).join("\n;"))
        }
        "<deletes-data>" => |call| call.deletes_data(),
        "<dump>" => |call| call.is_fed_a_dump(),
        "<erasing-code>" => |call| call.texts().any(|text| statements::code_erases(&text)),
        "<erasing-statement>" => |call| call.texts().any(|text| statements::erases(&text)),
        "<fed-flush>" => |call| call.is_fed_a_flush(),
        "<feeds-removal>" => |call| call.feeds_removal(),
        "<generated-name>" => |call| call.inputs().any(|input| input.contains("generateName")),
        "<into-claim>" => |call| call.destination().is_some_and(|path| call.is_in_claim(path)),
        "<into-remote>" => |call| places(&call.call.command).next_back().is_some_and(is_remote),
        "<listed-keys>" => |call| call.is_fed_listed_keys(),
        "<mounts-claim>" => |call| call.claims().next().is_some(),
        "<names-backup>" => |call| call.paths_read().any(names_backup),
        "<new-secret>" => |call| call.writes_secret() && call.follows_randomness(),
        "<output-is-read>" => |call| call.has_kept_output(),
        "<picks-files>" => |call| find::picks_files(call.arguments),
        "<random>" => |call| call.takes_random_text(),
        "<rotation-path>" => {
            |call| call.has_word(|word| word.ends_with("/rotate") || word.contains("/rotate-root"))
        }
        "<sets-password>" => |call| call.texts().any(|text| statements::sets_password(&text)),
        "<stops-on-error>" => |call| call.texts().any(|text| statements::stops_on_error(&text)),
        "<stored-unchecked>" => |call| call.has_kept_output() && call.is_unchecked(),
        "<unpacks-in-claim>" => |call| call.unpacks_in_claim(),
        "<whole-claim>" => |call| call.names_a_whole_claim(),
        _ => return None,
    })
}

/// Whether the call writes a new key into a file that lasts, without looking for the old one. Any
/// program can do that, so it has no row.
pub fn stores_new_key(call: &Call, program: &Program) -> bool {
    let command = &call.command;
    let signs = Signs { call, program, arguments: command.arguments() };
    let lasts = |path: &str| match &command.directory {
        Some(directory) if !path.starts_with('/') => signs.is_in_claim(directory),
        _ => signs.is_in_claim(path),
    };
    let repeats_key =
        || signs.pipeline().last().is_some_and(Command::is_inert) && signs.takes_random_text();
    // The trace does not tell whether an `echo` can be avoided.
    let is_unguarded = call.is_unavoidable || command.only_prints() && !program.trace.tests_files;
    is_unguarded
        && written_files(command).any(lasts)
        && (signs.pipeline().any(is_random) || repeats_key())
}

impl<'s> Signs<'s, '_> {
    pub fn shows(&self, sign: &str) -> bool {
        named(sign).is_some_and(|test| test(self))
    }

    fn has_word(&self, test: impl Fn(&str) -> bool) -> bool {
        self.arguments.iter().any(|word| test(word))
    }

    fn has_kept_output(&self) -> bool {
        self.call.command.output != Output::Shown
    }

    fn inputs(&self) -> impl Iterator<Item = &'s str> {
        self.pipeline().filter_map(|command| command.input.as_deref())
    }

    fn is_fed_a_flush(&self) -> bool {
        let lines = self.inputs().flat_map(str::lines);
        let mut verbs = lines.filter_map(|line| line.split_whitespace().next());
        verbs.any(|verb| matches!(&*verb.to_ascii_lowercase(), "flushall" | "flushdb"))
    }

    fn is_fed_listed_keys(&self) -> bool {
        let mut words = self.pipeline().skip(1).flat_map(|feeder| &feeder.words);
        words.any(|word| word == "--scan" || word.eq_ignore_ascii_case("keys"))
    }

    fn deletes_data(&self) -> bool {
        let requests = api::requests(&self.call.command);
        let mut deleted = requests
            .iter()
            .filter(|request| request.deletes())
            .flat_map(|request| &request.operands);
        let has = |text| self.has_word(|word| word.contains(text));
        let names_method = |flag: &str| {
            flag.starts_with('-')
                && ["X", "--request", "--method"].iter().any(|ending| flag.ends_with(ending))
        };
        let is_deletion = |pair: &[String]| match pair[1].strip_suffix("DELETE") {
            Some("") => names_method(&pair[0]),
            flag => flag.is_some_and(|joined| names_method(joined.trim_end_matches('='))),
        };
        let deletes_by_url = self.call.command.words.windows(2).any(is_deletion)
            || has("Method-Override: DELETE")
            || has("/_delete_by_query") && has("match_all");
        deleted.any(|operand| HOLD_DATA.contains(&&*operand.resource))
            || deletes_by_url && requests.is_empty()
    }

    /// The call, and those that are piped into it.
    fn pipeline(&self) -> impl Iterator<Item = &'s Command> {
        self.pipeline_to(&self.call.command)
    }

    fn pipeline_to(&self, last: &'s Command) -> impl Iterator<Item = &'s Command> {
        let calls = &self.program.trace.calls;
        std::iter::successors(Some(last), |command| Some(&*calls[command.feeder?].command))
    }

    /// The words of its pipeline that may name what it reads.
    fn paths_read(&self) -> impl Iterator<Item = &'s str> {
        self.pipeline().flat_map(|command| {
            command.arguments().iter().map(String::as_str).chain(command.input_file.as_deref())
        })
    }

    fn earlier_calls(&self) -> impl Iterator<Item = &'s Call> {
        self.program.trace.calls.iter().take_while(|call| !std::ptr::eq(*call, self.call))
    }

    fn is_unchecked(&self) -> bool {
        !self.call.is_tested() && !self.call.is_fatal && !self.call.is_in_condition
    }

    /// Its arguments, its input and the mounted files that it names, in small letters.
    fn texts(&self) -> impl Iterator<Item = String> {
        let command = &self.call.command;
        let values = self.arguments.iter().map(|word| match word.strip_prefix("--") {
            Some(comment) if comment.starts_with(char::is_whitespace) => word,
            Some(flag) => flag.split_once('=').map_or("", |(_, value)| value),
            None if word.starts_with('-') => word.get(2..).unwrap_or_default(),
            None => word,
        });
        let paths = values.clone().filter_map(|value| value.rsplit([' ', '=', '@']).next());
        let files = paths.filter_map(|path| self.program.env.file(path));
        let texts = values.chain(command.input.as_deref()).map(str::to_lowercase);
        texts.chain(files.map(|file| file.content.to_lowercase()))
    }

    /// A file that the release shows is judged by its statements instead.
    fn is_fed_a_dump(&self) -> bool {
        let is_dump = |path: &str| {
            (names_backup(path)
                || PACKED_ENDINGS.iter().any(|ending| path.to_lowercase().contains(ending)))
                && self.program.env.file(path).is_none()
        };
        let command = &self.call.command;
        let pairs = command.words.windows(2).filter_map(|pair| {
            let (flag, word) = (pair[0].as_str(), pair[1].as_str());
            let starts =
                ["--file=", "--queries-file=", "source ", "SOURCE ", "\\i ", ".read ", ".restore "];
            let attached = starts.iter().find_map(|start| word.strip_prefix(start));
            attached.or(matches!(flag, "-f" | "-i" | "--file").then_some(word))
        });
        let gives_dump = |feeder: &Command| {
            let mut paths = feeder.arguments().iter().filter(|word| word.contains(['/', '.']));
            always(feeder.program(), Behaviour::Unpacks)
                || feeder.program().contains("dump")
                || !feeder.only_prints() && paths.any(|path| is_dump(path))
        };
        pairs.chain(command.input_file.as_deref()).any(is_dump)
            || self.pipeline().skip(1).any(gives_dump)
            || self.texts().any(|text| text.trim_start().starts_with("restore database "))
    }

    fn writes_secret(&self) -> bool {
        let names_secret = |command: &Command| {
            let says_so =
                |word: &String| matches!(word.split('/').next(), Some("secret" | "secrets"));
            let only_reads = || api::requests(command).iter().any(api::ApiRequest::only_reads);
            command.words.iter().any(says_so) && !only_reads()
                || command
                    .input
                    .as_ref()
                    .is_some_and(|input| input.contains("kind: Secret") && is_unknown(input))
        };
        let reads_file = |command: &Command| {
            command.words.iter().any(|word| {
                ["--from-file", "--from-env-file", "--key"]
                    .iter()
                    .any(|flag| word.starts_with(flag))
            })
        };
        self.pipeline().any(names_secret)
            && (self.takes_unseen_text() || self.pipeline().any(reads_file))
    }

    fn takes_unseen_text(&self) -> bool {
        let source = self.pipeline().last().and_then(|command| command.input.as_deref());
        let words = self.pipeline().flat_map(|command| &command.words).map(String::as_str);
        words.chain(source).any(is_unknown)
    }

    /// Whether every run has made up a key by then. One that first looks for the old key has not.
    fn follows_randomness(&self) -> bool {
        self.earlier_calls().any(|call| call.is_unavoidable && is_random(&call.command))
    }

    fn takes_random_text(&self) -> bool {
        self.takes_unseen_text() && self.follows_randomness()
    }

    /// Where the container may write to a volume that lasts.
    fn claims(&self) -> impl Iterator<Item = &'s str> {
        let container = self.program.container;
        let lasts = move |mount: &Node<'s>| {
            !mount.get("readOnly").is_some_and(Node::is_true)
                && container.volume(*mount).is_some_and(|volume| volume.states_any(LASTING_VOLUMES))
        };
        let mounts = container.node.items_at(&["volumeMounts"]).filter(lasts);
        mounts.filter_map(|mount| Some(mount.text_at(&["mountPath"])?.trim_end_matches('/')))
    }

    fn is_in_claim(&self, path: &str) -> bool {
        self.claims().any(|claim| is_within(path, claim))
    }

    fn names_a_whole_claim(&self) -> bool {
        let command = &self.call.command;
        let mut folders = self.arguments.iter().filter_map(|word| match word.as_str() {
            "*" | "./*" | "." => command.directory.as_deref(),
            path => Some(path.trim_end_matches(['*', '/'])),
        });
        folders.any(|folder| self.claims().any(|claim| claim == folder))
    }

    /// The last absolute path that it names, or else where it runs.
    fn destination(&self) -> Option<&'s str> {
        let command = &*self.call.command;
        let named = places(command).next_back().filter(|place| place.starts_with('/'));
        let written = command.output_file.as_deref().filter(|_| command.program() != "git");
        named.or(written.filter(|path| path.starts_with('/'))).or(command.directory.as_deref())
    }

    fn unpacks_in_claim(&self) -> bool {
        let is_in_claim = |folder: &str| match &self.call.command.directory {
            _ if folder.starts_with('/') => self.is_in_claim(folder),
            // A folder that only running it would reveal may well be there.
            _ if is_unknown(folder) => self.claims().next().is_some(),
            here => here.as_ref().is_some_and(|here| self.is_in_claim(&format!("{here}/{folder}"))),
        };
        tar::overwritten_folders(self.arguments).into_iter().any(is_in_claim)
    }

    /// Whether `rm` is given what it prints, through `xargs` or a loop, and at most `grep -v`.
    fn feeds_removal(&self) -> bool {
        let removes_its_input = |command: &&Command| {
            command.program() == "rm" && command.arguments().contains(&UNKNOWN.to_string())
        };
        let removals = self.program.commands().filter(removes_its_input);
        removals
            .filter_map(|rm| self.pipeline_to(rm).skip(1).find(|feeder| !is_inverted_grep(feeder)))
            .any(|source| *source == *self.call.command)
    }

    fn follows_removal(&self) -> bool {
        let removals = self.earlier_calls().filter(|call| call.command.program() == "rm");
        let mut removed = removals.flat_map(|call| call.command.arguments());
        removed.any(|path| {
            let path = path.trim_end_matches(['*', '/']);
            self.destination()
                .is_some_and(|target| path.starts_with('/') && is_within(target, path))
                || self.call.command.words.last().is_some_and(|last| base_name(last) == path)
        })
    }
}

fn is_random(command: &Command) -> bool {
    let texts = command.words.iter().map(String::as_str).chain(command.input_file.as_deref());
    // Many Java programs are started with this source of entropy, and make no key.
    let mut texts = texts.filter(|text| !text.contains("java.security.egd"));
    let makes_key = |text: &str| {
        KEY_MAKING_WORDS.contains(&text)
            || RANDOM_SOURCES.iter().any(|source| text.contains(source))
    };
    always(command.program(), Behaviour::MakesKey) || !command.only_prints() && texts.any(makes_key)
}

fn written_files(command: &Command) -> impl Iterator<Item = &str> {
    let program = command.program();
    let named = command.arguments().iter().filter_map(move |word| match program {
        "tee" if !word.starts_with('-') => Some(word.as_str()),
        "dd" => word.strip_prefix("of="),
        _ => None,
    });
    named.chain(command.output_file.as_deref().filter(|_| command.output == Output::File))
}

fn names_backup(path: &str) -> bool {
    // In capitals, it is part of a Maven version.
    let path = path.replace("-SNAPSHOT", "").to_lowercase();
    !path.starts_with("--exclude") && BACKUP_WORDS.iter().any(|word| path.contains(word))
}

/// The absolute paths and the remote places among its arguments.
fn places(command: &Command) -> impl DoubleEndedIterator<Item = &str> {
    command
        .arguments()
        .iter()
        .map(String::as_str)
        .filter(|word| word.starts_with('/') || is_remote(word))
}

/// As in `s3://bucket` and `host:path`. A web address is rather an endpoint or a source.
fn is_remote(word: &str) -> bool {
    word.contains(':') && !word.starts_with(['/', '-']) && !word.starts_with("http")
}
