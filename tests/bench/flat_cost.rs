//! What a long ledger and a large board add to the cost of one step.

use std::fs;
use std::time::Duration;

use crate::boards::{self, FIRST};
use crate::figures::{self, Samples};
use crate::past::{self, LEDGER, Layout, Past, Sizes};
use crate::scratch::{Repository, Scratch, helmroom};

const RECORDS: usize = 20_000;
const OPEN_TASKS: usize = 200;

/// The variable sets another number, for a profiler or a slow build.
fn number(variable: &str, usual: usize) -> usize {
    std::env::var(variable).map_or(usual, |number| number.parse().unwrap())
}

fn children_time() -> Duration {
    figures::processor_time_of_children(std::process::id())
}

fn processor_time(repository: &Repository, arguments: &[&str], words: &str) -> Duration {
    let before = children_time();
    repository.time(helmroom(), arguments, words);
    children_time() - before
}

fn print_ratio(what: &str, small: Duration, large: Duration) {
    let ratio = large.div_duration_f64(small);
    println!("| {what} | {} | {} | {ratio:.2}× |", figures::time(small), figures::time(large));
}

pub fn ledger(scratch: &Scratch) {
    let [empty, long] =
        ["empty", "long"].map(|name| boards::as_one_file(scratch, name, OPEN_TASKS).settled());
    let set = |state| long.run(helmroom(), &["--as", "pm", "set", "TASK-2", state]);
    set("in_progress");
    set("ready");
    let ledger = fs::read_to_string(long.root.join(LEDGER)).unwrap();
    let moves: Vec<&str> = ledger.lines().skip(1).collect();
    // Each pair of records starts one of the tasks that are still to do, and puts it back.
    let copy = |at: usize| {
        let task = at / moves.len() * 10 % OPEN_TASKS + at / OPEN_TASKS % 4 + 1;
        past::copy_of_record(&moves[at % moves.len()].replace("TASK-2", &format!("TASK-{task}")), at + 1)
    };
    past::append(&long.root.join(LEDGER), &(0..RECORDS).map(copy).collect::<String>());
    // A writer makes the checkpoint. On average, fifty records have come since.
    for _ in 0..25 {
        set("in_progress");
        set("ready");
    }
    let long = long.settled();
    let pairs =
        Vec::from_iter((0..41).map(|_| [&empty, &long].map(|it| it.time(helmroom(), &["list"], FIRST))));
    let [small, large] = [0, 1].map(|side| Samples::from_iter(pairs.iter().map(|pair| pair[side])).median());
    figures::heading(&["Empty ledger", "20,000 records", "Ratio"]);
    print_ratio("`helmroom list`", small, large);
    let total =
        |repository| (0..100).map(|_| processor_time(repository, &["list"], FIRST)).sum::<Duration>() / 100;
    print_ratio("Its processor time", total(&empty), total(&long));
}

pub fn submitted(scratch: &Scratch) {
    let sizes = Sizes { behind: number("BEHIND", 1800), ready: 0, waiting: OPEN_TASKS };
    let repository = past::project(scratch, "submitted", Layout::OneFile, Past::Submitted, &sizes);
    figures::heading(&["Median", "Slowest", "Processor time"]);
    let measure = |what: &str, run: &dyn Fn(usize) -> Duration| {
        let before = children_time();
        let cells = Samples::take(3, run).cells();
        println!("| {what} | {cells} | {} |", figures::time((children_time() - before) / 3));
    };
    measure("`helmroom check`", &|_| repository.time(helmroom(), &["check"], "Nothing is wrong"));
    let id = |round: usize| format!("T{}", round + 1);
    for round in 0..3 {
        repository.run(helmroom(), &["--as", "pm", "approve", &id(round)]);
    }
    measure("`helmroom merge ID`", &|round| {
        repository.time(helmroom(), &["--as", "pm", "merge", &id(round)], "Merged")
    });
}

pub fn behind(scratch: &Scratch) {
    let (behind, ready) = (number("BEHIND", 1800), number("RUNS", 20));
    figures::heading(&["Board of 200", &format!("With {behind} behind it"), "Ratio"]);
    for (layout, form) in [(Layout::OneFile, "One file"), (Layout::Files, "A file for each task")] {
        let per_run = |name: &str, past, behind| {
            let sizes = Sizes { behind, ready, waiting: OPEN_TASKS - ready };
            let repository =
                past::project(scratch, &format!("{form} {name}").replace(' ', "-"), layout, past, &sizes);
            let run = || processor_time(&repository, &["--as", "pm", "run", "--until-idle"], "");
            // The second supervisor has nothing to do, and shows what starting and ending cost.
            let (busy, idle) = (run(), run());
            let journal =
                fs::read_to_string(repository.root.join(".git/helmroom/journal/runs.jsonl")).unwrap();
            assert_eq!(journal.matches("\"delivered\"").count(), 1 + behind + ready);
            busy.saturating_sub(idle) / ready as u32
        };
        let small = per_run("small", Past::Merged, 0);
        for (past, name) in [(Past::Merged, "merged"), (Past::Submitted, "submitted")] {
            print_ratio(&format!("{form}, {name}"), small, per_run(name, past, behind));
        }
    }
}
