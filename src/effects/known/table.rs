//! What known programs do. Teaching a program is one row, with an example that a test runs.
//!
//! A row's pattern is made of terms, and a call has to meet all of them:
//!
//! | Term | The call |
//! |---|---|
//! | `s3 rm` | has these verbs, in this order, before any other operand |
//! | `.. reset` | has this verb after any number of operands |
//! | `--force`, `--mode=upsert` | has this flag, or this flag with this value, in any place |
//! | `<dump>` | shows one of the [`signs`](super::signs), such as what it is fed |
//! | `rm\|del` | has one of these |
//! | `db:drop:*` | has a word that starts so |
//! | `!--append`, `!token` | does not have this flag, or does not have this as its next verb |
//!
//! Words are compared whole, and in any letter case except for flags of one letter. The word after
//! a flag may be its value or a verb, so it counts as both. Use `..` where an alias or a plugin's
//! name may come before the verb.

use std::sync::LazyLock;

use Behaviour::*;
use foldhash::HashMap;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Behaviour {
    /// A second run destroys data, whatever check stands before it.
    Destroys,
    /// A second run writes over what has changed since the first, unless it stands behind a check.
    Replaces,
    /// A second run fails on what the first made, unless it stands behind a check or may fail.
    Fails,
    /// It makes a Secret that no manifest shows. This is its name, or the flag that gives its name.
    MakesSecret(&'static str),
    /// It brings a database's schema up to date.
    Migrates,
    /// It gets no further until something else has done that.
    ChecksSchema,
    /// It goes on until something else has happened.
    Waits,
    StopsSidecar,

    // The rest hold for every call of the program, so their rows have no pattern.
    /// An image that keeps running beside a Job's work.
    IsProxy,
    HasHostOperand,
    HasHostFlag,
    /// Its arguments are hosts or lines of a log, even where one has a Job's name.
    NamesNoJob,
    /// It runs the command that follows its own arguments.
    RunsCommand,
    /// Its arguments are no command, even where one has a program's name.
    RunsNothing,
    MakesKey,
    Unpacks,
}

pub struct ProgramRow {
    pub behaviour: Behaviour,
    /// In small letters, without a folder or `.sh`, and with `|` between them. The last part of an
    /// image's name counts as the program that it starts.
    pub programs: &'static str,
    pub pattern: &'static str,
    /// The script of a Job that has a claim at `/data`.
    #[cfg_attr(not(test), expect(dead_code))]
    pub example: &'static str,
}

const fn row(
    behaviour: Behaviour,
    programs: &'static str,
    pattern: &'static str,
    example: &'static str,
) -> ProgramRow {
    ProgramRow { behaviour, programs, pattern, example }
}

/// A row, with the one of its programs by which it was found.
type NamedRow = (&'static str, &'static ProgramRow);

pub fn rows_of(program: &str) -> &'static [NamedRow] {
    static BY_PROGRAM: LazyLock<HashMap<&str, Vec<NamedRow>>> = LazyLock::new(|| {
        let mut rows = HashMap::<_, Vec<_>>::with_capacity_and_hasher(ROWS.len(), <_>::default());
        for row in ROWS {
            for name in row.programs.split('|') {
                rows.entry(name).or_default().push((name, row));
            }
        }
        rows
    });
    BY_PROGRAM.get(program).map_or(&[], Vec::as_slice)
}

/// Whether every call of the program has that behaviour.
pub fn always(program: &str, behaviour: Behaviour) -> bool {
    rows_of(program).iter().any(|(_, row)| row.behaviour == behaviour && row.pattern.is_empty())
}

const AWS: &str = "aws|aws-cli";
const DJANGO: &str = "django-admin|manage.py";
const KUBECTL: &str = "kubectl|oc";
const MINIO: &str = "mc|mcli";
const PSQL: &str = "psql|ysqlsh";
const REDIS: &str = "keydb-cli|redis-cli|valkey-cli";
const VAULT: &str = "bao|openbao|vault";
/// The programs besides psql that take statements.
const SQL_CLIENTS: &str = "clickhouse|clickhouse-client|cockroach|cqlsh|cypher-shell|influx|\
    mariadb|mongo|mongosh|mysql|mysqlsh|sqlcmd|sqlite3|sqlplus";

