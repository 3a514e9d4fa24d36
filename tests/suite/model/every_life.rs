//! Takes the planner through every short life of a release.
//!
//! `MODEL_STEPS` sets the number of steps for every setup. Four take several minutes.

#![expect(clippy::mutable_key_type, reason = "a `Kept` is hashed and compared by its address")]

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::limits::{Limit, limit};
use super::twins::{Breach, Taken};
use super::{Flags, Renderer, Setup, Step, Twins, Waiting};

fn stated_steps() -> Option<usize> {
    std::env::var("MODEL_STEPS").ok().map(|steps| steps.parse().unwrap())
}

/// A fourth step costs thirty times as much. It goes to the defaults, and to the subtlest flag.
fn steps_for(setup: Setup) -> usize {
    let is_thorough = match setup.flags {
        Flags::None => true,
        Flags::RenameChanged => setup.has_ttl_controller,
        _ => false,
    };
    stated_steps().unwrap_or(if is_thorough { 4 } else { 3 })
}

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
    /// How many lives each limit has excused, by default and with flags.
    limits: BTreeMap<Limit, [u64; 2]>,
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
            let tally = Renderer::with(setup, |renderer| {
                let mut tally = explore(renderer, Waiting::ForJobs);
                if setup.flags == Flags::None {
                    tally.add(explore(renderer, Waiting::ForWorkloads));
                }
                Tally { plans: renderer.plans(), ..tally }
            });
            total.lock().unwrap().add(tally);
        }
    });
    let Tally { lives, states, plans, limits, failures } = total.into_inner().unwrap();
    println!("{states} states, {plans} plans");
    assert!(failures.is_empty(), "{}", Vec::from_iter(failures.into_values()).join("\n\n"));

    let mut table = format!("Of {lives} lives, these end in a step that a limit excuses.\n\n");
    table += &format!("{:28}{:>12}{:>12}\n", "LIMIT", "BY DEFAULT", "WITH FLAGS");
    for (limit, [by_default, with_flags]) in limits {
        table += &format!("{:28}{by_default:12}{with_flags:12}\n", format!("{limit:?}"));
    }
    if stated_steps().is_some() {
        return println!("{table}");
    }
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(crate::support::project("fixtures/snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    settings.bind(|| insta::assert_snapshot!("excused-lives", table));
}

/// A user who has Helm wait does so in one way for a whole life, which keeps the lives countable.
fn explore(renderer: &mut Renderer, waiting: Waiting) -> Tally {
    let deploys = |twins: &Twins| twins.next_deploys(waiting);
    let others = |_: &Twins| Step::all_but_deploys(waiting);
    let mut explorer = Explorer { renderer, tally: Tally::default() };
    let mut states =
        States::from_iter([(Twins::default(), Lives { count: 1, example: Vec::new() })]);
    for _ in 1..steps_for(explorer.renderer.setup) {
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
    explorer.tally
}

fn add(states: &mut States, twins: Twins, count: u64, example: impl FnOnce() -> Vec<Step>) {
    states.entry(twins).or_insert_with(|| Lives { count: 0, example: example() }).count += count;
}

struct Explorer<'e, 'r> {
    renderer: &'e mut Renderer<'r>,
    tally: Tally,
}

impl Explorer<'_, '_> {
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
                let parting = taken.breach(self.renderer.setup);
                let has_parted = parting.is_some();
                let breach = parting.or_else(|| taken.breach_in_the_end(self.renderer));
                let is_sound =
                    breach.is_none_or(|breach| self.judge(&taken, breach, lives.count, life));
                if let Some(next) = next.as_mut().filter(|_| is_sound) {
                    let after = if has_parted {
                        taken.after.rejoined(self.renderer)
                    } else {
                        Some(taken.after)
                    };
                    after.into_iter().for_each(|after| add(next, after, lives.count, life));
                }
            }
        }
    }

    /// Whether a limit excuses the breach.
    fn judge(
        &mut self,
        taken: &Taken,
        breach: Breach,
        count: u64,
        life: impl Fn() -> Vec<Step>,
    ) -> bool {
        if let Some(limit) = limit(taken, &breach, self.renderer.setup) {
            let is_default = self.renderer.setup.flags == Flags::None;
            self.tally.limits.entry(limit).or_default()[usize::from(!is_default)] += count;
            return true;
        }
        let (setup, Taken { ours, twin, .. }) = (self.renderer.setup, taken);
        let describe =
            || format!("{breach:?} {setup:?}\n{:?}\nours: {ours:?}\ntwin: {twin:?}", life());
        self.tally
            .failures
            .entry(format!("{setup:?} {:?}", std::mem::discriminant(&breach)))
            .or_insert_with(describe);
        false
    }
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.lives += other.lives;
        self.states += other.states;
        self.plans += other.plans;
        self.failures.extend(other.failures);
        for (limit, [by_default, with_flags]) in other.limits {
            let counts = self.limits.entry(limit).or_default();
            *counts = [counts[0] + by_default, counts[1] + with_flags];
        }
    }
}
