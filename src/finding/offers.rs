//! The call of fix that repairs each finding, for lint to name in its help.

use std::collections::HashMap;

use super::{Finding, ObjectName, Report};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FixCall {
    Plain,
    Unsafe,
    CleanupHook,
}

/// By rule, by object, and by whether the target guarantees a TTL.
#[derive(Default)]
pub struct Offers(pub HashMap<(&'static str, ObjectName, bool), FixCall>);

impl Offers {
    /// Ends the help of each finding that fix repairs with the command for that.
    pub fn add_to(&self, report: &mut Report) {
        for run in &mut report.runs {
            for finding in &mut run.findings {
                let advice = match self.call_for(finding, run.version.guarantees_ttl()) {
                    None => continue,
                    Some(FixCall::Plain) => "run `jobsweep fix CHART`",
                    Some(FixCall::Unsafe) => {
                        "to make it anyway, run `jobsweep fix --unsafe-fixes CHART`"
                    }
                    Some(FixCall::CleanupHook) => {
                        "to write the hook, run `jobsweep fix --cleanup-hook CHART`"
                    }
                };
                finding.help = format!("{}; {advice}", finding.help).into();
            }
        }
    }

    /// None unless fix repairs every object that the finding covers.
    fn call_for(&self, finding: &Finding, guarantees_ttl: bool) -> Option<FixCall> {
        let keys = finding.objects().map(|object| (finding.rule, object.clone(), guarantees_ttl));
        let calls: Option<Vec<_>> = keys.map(|key| self.0.get(&key).copied()).collect();
        calls?.into_iter().max()
    }
}
