//! What has to happen before a signal ends this process.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

type Tasks = BTreeMap<u64, Box<dyn FnOnce() + Send>>;

static TASKS: Mutex<Tasks> = Mutex::new(BTreeMap::new());
static LISTENER: Once = Once::new();
static IS_EXIT_DEFERRED: AtomicBool = AtomicBool::new(false);
static HAS_ARRIVED: AtomicBool = AtomicBool::new(false);

/// Its task runs if a signal comes while this lives.
#[must_use]
pub struct OnSignal(u64);

/// The latest task runs first.
pub fn on_signal(task: impl FnOnce() + Send + 'static) -> OnSignal {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    LISTENER.call_once(listen);
    let number = COUNT.fetch_add(1, Ordering::Relaxed);
    tasks().insert(number, Box::new(task));
    OnSignal(number)
}

/// From now on a signal only runs the tasks, and leaves it to the caller to end.
pub fn defer_exit() {
    IS_EXIT_DEFERRED.store(true, Ordering::Relaxed);
    LISTENER.call_once(listen);
}

pub fn has_arrived() -> bool {
    HAS_ARRIVED.load(Ordering::Relaxed)
}

impl Drop for OnSignal {
    fn drop(&mut self) {
        tasks().remove(&self.0);
    }
}

fn tasks() -> MutexGuard<'static, Tasks> {
    TASKS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn listen() {
    let Ok(signals) = arrivals() else { return };
    _ = std::thread::Builder::new().spawn(move || {
        for signal in signals {
            HAS_ARRIVED.store(true, Ordering::Relaxed);
            // Holding the list stops every other thread at its next guard.
            let mut tasks = tasks();
            while let Some((_, task)) = tasks.pop_last() {
                task();
            }
            if !IS_EXIT_DEFERRED.load(Ordering::Relaxed) {
                _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        }
    });
}

#[cfg(unix)]
fn arrivals() -> io::Result<impl Iterator<Item = c_int>> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    Ok(std::iter::from_fn(move || signals.forever().next()))
}

/// Windows has only Ctrl-C, and no way to wait for it.
#[cfg(windows)]
fn arrivals() -> io::Result<impl Iterator<Item = c_int>> {
    use signal_hook::consts::SIGINT;

    let is_pressed = std::sync::Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(SIGINT, is_pressed.clone())?;
    Ok(std::iter::repeat_with(move || {
        while !is_pressed.swap(false, Ordering::Relaxed) {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        SIGINT
    }))
}
