//! Shows that a long run is alive: a bar on a terminal, and now and then a plain line elsewhere.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::debug;
use crate::text::wording;

const BAR_WIDTH: usize = 20;
const REDRAW: Duration = Duration::from_millis(100);
const FIRST_LINE: Duration = Duration::from_secs(5);
const NEXT_LINE: Duration = Duration::from_secs(15);

pub struct Progress {
    activity: &'static str,
    /// Below 2 if the work does not come in steps.
    total: usize,
    done: AtomicUsize,
}

impl Progress {
    pub fn during<T>(activity: &'static str, total: usize, work: impl FnOnce(&Self) -> T) -> T {
        let progress = &Self { activity, total, done: AtomicUsize::new(0) };
        let (alive, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            _ = thread::Builder::new().spawn_scoped(scope, move || progress.show_until(&ended));
            // Dropped when the work ends, also by a panic.
            let _alive = alive;
            work(progress)
        })
    }

    pub fn advance(&self) {
        self.done.fetch_add(1, Ordering::Relaxed);
    }

    /// Takes the bar off the terminal while `print` writes whole lines.
    pub fn above(&self, print: impl FnOnce()) {
        let mut stderr = io::stderr().lock();
        if stderr.is_terminal() {
            _ = write!(stderr, "\r\x1b[K");
        }
        print();
    }

    fn show_until(&self, ended: &mpsc::Receiver<()>) {
        let goes_on = |pause| ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout);
        if !io::stderr().is_terminal() {
            for _ in [FIRST_LINE]
                .into_iter()
                .chain(std::iter::repeat(NEXT_LINE))
                .take_while(|it| goes_on(*it))
            {
                _ = writeln!(io::stderr(), "jobsweep: {}", self.words());
            }
            return;
        }
        let mut frame = 0;
        while goes_on(REDRAW) {
            _ = write!(io::stderr(), "\r[{:BAR_WIDTH$}] {}\x1b[K", self.bar(frame), self.words());
            frame += 1;
        }
        _ = write!(io::stderr(), "{}", if frame > 0 { "\r\x1b[K" } else { "" });
    }

    fn bar(&self, frame: usize) -> String {
        match self.total {
            0 | 1 => " ".repeat(frame % (BAR_WIDTH - 2)) + "===",
            total => "=".repeat(self.done.load(Ordering::Relaxed) * BAR_WIDTH / total),
        }
    }

    fn words(&self) -> String {
        let steps = (self.total > 1).then(|| {
            format!(
                " {} of {}",
                (self.done.load(Ordering::Relaxed) + 1).min(self.total),
                self.total
            )
        });
        format!(
            "{}{}; {} so far",
            self.activity,
            steps.unwrap_or_default(),
            wording::count(debug::count(), "call")
        )
    }
}
