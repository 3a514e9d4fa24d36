//! Commands that must not run a second time: they destroy data, or fail on what the first run made.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::api;
use super::program::{ENTRY_POINT, Program};
use super::shell::{Call, Command, base_name};
use crate::yaml::DocumentSpan;

/// A program's names, and then the words that must follow it. `|` parts alternatives, and a word
/// after `!` must not be there.
const DESTROYS: &[&str] = &[
    "dropdb|pg_restore|mongorestore|mkfs|mkfs.ext4|mkfs.xfs",
    "mysqladmin|mariadb-admin|dbmate|migrate drop",
    "redis-cli|valkey-cli|keydb-cli flushall|flushdb",
    "manage.py|django-admin flush|reset_db",
    "rails|rake db:drop|db:reset|db:purge|db:setup|db:migrate:reset|db:schema:load|db:seed:replant",
    "artisan migrate:fresh|migrate:refresh|migrate:reset|db:wipe",
    "console doctrine:database:drop|doctrine:schema:drop|doctrine:fixtures:load !--append",
    "prisma reset|--force-reset",
    "sequelize|sequelize-cli|typeorm db:drop|db:migrate:undo:all|schema:drop",
    "mix ecto.drop|ecto.reset",
    "flyway clean",
    "liquibase drop-all|dropall",
    "alembic downgrade",
    "goose|kong|rabbitmqctl reset|force_reset",
    "dotnet database drop",
    "airflow resetdb",
    "airflow|wp db reset|drop",
    "drush site:install|site-install|si|sql:drop|sql-drop",
    "bench drop-site|reinstall|restore",
    "bench new-site --force",
    "etcdctl|etcdutl|influx|influxd|pgbackrest|restic|velero restore",
    "kafka-topics|kafka-topics.sh --delete",
    "hdfs namenode -format",
    "mc|aws|gsutil rb",
    "helm uninstall|delete",
    "kubectl|oc replace --force",
];
const FAILS_AGAIN: &[&str] = &[
    "createdb|createuser",
    "mysqladmin|mariadb-admin create",
    "helm install !--dry-run !--generate-name !-g !plugin",
    "kubectl|oc create !--dry-run !token",
    "kafka-topics|kafka-topics.sh --create !--if-not-exists",
    "mc mb !--ignore-existing !-p",
    "aws|gsutil mb",
    "bench new-site",
    "manage.py|django-admin createsuperuser",
    "occ maintenance:install",
    "rabbitmqctl add_user",
    "vault operator init !-status",
    "cockroach init",
    "influx setup",
];
pub const DATABASE_CLIENTS: &[&str] = &[
    "clickhouse", "clickhouse-client", "cockroach", "cqlsh", "influx", "mariadb", "mongo",
    "mongosh", "mysql", "psql", "sqlcmd", "sqlite3", "sqlplus", "ysqlsh",
];
/// Deleting one of these loses data, or a key that other data depends on.
const HOLD_DATA: &[&str] =
    &["namespaces", "persistentvolumeclaims", "persistentvolumes", "secrets"];

static DROPS: LazyLock<Regex> = LazyLock::new(|| {
    let sql = r"\b(drop\s+(database|schema|table|keyspace)|truncate)\s";
    Regex::new(&format!(r"{sql}|\.(dropdatabase|drop)\(\)")).expect("a fixed pattern")
});
static CREATES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\bcreate\s+(database|schema|table|keyspace|role|user)\s+(if\s)?")
        .expect("a fixed pattern")
});

#[derive(Debug, Clone)]
pub struct RerunHazard<'a> {
    pub span: DocumentSpan<'a>,
    /// If not, it fails the second time.
    pub destroys_data: bool,
}

/// The programs and verbs that make a hazard, in small letters.
pub fn words_of_rerun_hazards() -> impl Iterator<Item = &'static str> {
    let patterns = DESTROYS.iter().chain(FAILS_AGAIN).chain(DATABASE_CLIENTS);
    patterns.flat_map(|pattern| pattern.split([' ', '|']))
}

pub fn hazard<'a>(program: &Program<'_, 'a>) -> Option<RerunHazard<'a>> {
    let calls =
        || program.trace.calls.iter().filter(|call| call.is_planned && !call.command.is_inert());
    let destructive = calls().find(|call| destroys(&call.command, program));
    // Behind a check, or with its failure ignored, a second `create` does no harm.
    let is_unguarded = |call: &&Call| call.is_sure && call.is_fatal;
    let call = destructive
        .or_else(|| calls().filter(is_unguarded).find(|it| creates(&it.command, program)))?;
    let span = program.span_of(&call.command, call.command.program());
    Some(RerunHazard { span, destroys_data: destructive.is_some() })
}

