//! What `--debug` says about the programs that were run and the requests that were sent.

use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

fn lines() -> MutexGuard<'static, Vec<String>> {
    static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());
    LINES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Only the program and its verb are kept, since the other arguments may hold secrets.
pub(super) fn record(command: &Command, ending: &str, time: Duration) {
    let verb = command.get_args().next().unwrap_or_default().display();
    let line = format!(
        "ran {} {verb}: {ending} after {} ms",
        command.get_program().display(),
        time.as_millis()
    );
    lines().push(line);
}

/// A request's query is left out, as it only repeats its kind's selector and the page.
pub(super) fn record_request<T>(
    request: &http::Request<T>,
    status: Option<http::StatusCode>,
    time: Duration,
) {
    let ending = status.map_or("no answer".into(), |status| status.to_string());
    let (method, path) = (request.method(), request.uri().path());
    let line = format!("sent {method} {path}: {ending} after {} ms", time.as_millis());
    lines().push(line);
}

pub(super) fn count() -> usize {
    lines().len()
}

/// The lines since the last call.
pub fn take() -> Vec<String> {
    std::mem::take(&mut lines())
}
