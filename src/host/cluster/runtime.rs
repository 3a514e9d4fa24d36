//! Lets blocking code wait for the client, which is asynchronous.

use anyhow::{Context, Result};

/// It runs on the calling thread. Only dropping takes the inner one out.
pub struct Runtime(Option<tokio::runtime::Runtime>);

impl Runtime {
    pub fn new() -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        Ok(Self(Some(runtime.context("cannot start the client")?)))
    }

    pub fn block_on<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.0.as_ref().context("the client has stopped")?.block_on(work)
    }
}

/// The usual way to end would wait for a name lookup or a credential plugin that hangs.
impl Drop for Runtime {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
