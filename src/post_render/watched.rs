//! A value that knows whether it has been read.
//!
//! A plan that never read it holds for whatever it might have been. That lets the test of every
//! life plan once for many cases, without assuming where their differences matter.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Debug, Clone)]
pub struct Watched<T> {
    value: T,
    /// Shared with its clones.
    is_read: Arc<AtomicBool>,
}

impl<T: Copy> Watched<T> {
    pub fn get(&self) -> T {
        self.is_read.store(true, Ordering::Relaxed);
        self.value
    }

    /// Whether it has been read since this was last asked.
    pub fn take_reading(&self) -> bool {
        self.is_read.swap(false, Ordering::Relaxed)
    }
}

impl<T> From<T> for Watched<T> {
    fn from(value: T) -> Self {
        Self { value, is_read: Arc::default() }
    }
}