fn destroys(command: &Command, program: &Program) -> bool {
    let requests = api::requests(command);
    let mut deleted = requests.iter().filter(|it| it.deletes()).flat_map(|it| &it.operands);
    let deletes_by_url =
        command.program() == "curl" && command.words.iter().any(|it| it.ends_with("DELETE"));
    fits_any(DESTROYS, command)
        || statements(command, program).is_some_and(|sql| DROPS.is_match(&sql))
        || deleted.any(|operand| HOLD_DATA.contains(&&*operand.resource))
        || deletes_by_url && requests.is_empty()
        || empties_a_claim(command, program)
}

fn creates(command: &Command, program: &Program) -> bool {
    let has = |text: &str| command.words.iter().any(|word| word.contains(text));
    // psql goes on after an error in a file, unless it is told to stop.
    let stops_at_errors = command.program() != "psql" || has("ON_ERROR_STOP") || has("-c");
    let is_unguarded = |sql: String| {
        !["not exists (", "not exists(", "exception", "\\gexec"]
            .iter()
            .any(|guard| sql.contains(guard))
            && CREATES.captures_iter(&sql).any(|found| found.get(2).is_none())
    };
    let gets_a_new_name =
        command.input.as_ref().is_some_and(|input| input.contains("generateName"));
    fits_any(FAILS_AGAIN, command) && !gets_a_new_name
        || stops_at_errors && statements(command, program).is_some_and(is_unguarded)
}

/// What a database's client is given to run, in small letters and without comments.
fn statements(command: &Command, program: &Program) -> Option<String> {
    command.words.iter().find(|word| DATABASE_CLIENTS.contains(&name_of(word)))?;
    let paths = command.arguments().iter().filter_map(|word| word.rsplit('=').next());
    let files =
        paths.filter_map(|path| program.env.file(path)).map(|file| file.content.into_owned());
    let texts =
        command.words.iter().cloned().chain(command.input.as_deref().map(Into::into)).chain(files);
    let text = texts.collect::<Vec<_>>().join("\n").to_lowercase();
    Some(
        text.lines()
            .filter(|line| !line.trim_start().starts_with("-- "))
            .collect::<Vec<_>>()
            .join("\n"),
    )
}

fn empties_a_claim(command: &Command, program: &Program) -> bool {
    let is_recursive = |word: &String| word.starts_with('-') && word.contains(['r', 'R']);
    let container = program.container;
    let is_claim = |mount: &_| {
        container.volume(*mount).is_some_and(|it| it.get("persistentVolumeClaim").is_some())
    };
    let mut claims = container
        .node
        .items_at(&["volumeMounts"])
        .filter(is_claim)
        .filter_map(|it| it.text_at(&["mountPath"]));
    let is_all_of = |word: &str, folder: &str| {
        word.trim_end_matches(['*', '/']) == folder.trim_end_matches('/')
    };
    command.program() == "rm"
        && command.arguments().iter().any(is_recursive)
        && claims.any(|folder| command.arguments().iter().any(|word| is_all_of(word, folder)))
}

fn name_of(word: &str) -> &str {
    base_name(word).trim_end_matches(ENTRY_POINT)
}

fn fits_any(patterns: &[&str], command: &Command) -> bool {
    static PROGRAMS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let firsts = DESTROYS.iter().chain(FAILS_AGAIN).filter_map(|it| it.split(' ').next());
        firsts.flat_map(|it| it.split('|')).collect()
    });
    command.words.iter().any(|word| PROGRAMS.contains(&*name_of(word).to_ascii_lowercase()))
        && patterns.iter().any(|pattern| fits(pattern, command))
}

/// The program may be anywhere in the command, as in `bundle exec rake db:reset`. One that takes no
/// telling word has to be first, since it could as well be an argument.
fn fits(pattern: &str, command: &Command) -> bool {
    let is_one_of = |alternatives: &str, word: &str| {
        alternatives.split('|').any(|it| it.eq_ignore_ascii_case(word))
    };
    let (programs, terms) = pattern.split_once(' ').unwrap_or((pattern, ""));
    let is_first = |at: usize| at == 0 || at == 1 && command.words[0].ends_with(ENTRY_POINT);
    let start = command.words.iter().position(|word| is_one_of(programs, name_of(word)));
    start.filter(|&at| is_first(at) || !terms.is_empty()).is_some_and(|start| {
        let has = |term: &str| {
            command.words[start + 1..]
                .iter()
                .any(|it| is_one_of(term, it.split('=').next().unwrap_or(it)))
        };
        terms
            .split_whitespace()
            .all(|term| term.strip_prefix('!').map_or_else(|| has(term), |term| !has(term)))
    })
}
