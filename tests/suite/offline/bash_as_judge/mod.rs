//! Runs random scripts in real bash, with a `kubectl` and a `curl` that only log, and compares
//! what they did with what jobsweep says. `BASH_SCRIPTS` sets how many.

mod scripts;

use serde_json::json;

use crate::support::*;
use scripts::{JOBS, Writer};

struct Trial {
    script: String,
    manifests: String,
    /// The arguments of each call.
    log: Vec<String>,
}

fn trials(deletes: bool, workload: fn() -> Manifest) -> impl Iterator<Item = Trial> {
    let count = std::env::var("BASH_SCRIPTS").map_or(600, |it| it.parse().unwrap()) / 2;
    let sandbox = Sandbox::new();
    for program in ["bin/kubectl", "bin/curl"] {
        sandbox.script(program, "echo \"$*\" >> log");
    }
    (0..count).map(move |seed| {
        let mut writer = Writer::new(seed, deletes);
        let script = writer.script();
        sandbox.write("lib.sh", &writer.library);
        sandbox.write("log", "");
        let path = format!("{}:/usr/bin:/bin", sandbox.path("bin").display());
        sandbox.call("bash").arg("-c").arg(&script).env("PATH", path).run();

        let mounts = json!([{"name": "lib", "mountPath": "/work"}]);
        let container = json!({"name": "main", "image": "example/tools:1", "command": ["bash", "-c", script], "volumeMounts": mounts});
        let workload = workload()
            .pod("containers", json!([container]))
            .pod("volumes", json!([{"name": "lib", "configMap": {"name": "lib"}}]));
        let library = config_map("lib").set(&["data", "lib.sh"], writer.library);
        let manifests = stream(JOBS.map(job).into_iter().chain([workload, library]));
        Trial { script, manifests, log: sandbox.read("log").lines().map(Into::into).collect() }
    })
}

impl Trial {
    fn has_finding(&self, rules: &[&str]) -> [bool; JOBS.len()] {
        let report =
            jobsweep::lint(self.manifests.as_bytes(), &jobsweep::Options::default()).unwrap();
        JOBS.map(|job| report.findings().any(|it| it.name() == job && rules.contains(&it.rule())))
    }

    fn calls_on(&self, job: &str) -> impl Iterator<Item = &String> {
        self.log.iter().filter(move |call| call.split([' ', '/', '=', '?']).any(|word| word == job))
    }
}

#[test]
fn every_job_that_a_script_asks_for_is_held() {
    let (mut asked, mut unasked, mut held_for_nothing) = (0, 0, 0);
    for trial in trials(false, || deployment("web")) {
        for (job, is_held) in JOBS.into_iter().zip(trial.has_finding(&["job-held-by-waiter"])) {
            if trial.calls_on(job).next().is_some() {
                asked += 1;
                assert!(is_held, "{job} is not held by:\n{}", trial.script);
            } else {
                unasked += 1;
                held_for_nothing += usize::from(is_held);
            }
        }
    }
    println!("{asked} Jobs were asked for; of the other {unasked}, {held_for_nothing} were held");
    assert!(asked > 0 && held_for_nothing * 4 < unasked);
}

#[test]
fn every_job_that_is_called_cleaned_was_deleted() {
    let (mut deleted, mut cleaned) = (0, 0);
    for trial in trials(true, || job("tidy").hook("post-install")) {
        for (job, stays) in
            JOBS.into_iter().zip(trial.has_finding(&["job-never-cleaned", "job-held-by-waiter"]))
        {
            let is_real = |call: &String| {
                !["dry-run", "dryRun", "volcano"].iter().any(|it| call.contains(it))
            };
            let was_deleted = trial.calls_on(job).any(is_real);
            assert!(stays || was_deleted, "{job} is not deleted by:\n{}", trial.script);
            deleted += usize::from(was_deleted);
            cleaned += usize::from(!stays);
        }
    }
    println!("{deleted} Jobs were deleted, and {cleaned} of them were called cleaned");
    assert!(cleaned * 2 > deleted);
}
