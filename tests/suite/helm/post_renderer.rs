//! `helm --post-renderer jobsweep`: what comes out, what we learn from Helm, and what the user sees.

use super::{only_if, under_each_helm};
use crate::support::*;

const TEMPLATE: &str = "template shop chart --post-renderer jobsweep";

fn with_a_waiter() -> String {
    stream([job("seed"), job("migrate"), deployment("web").waiting_for("migrate")])
}

#[test]
#[ignore = "needs Helm"]
fn adds_a_ttl_with_and_without_arguments() {
    under_each_helm(|sandbox, _| {
        sandbox.chart("chart", with_a_waiter());
        let output = sandbox.helm(TEMPLATE).run().success().stdout;
        assert_eq!((ttl_of(&output, "seed"), ttl_of(&output, "migrate")), (Some(3600), None));

        for arguments in ["=--ttl=1h", " --ttl --post-renderer-args 1h"] {
            let call = sandbox.helm(TEMPLATE).args(&format!("--post-renderer-args{arguments}"));
            assert_eq!(ttl_of(&call.run().success().stdout, "seed"), Some(3600));
        }
        assert!(!sandbox.was_contacted());
    });
}

#[test]
#[ignore = "needs Helm"]
fn only_helm_4_shows_us_hooks() {
    under_each_helm(|sandbox, helm| {
        sandbox.chart("chart", stream([job("setup").hook("pre-install")]));
        let call = sandbox.helm(TEMPLATE).arg("--post-renderer-args=--report=report.txt");
        let ttl = ttl_of(&call.run().success().stdout, "setup");
        assert_eq!(ttl, (helm.major == 4).then_some(3600));
        assert_eq!(
            sandbox.read("report.txt").contains("no post-renderer edit a hook"),
            helm.major == 3
        );
    });
}

#[test]
#[ignore = "needs Helm"]
fn takes_the_version_and_the_timeout_from_helm_unless_hermetic() {
    under_each_helm(|sandbox, helm| {
        sandbox.chart("chart", stream([job("seed")]));
        let output = |flags| sandbox.helm(TEMPLATE).args(flags).run().success().stdout;
        assert_eq!(ttl_of(&output("--timeout 40m"), "seed"), Some(4800));

        let old = output("--kube-version v1.22.17-eks-a59e1f0");
        let [cleanup] = &added_jobs(&old)[..] else { panic!("{old}") };
        assert_eq!(ttl_of(&old, "seed"), None);
        assert_eq!(cleanup["metadata"]["annotations"]["helm.sh/hook"].is_string(), helm.major == 4);

        let hermetic = output("--kube-version 1.22 --timeout 40m --post-renderer-args=--hermetic");
        assert_eq!(ttl_of(&hermetic, "seed"), Some(3600));
    });
}

#[test]
#[ignore = "needs Helm"]
fn finds_helm_through_a_wrapper_script() {
    under_each_helm(|sandbox, helm| {
        sandbox.chart("chart", stream([job("seed")]));
        let wrapper = sandbox.script("wrapper", "cd / && cat | jobsweep | cat");
        let mut post_renderer = "./wrapper";
        if helm.major == 4 {
            let plugin = ".home/.local/share/helm/plugins/jobsweep/plugin.yaml";
            sandbox.write(plugin, sandbox.read(plugin).replace(BINARY, wrapper.to_str().unwrap()));
            post_renderer = "jobsweep";
        }
        let call = sandbox.helm("template shop chart --timeout 40m --post-renderer");
        assert_eq!(ttl_of(&call.arg(post_renderer).run().success().stdout, "seed"), Some(4800));
    });
}

#[test]
#[ignore = "needs Helm"]
fn a_pipe_from_helm_has_no_caller() {
    under_each_helm(|sandbox, _| {
        sandbox.chart("chart", stream([job("seed")]));
        let outcome = sandbox.shell("helm template chart --kube-version 1.22 | jobsweep").run();
        assert_says(&outcome.success().stderr, "1.34.0 (assumed;");
    });
}

