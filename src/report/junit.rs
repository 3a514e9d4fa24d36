//! JUnit XML: a suite for each input, and a case for each finding and each sound Job.

use std::collections::HashSet;
use std::io::{self, Write};

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{Sighting, inputs, sightings};
use crate::finding::{Failure, Report, Run, Severity};
use crate::text::wording::{printable, printable_lines};

pub fn write(report: &Report, fail_on: Option<Severity>, out: &mut dyn Write) -> io::Result<()> {
    let mut xml = quick_junit::Report::new("jobsweep");
    // With no gate, errors should still show as failures.
    xml.add_test_suites(inputs(report).map(|runs| suite(runs, fail_on.unwrap_or(Severity::Error))));
    xml.add_test_suites(report.failures.iter().map(unchecked));
    // Through a string, so that a closed pipe is still known for one.
    out.write_all(xml.to_string().map_err(io::Error::other)?.as_bytes())
}

fn suite(runs: &[Run], fail_on: Severity) -> TestSuite {
    let mut suite = TestSuite::new(printable(&runs[0].input).into_owned());
    let sightings = sightings(runs);
    let mut covered: HashSet<&str> =
        sightings.iter().map(|sighting| sighting.finding.name()).collect();
    suite.add_test_cases(sightings.iter().map(|sighting| case(sighting, fail_on)));
    let sound = runs.iter().flat_map(|run| &run.jobs).filter(|job| covered.insert(&job.name));
    suite.add_test_cases(sound.map(|job| {
        TestCase::new(format!("Job `{}`", printable(&job.name)), TestCaseStatus::success())
    }));
    suite
}

fn case(sighting: &Sighting, fail_on: Severity) -> TestCase {
    let finding = sighting.finding;
    let location = &finding.label.location;
    let details = format!(
        "{}:{}: {}: {}",
        printable(&location.file),
        location.line,
        finding.severity,
        sighting.summary()
    );
    let name = format!("{}: {}", finding.rule, finding.subject.object);
    let mut case = TestCase::new(printable(&name).into_owned(), TestCaseStatus::success());
    case.set_classname(finding.rule);
    if finding.severity >= fail_on {
        case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        case.status
            .set_type(finding.rule)
            .set_message(printable(&finding.headline).into_owned())
            .set_description(details);
    } else {
        case.set_system_out(details);
    }
    case
}

fn unchecked(failure: &Failure) -> TestSuite {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_description(printable_lines(&failure.message));
    let mut suite = TestSuite::new(printable(&failure.input).into_owned());
    suite.add_test_case(TestCase::new("the input can be read", status));
    suite
}
