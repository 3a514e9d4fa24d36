//! Takes the planner through every life of up to four steps.

#![expect(clippy::mutable_key_type, reason = "a `Kept` is hashed and compared by its address")]

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::limits::{Limit, limit};
use super::twins::{Breach, Taken};
use super::{Renderer, Setup, Step, Twins};

const STEPS: usize = 4;

/// The lives that have reached one state: how many, and the steps of the first.
#[derive(Clone)]
struct Lives {
    count: u64,
    example: Vec<Step>,
}

type States = foldhash::HashMap<Twins, Lives>;

#[derive(Default)]
struct Tally {
    lives: u64,
    states: usize,
    plans: usize,
    limits: BTreeMap<Limit, u64>,
    /// For each sort of breach that is no limit, the shortest life that shows it.
    failures: BTreeMap<String, String>,
}

#[test]
fn every_short_life_ends_as_it_would_without_jobsweep() {
    let (setups, total) = (Mutex::new(Setup::all().into_iter()), Mutex::new(Tally::default()));
    let next_setup = || setups.lock().unwrap().next();
    // This is the longest offline test, so it takes more than its share of the cores.
    let threads = 2 * std::thread::available_parallelism().unwrap().get();
    crate::cluster::rig::at_once(0..threads, |_| {
        while let Some(setup) = next_setup() {
            let tally = Renderer::with(setup, explore);
            total.lock().unwrap().add(tally);
        }
    });
    let Tally { lives, states, plans, limits, failures } = total.into_inner().unwrap();
    // Past the test runner, which would hide it.
    let summary = format!(
        "{lives} lives, {states} states, {plans} plans; lives that met a limit: {limits:?}\n"
    );
    std::io::Write::write_all(&mut std::io::stderr(), summary.as_bytes()).unwrap();
    assert!(failures.is_empty(), "{}", Vec::from_iter(failures.into_values()).join("\n\n"));
}

fn explore(renderer: &mut Renderer) -> Tally {
    let deploys = Twins::next_deploys;
    let others = |_: &Twins| Step::all_but_deploys();
    let mut explorer = Explorer { renderer, tally: Tally::default() };
    let mut states =
        States::from_iter([(Twins::default(), Lives { count: 1, example: Vec::new() })]);
    for _ in 1..STEPS {
        let mut next = States::default();
        explorer.advance(&states, &deploys, Some(&mut next));
        explorer.advance(&states, &others, Some(&mut next));
        states = next;
    }
    // No rollback follows the last step, so a deploy there need not tell old revisions apart.
    let mut merged = States::default();
    for (twins, lives) in &states {
        add(&mut merged, twins.as_an_upgrade_sees_them(), lives.count, || lives.example.clone());
    }
    explorer.advance(&merged, &deploys, None);
    explorer.advance(&states, &others, None);
    Tally { plans: explorer.renderer.plans(), ..explorer.tally }
}

fn add(states: &mut States, twins: Twins, count: u64, example: impl FnOnce() -> Vec<Step>) {
    states.entry(twins).or_insert_with(|| Lives { count: 0, example: example() }).count += count;
}

struct Explorer<'e, 'r> {
    renderer: &'e mut Renderer<'r>,
    tally: Tally,
}

impl Explorer<'_, '_> {
    /// A life ends where the two releases part.
    fn advance(
        &mut self,
        states: &States,
        steps: &dyn Fn(&Twins) -> Vec<Step>,
        mut next: Option<&mut States>,
    ) {
        self.tally.states += states.len();
        for (twins, lives) in states {
            for step in steps(twins) {
                let Some(taken) = twins.take(step, self.renderer) else { continue };
                self.tally.lives += lives.count;
                let life = || [&lives.example[..], &[step]].concat();
                if let Some(breach) = taken.breach(self.renderer.setup) {
                    self.judge(&taken, breach, lives.count, life);
                    continue;
                }
                if let Some(breach) = taken.breach_in_the_end(self.renderer) {
                    self.judge(&taken, breach, lives.count, life);
                }
                if let Some(next) = &mut next {
                    add(next, taken.after, lives.count, life);
                }
            }
        }
    }

    fn judge(&mut self, taken: &Taken, breach: Breach, count: u64, life: impl Fn() -> Vec<Step>) {
        if let Some(limit) = limit(taken, &breach, self.renderer.setup) {
            *self.tally.limits.entry(limit).or_default() += count;
            return;
        }
        let (setup, Taken { ours, twin, .. }) = (self.renderer.setup, taken);
        let describe =
            || format!("{breach:?} {setup:?}\n{:?}\nours: {ours:?}\ntwin: {twin:?}", life());
        self.tally
            .failures
            .entry(format!("{setup:?} {:?}", std::mem::discriminant(&breach)))
            .or_insert_with(describe);
    }
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.lives += other.lives;
        self.states += other.states;
        self.plans += other.plans;
        self.failures.extend(other.failures);
        for (limit, count) in other.limits {
            *self.limits.entry(limit).or_default() += count;
        }
    }
}
