//! Jobs that must not run twice.

use crate::support::*;

const RULE: &str = "job-unsafe-to-rerun";

fn is_unsafe(script: &str) -> bool {
    let input = stream([job("setup").script(script)]);
    let is_unsafe = lint("", &input).rules_for("setup") == [RULE];
    assert_eq!(ttl_of(&render("", &input).stdout, "setup").is_none(), is_unsafe, "{script}");
    assert_eq!(render("--kube-version 1.20", &input).stdout == input, is_unsafe, "{script}");
    is_unsafe
}

#[test]
fn a_job_that_destroys_data_or_fails_the_second_time_is_left_alone() {
    for script in [
        "dropdb --if-exists shop || true; createdb shop",
        "mysql -e 'DROP DATABASE IF EXISTS shop'",
        "psql <<END\nTRUNCATE orders;\nEND",
        "mongosh --eval 'db.dropDatabase()'",
        "redis-cli -h cache FLUSHALL",
        "python manage.py flush --noinput",
        "bundle exec rails db:reset",
        "bench new-site shop --force",
        "pg_restore -d shop /backup/last",
        "helm install shop ./shop",
        "createdb shop && migrate up",
        "set -e; kubectl create secret generic key; echo done",
        "psql -c 'CREATE DATABASE shop'",
    ] {
        assert!(is_unsafe(script), "{script}");
    }
}

#[test]
fn guarded_forms_and_ordinary_migrations_get_their_ttl() {
    for script in [
        "createdb shop || true",
        "psql -lqt | grep -qw shop || createdb shop",
        "if ! kubectl get secret key; then kubectl create secret generic key; fi",
        "kubectl create secret generic key --dry-run=client -o yaml | kubectl apply -f -",
        "mysql -e 'CREATE DATABASE IF NOT EXISTS shop'",
        "helm upgrade --install shop ./shop",
        "helm install shop ./shop || helm upgrade shop ./shop",
        "python manage.py migrate && rails db:migrate && flyway migrate",
        "echo 'never run dropdb or DROP TABLE here'",
        "RESET=false; if [ $RESET = true ]; then dropdb shop; fi",
        "mc mb --ignore-existing store/shop",
    ] {
        assert!(!is_unsafe(script), "{script}");
    }
}

#[test]
fn a_stated_time_overrules_it() {
    let input = stream([job("setup").script("dropdb shop").annotated("jobsweep/ttl", "1h")]);
    assert_eq!(ttl_of(&render("", &input).stdout, "setup"), Some(3600));
}

#[test]
fn what_was_stored_for_the_rule_that_it_replaces_still_counts() {
    let (sandbox, input) = (Sandbox::new(), stream([job("setup").script("dropdb shop")]));
    let findings = |flags: &str| {
        sandbox.jobsweep("lint").args(flags).stdin(&input).report().findings().count()
    };
    sandbox
        .jobsweep("lint --write-baseline old.json")
        .stdin(stream([job("setup")]))
        .run()
        .success();
    assert_eq!([findings(""), findings("--baseline old.json")], [1, 0]);
    for settings in ["rules: {job-never-cleaned: off}", "ignore: [job-never-cleaned]"] {
        sandbox.write("settings.yaml", settings);
        assert_eq!(findings("--config settings.yaml"), 0, "{settings}");
    }
}
