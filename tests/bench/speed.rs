//! The figures of `docs/speed.md`. `cargo bench -- NAME` takes only the measurements so named.

#![allow(clippy::unwrap_used, clippy::panic)]

mod boards;
mod comparisons;
mod figures;
mod flat_cost;
mod hooks;
mod large;
mod long_run;
#[expect(dead_code, reason = "only the tests cut a link")]
#[path = "../helmroom/places/machines.rs"]
mod machines;
mod past;
mod pipeline;
mod places;
mod queue;
mod room;
mod scratch;
mod team;
mod views;

use self::scratch::Scratch;

type Measurement = (&'static str, fn(&Scratch));

const MEASUREMENTS: [Measurement; 19] = [
    ("peer", comparisons::compare_with_backlog),
    ("tasks", comparisons::compare_sizes),
    ("keys", views::keys),
    ("diff", views::diff),
    ("history", large::history),
    ("log", large::log),
    ("ledger", flat_cost::ledger),
    ("submitted", flat_cost::submitted),
    ("behind", flat_cost::behind),
    ("handover", team::handover),
    ("queue", queue::queue),
    ("chain", pipeline::chain),
    ("graph", pipeline::graph),
    ("checkouts", pipeline::checkouts),
    ("hooks", hooks::hooks),
    ("stop", team::stop),
    ("flood", team::flood),
    ("long-run", long_run::long_run),
    ("places", places::places),
];

fn main() {
    let (options, names): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with('-'));
    // `cargo test --all-targets` runs this too, unoptimised.
    if !options.iter().any(|option| option == "--bench") {
        return;
    }
    let known = MEASUREMENTS.map(|(name, _)| name);
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        eprintln!("{name} is none of {}", known.join(", "));
        std::process::exit(2);
    }
    for (name, measure) in MEASUREMENTS {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            println!("\n## {name}\n");
            measure(&Scratch::new(name));
        }
    }
}
