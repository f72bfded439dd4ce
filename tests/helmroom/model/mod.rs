//! A seeded model test of the promises. Each episode is a new repository in which agents, the PM and git
//! take random steps, and [`promises`] are checked after every step.
//!
//! `HELMROOM_MODEL=SEEDSxSTEPS` selects the episodes: `7x80` is one, and `1-125x80` is 10,000 steps.
//! With `--nocapture`, the test prints how often each kind of step had each outcome.

mod agents;
mod board;
mod clones;
mod code;
mod decisions;
mod edits;
mod kills;
mod landing;
mod oracle;
mod people;
mod promises;
mod random;
mod world;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use promises::Effect;
use world::World;

const QUICK: &str = "1-4x60";
const THOROUGH: &str = "1-30x80";

/// A kind of step. `take` returns `None`, having changed nothing, if the step is not possible now.
struct Step {
    name: &'static str,
    weight: usize,
    take: fn(&mut World) -> Option<Taken>,
}

const fn step(name: &'static str, weight: usize, take: fn(&mut World) -> Option<Taken>) -> Step {
    Step { name, weight, take }
}

struct Taken {
    outcome: &'static str,
    effect: Effect,
}

/// How often each kind of step had each outcome.
type Counts = BTreeMap<(&'static str, &'static str), usize>;

fn take_step(world: &mut World, counts: &mut Counts) {
    let steps: Vec<&Step> =
        [agents::STEPS, decisions::STEPS, landing::STEPS, people::STEPS].into_iter().flatten().collect();
    world.begin_step();
    let (name, taken) = loop {
        let step = world.random.weighted(&steps, |step| step.weight);
        if let Some(taken) = (step.take)(world) {
            break (step.name, taken);
        }
    };
    world.log.push(format!("  = {name}: {}", taken.outcome));
    *counts.entry((name, taken.outcome)).or_default() += 1;
    if let Some(outcome) = world.kill_outcome {
        *counts.entry(("kill", outcome)).or_default() += 1;
    }
    promises::check(world, &taken.effect);
}

/// Returns whether the promises held. If not, it prints the steps so far.
fn run_episode(seed: u64, steps: usize, counts: &mut Counts) -> bool {
    let mut world = World::new(seed);
    let episode = AssertUnwindSafe(|| {
        for _ in 0..steps {
            take_step(&mut world, counts);
        }
    });
    let Err(failure) = catch_unwind(episode) else { return true };
    let reason = failure.downcast_ref::<String>().map(String::as_str).or(failure.downcast_ref().copied());
    println!("Seed {seed} began:\n{}", world.log.join("\n"));
    println!("Seed {seed} failed at step {}: {}", world.step, reason.unwrap_or("see above"));
    println!("HELMROOM_MODEL={seed}x{} repeats it, and keeps its repository.\n", world.step);
    if std::env::var_os("HELMROOM_MODEL").is_some() {
        println!("The repository is kept in {}\n", world.checkout.root.display());
        std::mem::forget(world);
    }
    false
}

fn parse_episodes(text: &str) -> Option<(std::ops::RangeInclusive<u64>, usize)> {
    let (seeds, steps) = text.split_once('x')?;
    let (first, last) = seeds.split_once('-').unwrap_or((seeds, seeds));
    Some((first.parse().ok()?..=last.parse().ok()?, steps.parse().ok()?))
}

#[test]
fn the_promises_hold_after_every_step() {
    let chosen = std::env::var("HELMROOM_MODEL").ok();
    let default = if std::env::var_os("HELMROOM_THOROUGH").is_some() { THOROUGH } else { QUICK };
    let (seeds, steps) = parse_episodes(chosen.as_deref().unwrap_or(default))
        .expect("HELMROOM_MODEL is SEEDxSTEPS or FIRST-LASTxSTEPS, such as 1-125x80");
    let mut counts = Counts::new();
    let failed: Vec<u64> = seeds.filter(|seed| !run_episode(*seed, steps, &mut counts)).collect();
    for ((name, outcome), count) in &counts {
        println!("{count:6}  {name}: {outcome}");
    }
    let total: usize = counts.iter().filter(|((name, _), _)| *name != "kill").map(|(_, count)| count).sum();
    println!("{total:6}  steps");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    if chosen.is_none() {
        for needed in [("merge", landing::LANDED_AS_DUE), ("rollback", landing::ROLLED_BACK_AS_DUE)] {
            assert!(counts.contains_key(&needed), "no episode had {needed:?}");
        }
    }
}
