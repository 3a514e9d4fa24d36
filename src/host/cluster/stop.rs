//! A signal as a request to stop, so that a sweep can still give its account.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use tokio::time::sleep;

use crate::host::signals;

const POLL: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
#[error("stopped by a signal")]
pub struct Stopped;

/// Gives up on the work once `grace` has passed after a signal.
pub async fn unless_stopped<T>(
    grace: Duration,
    work: impl Future<Output = T>,
) -> Result<T, Stopped> {
    let stopped = async {
        while !signals::has_arrived() {
            sleep(POLL).await;
        }
        sleep(grace).await;
    };
    match select(pin!(stopped), pin!(work)).await {
        Either::Left(_) => Err(Stopped),
        Either::Right((result, _)) => Ok(result),
    }
}
