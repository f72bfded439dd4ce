//! The time from a key to its frame.

use std::time::Duration;

use crate::boards::{self, FIRST};
use crate::figures::{self, Samples};
use crate::room::TerminalProgram;
use crate::scratch::{Repository, Scratch, helmroom};

const PAGE: [&str; 2] = ["\x1b[6~", "\x1b[5~"];
const ESCAPE: &str = "\x1b";

/// Each view, with the keys that lead to it from the board, and two keys that undo each other there.
const VIEWS: [(&str, &[&str], [&str; 2]); 9] = [
    ("Board", &[], ["l", "h"]),
    ("Search, as it is typed", &["/"], ["7", "\x7f"]),
    ("Task", &[], ["i", ESCAPE]),
    ("Review", &["2"], PAGE),
    ("Review, side by side", &["2", "s"], PAGE),
    ("Agents", &["3"], ["j", "k"]),
    ("Plan", &["4"], PAGE),
    ("Timeline", &["5"], PAGE),
    ("Menu", &[":"], ["\x1b[B", "\x1b[A"]),
];

/// Returns a team whose first task awaits a decision on 10,000 changed lines, which is a diff of 20,000.
fn team_with_work(scratch: &Scratch, tasks: usize, files: usize) -> Repository {
    let repository = scratch.repository(&format!("team-{tasks}-{files}"));
    let write_code = |version| {
        let code = boards::code(10_000 / files, version);
        for file in 0..files {
            repository.write(&format!("apps/api/part{file}.ts"), &code);
        }
    };
    for (file, text) in &boards::team(tasks) {
        repository.write(file, text);
    }
    repository.edit("team/board.md", "To Do", "submitted");
    write_code(0);
    repository.commit_all("Start");
    for number in 0..100 {
        repository.run("git", &["commit", "--quiet", "--allow-empty", "-m", &format!("Tidy up {number}")]);
    }
    repository.run("git", &["switch", "--quiet", "--create", "TASK-1"]);
    write_code(1);
    repository.commit_all("Raise the limits");
    repository.run("git", &["switch", "--quiet", "main"]);
    repository.settled()
}

fn settled_room(repository: &Repository) -> TerminalProgram {
    let mut room = TerminalProgram::open(repository);
    room.shows(FIRST);
    room.shows("· main");
    room.wait_for_quiet(Duration::from_millis(300));
    room
}

pub fn keys(scratch: &Scratch) {
    figures::heading(&["1,000 tasks: median", "Slowest", "10,000 tasks: median", "Slowest"]);
    let repositories = [1000, 10_000].map(|tasks| team_with_work(scratch, tasks, 20));
    for (view, way, keys) in VIEWS {
        let samples = repositories.each_ref().map(|repository| {
            let mut room = settled_room(repository);
            for key in way {
                room.press(key);
                room.wait_for_quiet(Duration::from_millis(500));
            }
            Samples::take(30, |round| room.changes_after(keys[round % 2])).cells()
        });
        println!("| {view} | {} |", samples.join(" | "));
    }
}

pub fn diff(scratch: &Scratch) {
    figures::timings();
    for (files, what) in [(1, "In one file"), (200, "In 200 files")] {
        let repository = team_with_work(scratch, 1000, files);
        assert!(repository.run(helmroom(), &["diff", "TASK-1"]).lines().count() > 20_000);
        Samples::take(9, |_| settled_room(&repository).shows_after("\r", "limit0 = clamp")).print(what);
    }
}
