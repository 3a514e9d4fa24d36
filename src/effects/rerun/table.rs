//! The commands that must not run twice. A new tool is one row.

use Harm::{Destroys, Fails, Replaces};

/// What a second run does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    /// It destroys data, whatever check stands before it.
    Destroys,
    /// It writes over what has changed since the first run, unless it stands behind a check.
    Replaces,
    /// It fails on what the first run made, unless it stands behind a check or may fail.
    Fails,
}

/// The harm, the program, its verb, and the guard that makes it harmless.
///
/// `|` parts alternatives, and a closing `*` stands for any ending. Each word of the verb must
/// follow the program, in any order and letter case, and no word of the guard may. A word in angle
/// brackets is one of the [`signs`](super::signs).
pub type Row = (Harm, &'static str, &'static str, &'static str);

/// With one of these, any program only says what it would do.
pub const REHEARSALS: &str = "--help|--dry-run|--dryrun";

/// The programs that take statements.
const CLIENTS: &str = "clickhouse|clickhouse-client|cockroach|cqlsh|cypher-shell|influx|mariadb|\
    mongo|mongosh|mysql|mysqlsh|psql|sqlcmd|sqlite3|sqlplus|ysqlsh";
const INTERPRETERS: &str = "manage.py|node|php|python|python3|rails|ruby";
const KUBECTL: &str = "kubectl|oc";
const REDIS: &str = "keydb-cli|redis-cli|valkey-cli";
const VAULT: &str = "bao|openbao|vault";

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    // Dropping, flushing and deleting
    (Destroys, CLIENTS, "<erasing-statement>", ""),
    (Destroys, INTERPRETERS, "<erasing-code>", ""),
    (Destroys, "dropdb|mkfs|wipefs", "", "<only-version>"),
    (Destroys, "mysqladmin|mariadb-admin|dbmate|migrate", "drop", ""),
    (Destroys, REDIS, "flushall|flushdb", "acl|command|config|get|set"),
    (Destroys, REDIS, "del|unlink <listed-keys>", ""),
    (Destroys, "manage.py|django-admin", "flush|reset_db|reset_schema", ""),
    (Destroys, "rails|rake", "db:drop|db:drop:*|db:reset|db:purge|db:setup|db:migrate:reset|db:schema:load|db:seed:replant|db:truncate_all", ""),
    (Destroys, "artisan", "migrate:fresh|migrate:refresh|migrate:reset|db:wipe", ""),
    (Destroys, "console", "doctrine:database:drop|doctrine:schema:drop|doctrine:fixtures:load", "--append|--dump-sql"),
    (Destroys, "prisma", "reset|--force-reset", ""),
    (Destroys, "sequelize|sequelize-cli|typeorm", "db:drop|db:migrate:undo:all|db:seed:undo:all|schema:drop", ""),
    (Destroys, "knex", "migrate:rollback", ""),
    (Destroys, "mix", "ecto.drop|ecto.reset", ""),
    (Destroys, "flyway", "clean", ""),
    (Destroys, "liquibase", "drop-all|dropall", ""),
    (Destroys, "alembic", "downgrade", "--sql"),
    (Destroys, "goose|kong|rabbitmqctl", "reset|force_reset", ""),
    (Destroys, "dotnet", "database drop", ""),
    (Destroys, "airflow", "resetdb", ""),
    (Destroys, "airflow|wp", "db reset|drop", ""),
    (Destroys, "drush", "site:install|site-install|si|sql:drop|sql-drop", ""),
    (Destroys, "bench", "drop-site|reinstall|restore", ""),
    (Destroys, "bench", "new-site --force", ""),
    (Destroys, "hdfs", "namenode -format", "-noninteractive"),
    (Destroys, "hdfs", "namenode -format -force", ""),
    (Destroys, "rm", "<whole-claim>", "{}"),
    (Destroys, "find", "-delete|rm <whole-claim>", "-mtime|-mmin|-ctime|-atime|-name|-iname|-path|-regex|-empty"),
    (Destroys, "helm", "uninstall|delete", "plugin"),
    (Destroys, KUBECTL, "replace --force", ""),
    (Destroys, KUBECTL, "<deletes-data>", ""),

    // Removing or resetting remote data
    (Destroys, "curl|wget", "<deletes-data>", ""),
    (Destroys, "aws|aws-cli|gsutil|mc|mcli|s3cmd|s5cmd", "rb", ""),
    (Destroys, "aws|aws-cli|gcloud|gsutil|mc|mcli|s3cmd|s5cmd|azcopy", "rm|del|remove", "admin|alias|config|event|ilm|policy|tag|--older-than"),
    (Destroys, "aws|aws-cli", "delete-bucket|delete-object|delete-objects|delete-table|delete-queue|delete-stream|purge-queue", ""),
    (Destroys, "az", "storage delete|delete-batch", ""),
    (Destroys, "rclone", "purge|delete", "config|--min-age|-n"),
    (Destroys, "hdfs|hadoop", "-rm|-rmr", ""),
    (Destroys, "rsync", "--del|--delete|--delete-* <into-claim>|<into-remote>", "-n"),
    (Destroys, "aws|aws-cli|s3cmd|s5cmd", "sync --delete|--delete-removed <into-claim>|<into-remote>", ""),
    (Destroys, "gcloud|gsutil", "rsync -d|--delete-unmatched-destination-objects <into-claim>|<into-remote>", "-n"),
    (Destroys, "rclone", "sync <into-claim>|<into-remote>", "-n"),
    (Destroys, "mc|mcli", "mirror --remove", ""),
    (Destroys, "git", "push --force|-f|--mirror", ""),
    (Destroys, "kafka-topics|kafka-consumer-groups", "--delete|--delete-offsets", ""),
    (Destroys, "kafka-consumer-groups", "--reset-offsets --execute", ""),
    (Destroys, "kafka-delete-records|kafka-streams-application-reset", "", ""),
    (Destroys, "rpk", "topic|group delete|seek|trim-prefix", "acl"),
    (Destroys, "pulsar-admin", "topics|namespaces delete|truncate|clear-backlog|reset-cursor", ""),
    (Destroys, "nats", "stream|kv purge|rm|del", ""),
    (Destroys, "rabbitmqctl|rabbitmqadmin", "purge|purge_queue|delete_queue|delete_vhost", ""),
    (Destroys, "celery", "purge", ""),
    (Destroys, "etcdctl", "del --prefix|--from-key", ""),
    (Destroys, "consul", "kv delete -recurse", ""),
    (Destroys, "zkcli|zookeeper-shell", "deleteall|rmr", ""),
    (Destroys, REDIS, "cluster reset", ""),
    (Destroys, "influx", "delete", "auth|config"),
    (Destroys, VAULT, "secrets|kv disable|destroy", ""),
    (Destroys, "pulumi|terraform|tofu", "destroy|-destroy", "plan|preview"),

    // Importing a dump
    (Destroys, "pg_restore", "", "--list|<dash-l>|<only-version>"),
    (Destroys, "mongorestore|myloader", "", "<only-version>"),
    (Destroys, "mongoimport", "--drop", ""),
    (Destroys, "clickhouse-backup|etcdctl|etcdutl|influx|influxd|pgbackrest|restic|velero", "restore|restore_remote", "describe|get|logs"),
    (Replaces, CLIENTS, "<dump>", ""),
    (Replaces, "mongoimport|mysqlimport|mariadb-import|pgloader|impdp|arangorestore|sstableloader", "", "--mode|--upsert|--upsertfields|--ignore|<only-version>"),
    (Replaces, "mysqlsh", "load-dump|import-table", ""),
    (Replaces, "gcloud", "sql|firestore import", ""),
    (Replaces, "elasticdump", "--output=http*", ""),
    (Replaces, "tar", "-x*|-zx*|xf|xzf|xvf|xvzf|zxf|zxvf|--extract -c|--directory <names-backup> <into-claim>", "-k|--keep-old-files|--skip-old-files"),
    (Replaces, "neo4j-admin", "load|restore|import", ""),
    (Replaces, "consul|nomad|bao|vault", "snapshot restore", ""),
    (Replaces, "wal-g", "backup-fetch", ""),
    (Replaces, "wp", "db import", ""),
    (Replaces, "manage.py|django-admin", "dbrestore", ""),
    (Replaces, REDIS, "--pipe <dump>", ""),

    // Rotating a key
    (Replaces, KUBECTL, "apply|patch|replace <new-secret>", ""),
    (Replaces, VAULT, "put|patch|write <random>", ""),
    (Replaces, VAULT, "rotate|rekey|<rotation-path>", "-status|read"),
    (Replaces, "aws|aws-cli", "put-secret-value|update-secret|put-parameter <random>", ""),
    (Replaces, "aws|aws-cli", "rotate-secret|create-access-key", ""),
    (Replaces, CLIENTS, "<sets-password> <random>", ""),
    (Replaces, "openssl", "genrsa|genpkey|rand|-genkey|-newkey <into-claim>", ""),
    (Replaces, "age-keygen|ssh-keygen", "<into-claim>", "-a|-l|-y|-r"),
    (Replaces, "keystone-manage", "fernet_rotate|credential_rotate", ""),
    (Replaces, "artisan", "key:generate", "--show"),

    // One-time bootstraps. Where a script stores what one prints, its failure stores nothing good.
    (Replaces, "consul|nomad", "acl bootstrap <stored-unchecked>", ""),
    (Replaces, VAULT, "operator init <stored-unchecked>", "-status"),
    (Fails, "consul|nomad", "acl bootstrap", ""),
    (Fails, VAULT, "operator init", "-status"),
    (Fails, VAULT, "auth|secrets|audit enable", ""),
    (Fails, REDIS, "--cluster create|add-node", ""),
    (Fails, "cockroach", "init", ""),
    (Fails, "influx", "setup", ""),
    (Fails, "couchbase-cli", "cluster-init|bucket-create", ""),
    (Fails, "elasticsearch-setup-passwords", "auto|interactive", ""),
    (Fails, "etcdctl", "user|role|member add", ""),
    (Fails, "kafka-storage", "format <mounts-claim>", "--ignore-formatted|-g"),
    (Fails, "initdb", "<mounts-claim>", "<only-version>"),
    (Fails, "step", "ca init <mounts-claim>", ""),
    (Fails, "borg|restic", "init", ""),
    (Fails, "schematool", "-initschema", "-dryrun"),
    (Fails, "occ", "maintenance:install", ""),
    (Fails, "bench", "new-site", ""),
    (Fails, "manage.py|django-admin", "createsuperuser", ""),
    (Fails, "gitea|forgejo", "user create", ""),

    // Cloning into a volume that lasts
    (Replaces, "git", "clone <into-claim> <after-removal>", ""),
    (Fails, "git|hg", "clone <into-claim>", "<after-removal>"),
    (Fails, "pg_basebackup", "<into-claim>", "<after-removal>"),

    // Making what is then there
    (Fails, CLIENTS, "<creating-statement>", ""),
    (Fails, "createdb|createuser", "", "<only-version>"),
    (Fails, "mysqladmin|mariadb-admin", "create", ""),
    (Fails, "helm", "install", "--generate-name|-g|plugin"),
    (Fails, KUBECTL, "create", "token|can-i|<generated-name>"),
    (Fails, "kafka-topics", "--create", "--if-not-exists"),
    (Fails, "mc|mcli", "mb", "--ignore-existing|-p"),
    (Fails, "aws|aws-cli|gsutil", "mb", ""),
    (Fails, "rabbitmqctl", "add_user", ""),
    (Fails, "ldapadd", "", ""),
];