#[test]
#[ignore = "needs Helm"]
fn a_chart_that_renders_nothing_still_does() {
    under_each_helm(|sandbox, _| {
        sandbox.chart("chart", "");
        let with_us = sandbox.helm(TEMPLATE).run();
        assert_eq!(with_us.success().stdout.trim(), "");
    });
}

#[cfg(target_os = "linux")]
mod what_the_user_sees {
    use super::*;

    #[test]
    #[ignore = "needs Helm"]
    fn the_report_is_in_helms_stderr_and_no_secret_is() {
        under_each_helm(|sandbox, _| {
            sandbox.chart("chart", with_a_waiter());
            let call = sandbox.helm(TEMPLATE).args("--set password=hunter2 --kube-token hunter2");
            let report = call.run().success().stderr;
            assert_says(&report, "warning[job-held-by-waiter]");
            assert_says(&report, "`jobsweep lint CHART` has advice");
            assert_omits(&report, "= help");
            assert_says(&report, "applying this output again runs it again");
            assert_omits(&report, "hunter2");
        });
    }

    #[test]
    #[ignore = "needs Helm"]
    fn the_report_is_on_the_terminal_once() {
        under_each_helm(|sandbox, _| {
            sandbox.chart("chart", with_a_waiter());
            let command = format!("helm {TEMPLATE} > out.yaml 2> errors.txt");
            let shown = sandbox.on_terminal(&command).run().success().stdout;
            assert_eq!(shown.matches("job-held-by-waiter").count(), 1, "{shown}");
            assert_eq!(ttl_of(&sandbox.read("out.yaml"), "seed"), Some(3600));
        });
    }

    #[test]
    #[ignore = "needs Helm"]
    fn a_failure_says_why_once() {
        under_each_helm(|sandbox, _| {
            sandbox.chart("chart", with_a_waiter());
            for (argument, cause) in [
                ("--fail-on=warning", "warning[job-held-by-waiter]"),
                ("--ttl=soon", "invalid value 'soon'"),
                ("--config=missing.yaml", "missing.yaml: "),
            ] {
                let call = sandbox.helm(TEMPLATE).arg("--post-renderer-args").arg(argument);
                let stderr = call.run().exits(1).stderr;
                assert_eq!(stderr.matches(cause).count(), 1, "{stderr}");
            }
        });
    }

    #[test]
    #[ignore = "needs Helm"]
    fn merged_streams_stay_yaml() {
        under_each_helm(|sandbox, _| {
            sandbox.chart("chart", with_a_waiter());
            let merged = sandbox.shell(&format!("setsid -w helm {TEMPLATE} 2>&1")).run().success();
            assert_says(&merged.stdout, "job-held-by-waiter");
            assert_eq!(documents(&merged.stdout).len(), 3);
        });
    }

    #[test]
    #[ignore = "needs Helm"]
    fn no_audience_fails_nothing() {
        under_each_helm(|sandbox, _| {
            sandbox.chart("chart", with_a_waiter());
            let call = sandbox.shell(&format!("setsid -w helm {TEMPLATE} 2> errors.txt"));
            assert_eq!(ttl_of(&call.run().success().stdout, "seed"), Some(3600));
        });
    }
}

#[test]
#[ignore = "needs Helm"]
fn under_helm_4_an_error_goes_to_the_report_file_too() {
    under_each_helm(|sandbox, helm| {
        sandbox.chart("shop", stream([job("seed")]));
        let call =
            sandbox.helm("template shop --post-renderer jobsweep --post-renderer-args=--ttl=soon");
        assert_says(
            &call.env("JOBSWEEP_REPORT", "report.txt").run().exits(1).stderr,
            "not a duration",
        );
        if helm.major == 4 {
            assert_says(&sandbox.read("report.txt"), "not a duration");
        }
    });
}

