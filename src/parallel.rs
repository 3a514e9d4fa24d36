//! An order-keeping parallel map, for work that is too short-lived to pay for a thread pool.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::{panic, thread};

const MAX_THREADS: usize = 8;
const BATCHES_IN_ROUND: usize = 128;

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));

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

/// For many small pieces of work. A thread takes `batch` items at a time, so that a short list
/// starts none. Results come a round at a time, so that few are in memory at once.
pub fn flat_map_in_batches<'a, T: Sync, R: Send, I: IntoIterator<Item = R>>(
    items: &'a [T],
    batch: usize,
    work: impl Fn(&'a T) -> I + Sync,
) -> impl Iterator<Item = R> {
    items.chunks(batch * BATCHES_IN_ROUND).flat_map(move |round| {
        let batches: Vec<_> = round.chunks(batch).collect();
        let results = map(&batches, |batch| batch.iter().flat_map(&work).collect::<Vec<_>>());
        results.into_iter().flatten()
    })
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
    on_threads(items, |item| {
        *HAS_ROOM
            .wait_while(running(), |count| *count >= *CORES)
            .unwrap_or_else(PoisonError::into_inner) += 1;
        let result = work(item);
        *running() -= 1;
        HAS_ROOM.notify_one();
        result
    })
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
        let helpers: Vec<_> = (1..CORES.min(items.len()))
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
