//! An order-keeping parallel map, for work that is too short-lived to pay for a thread pool.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::{panic, thread};

const MAX_THREADS: usize = 8;

thread_local! {
    /// A map inside another stays on its thread, since the outer one has taken the cores.
    static IS_WORKING: Cell<bool> = const { Cell::new(false) };
}

pub fn map<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    if items.len() < 2 || IS_WORKING.get() {
        return items.iter().map(work).collect();
    }
    on_threads(items, work)
}

/// For work that only waits for another program. It spreads even inside another map, so that one
/// large chart does not leave cores idle, and no more programs run at once than there are cores.
pub fn map_programs<'a, T: Sync, R: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    static RUNNING: Mutex<usize> = Mutex::new(0);
    static HAS_ROOM: Condvar = Condvar::new();
    let running = || RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
    let cores = cores();
    on_threads(items, |item| {
        *HAS_ROOM
            .wait_while(running(), |count| *count >= cores)
            .unwrap_or_else(PoisonError::into_inner) += 1;
        let result = work(item);
        *running() -= 1;
        HAS_ROOM.notify_one();
        result
    })
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS)
}

fn on_threads<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let claim = || {
            let index = next.fetch_add(1, Ordering::Relaxed);
            items.get(index).map(|item| (index, work(item)))
        };
        let was_working = IS_WORKING.replace(true);
        let results: Vec<_> = std::iter::from_fn(claim).collect();
        IS_WORKING.set(was_working);
        results
    };
    let mut results = thread::scope(|scope| {
        // A thread that the system refuses only leaves more for the others.
        let helpers: Vec<_> = (1..cores().min(items.len()))
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, take_turns).ok())
            .collect();
        let mut results = take_turns();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