#[test]
#[ignore = "needs Helm"]
fn a_hook_that_waits_holds_its_job_even_where_helm_3_hides_it() {
    under_each_helm(|sandbox, helm| {
        let gate = only_if(".Values.gate", job("gate").hook("pre-upgrade").waiting_for("seed"));
        sandbox.chart("chart", stream([job("seed")]) + &gate);
        sandbox.write("gate.yaml", "gate: true");
        let render =
            |flags| sandbox.helm(TEMPLATE).args(flags).env("JOBSWEEP_REPORT", "report.txt");
        assert_eq!(ttl_of(&render("").run().success().stdout, "seed"), Some(3600));
        for flags in ["--set gate=true", "-f gate.yaml --dependency-update"] {
            assert_eq!(ttl_of(&render(flags).run().success().stdout, "seed"), None);
            let flags_the_hook = sandbox.read("report.txt").contains("Job `gate` stays after");
            assert_eq!(flags_the_hook, helm.major == 3);
        }
        assert!(!sandbox.was_contacted());
    });
}

#[test]
#[ignore = "needs Helm"]
fn folded_scalars_come_out_as_they_do_without_a_post_renderer() {
    let scalars = "  a: >\n    serve \\\n      --all\n    one\n    line\n\n    two\n  b: >2-\n      in\n    x\n\n    y\n  c: >+\n    kept\n\n  d: |\n    last\n";
    under_each_helm(|sandbox, helm| {
        sandbox
            .chart("chart", format!("{}data:\n{scalars}{}", config_map("texts"), account("next")));
        let without = sandbox.helm("template shop chart").run().success().stdout;
        let with = sandbox.helm(TEMPLATE).env("JOBSWEEP_REPORT", "report.txt").run().success();
        assert_eq!(documents(&with.stdout), documents(&without));
        assert_eq!(sandbox.read("report.txt").contains("ConfigMap `texts`"), helm.major == 4);
    });
}

#[test]
#[ignore = "needs Helm"]
fn knows_helm_by_any_name_and_names_the_report_after_the_release() {
    under_each_helm(|sandbox, helm| {
        sandbox.chart("chart", stream([job("seed")]));
        sandbox.call("cp").arg(&helm.program).arg("deploy").run().success();
        let call = sandbox
            .call(sandbox.path("deploy"))
            .args("-v 0")
            .args(TEMPLATE)
            .args("-n a --timeout 40m");
        let call = call.env("JOBSWEEP_REPORT", "reports/{namespace}.{release}.txt");
        assert_eq!(ttl_of(&call.run().success().stdout, "seed"), Some(4800));
        assert_says(&sandbox.read("reports/a.shop.txt"), "Job `seed`: it gets a TTL of 1h 20m");
    });
}

#[test]
#[ignore = "needs Helm"]
fn says_what_each_helm_does_behind_our_back() {
    under_each_helm(|sandbox, helm| {
        let item = |name, data| {
            format!(
                "- {{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {data}}}\n"
            )
        };
        sandbox.chart(
            "chart",
            format!(
                "apiVersion: v1\nkind: List\nitems:\n{}{}",
                item("a", "&d {}"),
                item("b", "*d")
            ),
        );
        sandbox.helm(TEMPLATE).args("--output-dir out").env("JOBSWEEP_REPORT", "report.txt").run();
        let said =
            if helm.major == 3 { "what --output-dir writes" } else { "Helm 4 splits a `List`" };
        assert_says(&sandbox.read("report.txt"), said);
    });
}

#[test]
#[ignore = "needs Helm"]
fn debug_names_programs_and_reasons_but_no_argument() {
    under_each_helm(|sandbox, helm| {
        sandbox.chart("chart", with_a_waiter());
        let call = sandbox.helm(TEMPLATE).args("--set password=hunter2").env("JOBSWEEP_DEBUG", "1");
        call.env("JOBSWEEP_REPORT", "report.txt").run().success();
        let report = sandbox.read("report.txt");
        assert_says(&report, "Job `seed`: ttl, as it gets a TTL of 1h");
        assert_says(&report, "Deployment `web` waits for it");
        assert_eq!(report.contains("helm template: succeeded"), helm.major == 3);
        assert_omits(&report, "hunter2");
    });
}
