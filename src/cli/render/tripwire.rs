//! A wrapper script may drop our exit status. Helm 3 then takes the empty output for a release with
//! no objects, and deletes them all. So behind a wrapper, a failure prints a line that is no YAML.

use std::io::{self, Write};

use crate::host::caller::Caller;
use crate::host::signals::{OnSignal, on_signal};

const LINE: &str = "\"jobsweep failed, and this line keeps Helm from deploying an empty release\n";

/// Goes off when it is dropped, as in a panic, or at a signal.
pub struct Tripwire(Option<OnSignal>);

impl Tripwire {
    pub fn set(caller: Option<&Caller>) -> Self {
        Self(caller.filter(|helm| helm.may_miss_our_failure()).map(|_| on_signal(go_off)))
    }

    pub fn disarm(mut self) {
        self.0 = None;
    }
}

impl Drop for Tripwire {
    fn drop(&mut self) {
        if self.0.is_some() {
            go_off();
        }
    }
}

fn go_off() {
    _ = io::stdout().write_all(LINE.as_bytes());
}