#[rustfmt::skip]
pub const ROWS: &[ProgramRow] = &[
    // Clients of databases
    row(Destroys, PSQL, "<erasing-statement>", "psql -c 'TRUNCATE orders'"),
    row(Replaces, PSQL, "<dump>", "psql -f /backup/shop.sql"),
    row(Replaces, PSQL, "<sets-password> <random>", "psql -c \"ALTER USER shop PASSWORD '$(pwgen)'\""),
    // psql goes on after an error in a file or in its input, unless it is told to stop.
    row(Fails, PSQL, "-c|--command <creating-statement>", "psql -tAc 'CREATE DATABASE shop'"),
    row(Fails, PSQL, "<stops-on-error> <creating-statement>", "echo 'CREATE ROLE shop' | psql -v ON_ERROR_STOP=1"),
    row(RunsNothing, PSQL, "", "psql -d mysql"),
    row(Destroys, SQL_CLIENTS, "<erasing-statement>", "sqlcmd -Q 'DELETE users'"),
    row(Replaces, SQL_CLIENTS, "<dump>", "mysql shop < /backup/shop.sql"),
    row(Replaces, SQL_CLIENTS, "<sets-password> <random>", "mysql -e \"ALTER USER shop IDENTIFIED BY '$(pwgen)'\""),
    row(Fails, SQL_CLIENTS, "<creating-statement>", "mysql -e 'CREATE DATABASE shop'"),
    row(RunsNothing, SQL_CLIENTS, "", "mysql migrate"),
    row(Destroys, "dropdb", "", "dropdb shop"),
    row(Fails, "createdb|createuser", "", "createdb shop"),
    row(Fails, "initdb", "<mounts-claim>", "initdb"),
    row(Fails, "pg_basebackup", "<into-claim> !<after-removal>", "pg_basebackup -D /data"),
    row(Destroys, "mariadb-admin|mysqladmin", ".. drop", "mysqladmin -f drop shop"),
    row(Fails, "mariadb-admin|mysqladmin", ".. create", "mysqladmin create shop"),
    row(Destroys, "stolonctl", "init", "stolonctl init --yes"),
    row(Fails, "cockroach", "init", "cockroach init --insecure"),
    row(Fails, "couchbase-cli", "cluster-init|bucket-create", "couchbase-cli cluster-init"),
    row(Fails, "elasticsearch-setup-passwords", "auto|interactive", "elasticsearch-setup-passwords auto"),
    row(Destroys, "influx", "delete", "influx delete --bucket auth"),
    row(Destroys, "influx", "bucket|org|task|user delete", "influx bucket delete --name shop"),
    row(Fails, "influx", "setup", "influx setup --force"),
    row(Destroys, REDIS, "flushall|flushdb", "redis-cli -h config flushall"),
    row(Destroys, REDIS, "--cluster call .. flushall|flushdb", "redis-cli --cluster call cache:6379 flushall"),
    row(Destroys, REDIS, "<fed-flush>", "echo FLUSHALL | redis-cli"),
    row(Destroys, REDIS, "del|unlink <listed-keys>", "redis-cli --scan | xargs redis-cli del"),
    row(Destroys, REDIS, ".. cluster reset", "redis-cli cluster reset hard"),
    row(Replaces, REDIS, "--pipe <dump>", "redis-cli --pipe < /backup/keys"),
    row(Fails, REDIS, "--cluster create|add-node", "redis-cli --cluster create a:6379 b:6379"),
    row(RunsNothing, REDIS, "", "redis-cli get migrate"),
    row(Destroys, "etcdctl", "del --prefix|--from-key", "etcdctl del --prefix /shop"),
    row(Fails, "etcdctl", "user|role|member add", "etcdctl user add root"),
    row(Destroys, "zkcli|zookeeper-shell", ".. deleteall|rmr", "zookeeper-shell.sh zk:2181 deleteall /shop"),
    row(Fails, "ldapadd", "", "ldapadd -f /seed/users.ldif"),

    // Importing a dump
    row(Destroys, "pg_restore", "!--list|-l", "pg_restore -d shop /backup/last"),
    row(Destroys, "mongorestore|myloader", "", "mongorestore /backup/last"),
    row(Destroys, "mongoimport", "--drop", "mongoimport --drop --file /seed/orders.json"),
    row(Replaces, "mongoimport", "!--mode=upsert|--mode=merge|--upsert|--upsertFields", "mongoimport --file /seed/orders.json"),
    row(Replaces, "arangorestore|impdp|mariadb-import|mysqlimport|pgloader|sstableloader", "!--ignore", "pgloader old.load"),
    row(Destroys, "clickhouse-backup|influx|influxd|pgbackrest|restic", "restore|restore_remote", "restic -r s3:shop restore latest"),
    row(Destroys, "etcdctl|etcdutl", "snapshot restore", "etcdutl snapshot restore /backup/last"),
    row(Destroys, "velero", "restore create|delete", "velero restore create --from-backup last"),
    row(Destroys, "velero", "create restore", "velero create restore --from-backup last"),
    row(Replaces, "mysqlsh", ".. load-dump|import-table", "mysqlsh root@db -- util load-dump /seed"),
    row(Replaces, "elasticdump", "--output=http*", "elasticdump --input /seed/a.json --output http://search/a"),
    row(Replaces, "neo4j-admin", ".. load|restore|import", "neo4j-admin database load neo4j"),
    row(Replaces, "wal-g", "backup-fetch", "wal-g backup-fetch /data LATEST"),
    row(Fails, "borg|restic", "init", "restic init"),

    // Applications, and their tools for migrations
    row(Destroys, "manage.py|node|php|python|python3|rails|ruby", "<erasing-code>", "python -c 'db.drop_all()'"),
    row(Destroys, DJANGO, ".. flush|reset_db|reset_schema", "python manage.py flush --noinput"),
    row(Replaces, DJANGO, ".. dbrestore", "django-admin dbrestore"),
    row(Fails, DJANGO, ".. createsuperuser", "./manage.py createsuperuser --noinput"),
    row(Migrates, DJANGO, "migrate !--check|--plan", "python manage.py migrate"),
    row(ChecksSchema, DJANGO, "migrate --check", "python manage.py migrate --check"),
    row(ChecksSchema, DJANGO, "showmigrations <output-is-read>", "./manage.py showmigrations | grep -c X"),
    row(Destroys, "rails|rake", ".. db:drop|db:drop:*|db:reset|db:purge|db:setup|db:migrate:reset|db:schema:load|db:seed:replant|db:truncate_all", "bundle exec rake db:create db:reset"),
    row(Migrates, "rails|rake", ".. db:migrate|db:prepare", "rails db:prepare"),
    row(ChecksSchema, "rails|rake", ".. db:abort_if_pending_migrations", "rake db:abort_if_pending_migrations"),
    row(Destroys, "artisan", ".. migrate:fresh|migrate:refresh|migrate:reset|db:wipe", "php artisan migrate:fresh"),
    row(Replaces, "artisan", ".. key:generate !--show", "php artisan key:generate"),
    row(Destroys, "console", "doctrine:database:drop|doctrine:schema:drop|doctrine:fixtures:load !--append|--dump-sql", "bin/console -n doctrine:fixtures:load"),
    row(ChecksSchema, "console", "doctrine:migrations:up-to-date", "bin/console doctrine:migrations:up-to-date"),
    row(Destroys, "prisma", "migrate reset", "npx prisma migrate reset --force"),
    row(Destroys, "prisma", "--force-reset", "npm run prisma -- db push --force-reset"),
    row(ChecksSchema, "prisma", "migrate status", "npx prisma migrate status"),
    row(Destroys, "sequelize|sequelize-cli|typeorm", "db:drop|db:migrate:undo:all|db:seed:undo:all|schema:drop", "typeorm -d source.js schema:drop"),
    row(Destroys, "knex", "migrate:rollback", "knex migrate:rollback --all"),
    row(Destroys, "mix", ".. ecto.drop*|ecto.reset*", "mix do ecto.drop, ecto.create"),
    row(Destroys, "flyway", ".. clean", "flyway info clean migrate"),
    row(ChecksSchema, "flyway", ".. validate", "flyway validate"),
    row(Migrates, "flyway", ".. migrate", "flyway validate migrate"),
    row(Destroys, "liquibase", "drop-all|dropall", "liquibase dropAll"),
    row(Migrates, "liquibase", "update", "liquibase --url=jdbc:h2:shop update"),
    row(ChecksSchema, "atlas|goose|liquibase", ".. status <output-is-read>", "liquibase status | grep 'up to date'"),
    row(Destroys, "alembic", "downgrade !--sql", "alembic downgrade base"),
    row(Migrates, "alembic", "upgrade !--sql", "alembic upgrade head"),
    row(ChecksSchema, "alembic", "check", "alembic check"),
    row(ChecksSchema, "alembic", "current <output-is-read>", "alembic current | grep head"),
    row(Destroys, "dbmate|migrate", "drop", "migrate -path /sql -database $URL drop -f"),
    row(Destroys, "goose", ".. reset", "goose postgres dbname=shop reset"),
    row(Migrates, "dbmate|goose", ".. up", "goose postgres dbname=shop up"),
    row(ChecksSchema, "dbmate", "status --exit-code|--quiet", "dbmate status --exit-code"),
    row(Destroys, "dotnet|dotnet-ef", ".. database drop", "dotnet ef database drop"),
    row(Migrates, "dotnet|dotnet-ef", ".. database update", "dotnet ef database update"),
    row(Destroys, "airflow", "resetdb", "airflow resetdb"),
    row(Destroys, "airflow|wp", ".. db reset|drop", "airflow db reset --yes"),
    row(Migrates, "airflow|flask|superset", "db init|migrate|upgrade", "superset db upgrade"),
    row(ChecksSchema, "airflow", "db check-migrations", "airflow db check-migrations -t 60"),
    row(Destroys, "kong", "migrations reset", "kong migrations reset --yes"),
    row(Replaces, "wp", ".. db import", "wp db import site.sql"),
    row(Destroys, "drush", ".. site:install|site-install|si|sql:drop|sql-drop", "drush @shop sql:drop"),
    row(Destroys, "bench", "drop-site|reinstall|restore", "bench --site shop reinstall"),
    row(Destroys, "bench", "new-site --force", "bench new-site shop --force"),
    row(Fails, "bench", "new-site", "bench new-site shop"),
    row(Fails, "schematool", "-initSchema !-dryRun", "schematool -dbType mysql -initSchema"),
    row(Fails, "occ", "maintenance:install", "php occ maintenance:install"),
    row(Fails, "forgejo|gitea", "admin user create", "gitea admin user create --username shop"),
    row(Replaces, "keystone-manage", "fernet_rotate|credential_rotate", "keystone-manage fernet_rotate"),

    // Queues and streams
    row(Destroys, "kafka-consumer-groups|kafka-topics", "--delete|--delete-offsets", "kafka-topics.sh --delete --topic orders"),
    row(Destroys, "kafka-consumer-groups", "--reset-offsets --execute", "kafka-consumer-groups --reset-offsets --execute"),
    row(Destroys, "kafka-delete-records|kafka-streams-application-reset", "", "kafka-delete-records.sh"),
    row(Fails, "kafka-topics", "--create !--if-not-exists", "kafka-topics --create --topic orders"),
    row(Fails, "kafka-storage", "format <mounts-claim> !--ignore-formatted|-g", "kafka-storage.sh format -t id"),
    row(Destroys, "rpk", "topic|group delete|seek|trim-prefix", "rpk topic delete acl"),
    row(Fails, "pulsar", "initialize-cluster-metadata", "bin/pulsar initialize-cluster-metadata --cluster main"),
    row(Destroys, "pulsar-admin", "topics|namespaces delete|truncate|clear-backlog|reset-cursor", "pulsar-admin topics delete orders"),
    row(Fails, "pulsar-admin", "clusters|tenants|namespaces|topics create|create-partitioned-topic", "pulsar-admin tenants create shop"),
    row(Destroys, "bookkeeper", "shell metaformat|bookieformat -f|--force", "bookkeeper shell metaformat -n -f"),
    row(Fails, "bookkeeper", "shell initnewcluster", "bookkeeper shell initnewcluster"),
    row(Destroys, "nats", "stream|kv .. purge|rm|del", "nats stream purge orders"),
    row(Destroys, "rabbitmqctl", "reset|force_reset|purge_queue|delete_queue|delete_vhost", "rabbitmqctl -n rabbit purge_queue orders"),
    row(Destroys, "rabbitmqadmin", ".. purge", "rabbitmqadmin purge queue name=orders"),
    row(Fails, "rabbitmqctl", "add_user", "rabbitmqctl add_user shop"),
    row(Destroys, "celery", "purge", "celery -A shop purge -f"),

    // Files and object stores
    row(Destroys, "mkfs|wipefs", "", "mkfs.ext4 /dev/xvda"),
    row(Destroys, "rm", "<whole-claim>", "rm -rf /data/*"),
    row(Destroys, "find", "-delete|-exec=rm|-execdir=rm <whole-claim> !<picks-files>", "find /data -exec rm -r {} +"),
    row(Destroys, "find", ".. rm -exec|-execdir <whole-claim> !<picks-files>", "find /data -exec sudo rm -r {} +"),
    row(Destroys, "find", "<whole-claim> <feeds-removal> !<picks-files>", "find /data -mindepth 1 | xargs rm -rf"),
    row(Replaces, "tar", "<names-backup> <unpacks-in-claim>", "tar -C /data -zxf /backup/site.tgz"),
    row(Destroys, "rsync", "--del|--delete|--delete-* <into-claim>|<into-remote> !-n", "rsync -a --delete /seed/ /data/"),
    row(Destroys, "git", "push --force|-f|--mirror", "git -C /work push --force"),
    row(Replaces, "git", ".. clone <into-claim> <after-removal>", "rm -rf /data/site; git clone $URL /data/site"),
    row(Fails, "git|hg", ".. clone <into-claim> !<after-removal>", "git clone $URL /data/site"),
    row(Destroys, "curl|wget", "<deletes-data>", "curl -X DELETE http://search/orders"),
    row(Destroys, AWS, "s3 rb|rm", "aws s3 rm s3://shop --recursive --profile admin"),
    row(Destroys, AWS, "s3 sync --delete <into-claim>|<into-remote>", "aws s3 sync /seed s3://shop --delete"),
    row(Destroys, AWS, ".. delete-bucket|delete-object|delete-objects|delete-table|delete-queue|delete-stream|purge-queue", "aws sqs purge-queue"),
    row(Replaces, AWS, ".. put-secret-value|update-secret|put-parameter <random>", "aws ssm put-parameter --value $(uuidgen)"),
    row(Replaces, AWS, ".. rotate-secret|create-access-key", "aws iam create-access-key"),
    row(Fails, AWS, "s3 mb", "aws s3 mb s3://shop"),
    row(Destroys, "azcopy|gsutil|s3cmd|s5cmd", "rb|rm|del|remove", "gsutil -m rm -r gs://shop"),
    row(Destroys, "s3cmd|s5cmd", "sync --delete|--delete-removed <into-claim>|<into-remote>", "s5cmd sync --delete /seed s3://shop"),
    row(Destroys, "gcloud|gsutil", ".. rsync -d|--delete-unmatched-destination-objects <into-claim>|<into-remote> !-n", "gsutil rsync -rd /seed gs://shop"),
    row(Fails, "gsutil", "mb", "gsutil mb gs://shop"),
    row(Destroys, "gcloud", ".. storage rm", "gcloud alpha storage rm gs://shop/*"),
    row(Replaces, "gcloud", ".. sql|firestore .. import", "gcloud sql import sql db gs://shop/last.sql"),
    row(Destroys, "az", "storage .. delete|delete-batch", "az storage blob delete-batch --source assets"),
    row(Destroys, MINIO, "rb|rm !--older-than", "mc rm --recursive --force store/config"),
    row(Destroys, MINIO, "mirror --remove", "mc mirror --remove /seed store/shop"),
    row(Fails, MINIO, "mb !--ignore-existing|-p", "mc mb store/shop"),
    row(Destroys, "rclone", "purge|delete !--min-age|-n", "rclone --config config purge store:shop"),
    row(Destroys, "rclone", "sync <into-claim>|<into-remote> !-n", "rclone sync /seed store:shop"),
    row(Destroys, "hadoop|hdfs", "-rm|-rmr", "hdfs dfs -rm -r /shop"),
    row(Destroys, "hdfs", "namenode -format !-nonInteractive", "hdfs namenode -format"),
    row(Destroys, "hdfs", "namenode -format -force", "hdfs namenode -format -force -nonInteractive"),

    // Clusters, keys and secrets
    row(Destroys, KUBECTL, "<deletes-data>", "kubectl delete pvc data"),
    row(Destroys, KUBECTL, "replace --force", "kubectl replace --force -f /seed"),
    row(Replaces, KUBECTL, "apply|patch|replace <new-secret>", "kubectl patch secret key -p \"$(uuidgen)\""),
    row(Fails, KUBECTL, "create !token !<generated-name>", "kubectl create secret generic token"),
    row(Destroys, "helm", "uninstall|un|delete|del", "helm -n plugin uninstall shop"),
    row(Destroys, "helm", "secrets uninstall|delete", "helm secrets uninstall shop"),
    row(Fails, "helm", "secrets install !--generate-name|-g", "helm secrets install shop ./shop"),
    row(Fails, "helm", "install !--generate-name|-g", "helm install shop ./shop"),
    row(Destroys, "pulumi|terraform|tofu", "destroy", "terraform -chdir=plan destroy"),
    row(Destroys, "terraform|tofu", "apply -destroy", "tofu apply -destroy"),
    row(MakesSecret("--secret-name"), "kube-webhook-certgen", "create", "kube-webhook-certgen create --secret-name=tls"),
    row(MakesSecret("argocd-redis"), "argocd", "admin redis-initial-password", "argocd admin redis-initial-password"),
    row(Destroys, VAULT, "secrets|kv disable|destroy", "vault secrets disable shop"),
    row(Replaces, VAULT, ".. put|patch|write <random>", "vault kv put shop/key value=$(uuidgen)"),
    row(Replaces, VAULT, "operator rotate|rekey !-status", "vault operator rotate"),
    row(Replaces, VAULT, "write <rotation-path>", "vault write -f transit/keys/shop/rotate"),
    row(Fails, VAULT, "auth|secrets|audit enable", "vault auth enable kubernetes"),
    // Where a script stores what a bootstrap prints, its failure stores nothing good.
    row(Replaces, VAULT, "operator init <stored-unchecked> !-status", "vault operator init > /data/keys; echo done"),
    row(Fails, VAULT, "operator init !-status", "vault operator init"),
    row(Replaces, "consul|nomad", "acl bootstrap <stored-unchecked>", "consul acl bootstrap > /data/token; echo done"),
    row(Fails, "consul|nomad", "acl bootstrap", "nomad acl bootstrap"),
    row(Destroys, "consul", "kv delete -recurse", "consul kv delete -recurse shop/"),
    row(Replaces, "bao|consul|nomad|vault", ".. snapshot restore", "vault operator raft snapshot restore /seed/last"),
    row(Fails, "step", "ca init <mounts-claim>", "step ca init --name shop"),
    row(Replaces, "openssl", "genrsa|genpkey|rand <into-claim>", "openssl genrsa -out /data/key"),
    row(Replaces, "openssl", "-genkey|-newkey <into-claim>", "openssl req -newkey rsa:2048 -keyout /data/key"),
    row(Replaces, "age-keygen|ssh-keygen", "<into-claim> !-A|-l|-L|-r|-R|-y|-Y", "ssh-keygen -a 100 -f /data/id"),
    row(MakesKey, "age-keygen|mkpasswd|pwgen|ssh-keygen|uuidgen", "", "pwgen 20 1"),

    // Waiting
    row(Waits, "k8s-wait-for|kubernetes-entrypoint|retry|wait-for|wait-for-it|wait4x|watch", "", "wait-for-it.sh db:5432"),
    row(Waits, "dockerize", "-wait", "dockerize -wait tcp://db:5432"),
    row(Waits, KUBECTL, "wait", "kubectl -n shop wait --for=create secret/key"),
    row(Waits, KUBECTL, "rollout status", "kubectl rollout status deploy/web"),
    row(Waits, KUBECTL, "get -w", "kubectl get jobs -w"),

    // Sidecars
    row(IsProxy, "alloydb-auth-proxy|cloud-sql-proxy|cloudsql-proxy|envoy|gce-proxy|oauth2-proxy|pgbouncer|proxysql|proxyv2", "", "cloud-sql-proxy shop:db"),
    row(StopsSidecar, "envoy-preflight|kill|killall|kubexit|linkerd-await|pkill|scuttle", "", "trap 'pkill envoy' EXIT; seed"),

    // What a program's arguments are
    row(HasHostOperand, "cqlsh|curl|dockerize|getent|mc|mongo|mongosh|nc|ncat|nslookup|wait-for|wait-for-it|wait4x|wget", "", "nc -z db 5432"),
    row(HasHostFlag, "createdb|createuser|dropdb|pg_basebackup|pg_dump|pg_dumpall|pg_isready|pg_restore|psql", "", "pg_isready -h db"),
    row(HasHostFlag, "mariadb|mariadb-admin|mariadb-dump|mysql|mysqladmin|mysqldump|mysqlsh|sqlcmd", "", "mysqladmin ping --host=db"),
    row(HasHostFlag, "clickhouse|clickhouse-client|cockroach|influx|mongo|mongodump|mongoimport|mongorestore|mongosh|redis-cli", "", "redis-cli -h cache ping"),
    row(HasHostFlag, "kafka-acls|kafka-broker-api-versions|kafka-configs|kafka-console-producer|kafka-consumer-groups|kafka-topics", "", "kafka-topics.sh --bootstrap-server kafka:9092 --list"),
    row(NamesNoJob, "dig|getent|host|nc|ncat|nslookup|pg_isready|ping|telnet", "", "nslookup migrate"),
    row(NamesNoJob, "debug|error|info|log|log_error|log_info|warn", "", "info 'job migrate is next'"),
    row(RunsCommand, "chroot|doas|flock|retry|runuser|setpriv|ssh|sudo", "", "sudo -u postgres dropdb shop"),
    row(RunsNothing, "apk|apt|apt-get|chmod|dnf|ln|ls|microdnf|pip|type|which|yum", "", "apk add restic restore"),
    row(Unpacks, "bunzip2|bzcat|gunzip|gzip|unxz|unzip|xz|xzcat|zcat|zstd|zstdcat", "", "zcat /seed/shop.gz"),
];
