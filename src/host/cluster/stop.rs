//! SIGTERM and SIGINT as a request to stop, so that a sweep can still give its account.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use futures_util::future::{Either, select};
use signal_hook::consts::{SIGINT, SIGTERM};
use tokio::time::sleep;

const POLL: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
#[error("stopped by a signal")]
pub struct Stopped;

pub struct Stop(Arc<AtomicBool>);

impl Stop {
    pub fn on_signal() -> Result<Self> {
        let flag = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&flag))?;
        }
        Ok(Self(flag))
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Gives up on the work once `grace` has passed after a signal.
    pub async fn unless_stopped<T>(
        &self,
        grace: Duration,
        work: impl Future<Output = T>,
    ) -> Result<T, Stopped> {
        let stopped = async {
            while !self.is_requested() {
                sleep(POLL).await;
            }
            sleep(grace).await;
        };
        match select(pin!(stopped), pin!(work)).await {
            Either::Left(_) => Err(Stopped),
            Either::Right((result, _)) => Ok(result),
        }
    }
}
