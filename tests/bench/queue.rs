//! The merge queue, with many approved tasks and a slow check.

use std::fs;
use std::time::Instant;

use crate::figures;
use crate::scratch::{Scratch, helmroom};

const TASKS: usize = 20;

pub fn queue(scratch: &Scratch) {
    figures::heading(&["Time", "Checks", "Merged"]);
    for (name, failing) in [("All pass", None), ("The thirteenth fails", Some(13))] {
        println!("| {name} | {} |", merge_all(scratch, failing));
    }
}

fn merge_all(scratch: &Scratch, failing: Option<usize>) -> String {
    let name = format!("failing-{}", failing.unwrap_or_default());
    let (repository, checks) = (scratch.repository(&name), scratch.folder.join(format!("{name}-checks")));
    let task = |number| format!("\n### T{number} Task\n- Owner: web\n- Status: submitted\n");
    repository.write("TASKS.md", &format!("# Tasks\n{}", (1..=TASKS).map(task).collect::<String>()));
    let check = format!("echo >> {}; sleep 2; ! grep -rq broken web", checks.display());
    repository.write("helmroom.yaml", &format!("sandbox: none\ncheck: '{check}'\n"));
    let list = |marked| (1..=TASKS).map(|at| format!("{at} {}\n\n\n", at == marked)).collect::<String>();
    repository.write("web/list", &list(0));
    repository.commit_all("Start");
    for number in 1..=TASKS {
        repository.run("git", &["switch", "--quiet", "-c", &format!("task/T{number}"), "main"]);
        repository
            .write(&format!("web/T{number}"), if failing == Some(number) { "broken\n" } else { "done\n" });
        if number % 2 == 0 {
            repository.write("web/list", &list(number));
        }
        repository.commit_all("Work");
    }
    repository.run("git", &["switch", "--quiet", "main"]);
    let repository = repository.settled();
    for number in 1..=TASKS {
        repository.run(helmroom(), &["--as", "pm", "approve", &format!("T{number}")]);
    }
    let started = Instant::now();
    let output = repository.command(helmroom(), &["--as", "pm", "merge"]).output().unwrap();
    let (taken, merged) =
        (started.elapsed(), String::from_utf8_lossy(&output.stdout).matches("Merged").count());
    assert_eq!(merged, TASKS - failing.iter().count(), "{}", String::from_utf8_lossy(&output.stderr));
    format!("{} | {} | {merged}", figures::time(taken), fs::read(checks).unwrap().len())
}
