//! No report holds a password that a manifest does.

use serde_json::json;

use crate::support::*;

const SECRET: &str = "hunter2";

#[test]
fn a_job_whose_log_may_hold_a_new_token_stays_unless_it_asks_for_a_ttl() {
    let asking = job("gen-token").annotated("jobsweep/ttl", "1h");
    let output = render("", &stream([job("tokengen"), asking])).stdout;
    assert_eq!((ttl_of(&output, "tokengen"), ttl_of(&output, "gen-token")), (None, Some(3600)));
}

#[test]
fn a_report_shows_what_a_command_does_and_not_its_password() {
    let with_variable = json!([{
        "name": "main", "image": "postgres:17", "args": ["dropdb", "shop"],
        "env": [{"name": "PGPASSWORD", "value": SECRET}],
    }]);
    let objects = [
        job("flag").script(&format!("mysql -uroot -p{SECRET} -e 'DROP DATABASE shop'")),
        job("address").script(&format!("psql postgres://me:{SECRET}@db -c 'drop table a'")),
        job("variable").pod("containers", with_variable),
        job("seed"),
        deployment("web").script(&format!("kubectl wait job/seed --token {SECRET}")),
    ];
    let on_one_line: String = objects.iter().map(|it| format!("---\n{}\n", it.0)).collect();
    for input in [stream(objects), on_one_line] {
        for command in ["render", "lint"] {
            for format in ["text", "json", "sarif", "junit", "github"] {
                let sandbox = Sandbox::new();
                let call = sandbox.jobsweep(command).args("--debug --report report --format");
                let report = call.arg(format).stdin(&input).run().stderr + &sandbox.read("report");
                assert_says(&report, "job-unsafe-to-rerun");
                assert_omits(&report, SECRET);
                assert_eq!(report.contains("-e 'DROP DATABASE"), format == "text", "{report}");
            }
        }
    }
}
