//! A long history, and a long log.

use std::fmt::Write as _;
use std::fs::File;
use std::io::Write as _;
use std::time::{Duration, Instant};

use crate::boards::{self, FIRST};
use crate::figures::{self, Samples};
use crate::room::TerminalProgram;
use crate::scratch::{Repository, Scratch, helmroom};

const COMMITS: usize = 50_000;
const FILES: usize = 20_000;
const TASKS: usize = 200;
const BOARD: &str = "team/board.md";
const ROLES: [&str; 4] = ["web", "api", "docs", "ops"];

fn source(number: usize) -> String {
    format!("apps/{}/{}/{}/{number}.ts", ROLES[number % 4], number / 4 % 20, number / 80 % 10)
}

/// Each commit changes one file. One in fifty names a task, and one in a hundred edits the board by hand.
fn long_history() -> String {
    let mut stream = String::new();
    let mut commit = |number: usize, subject: String, files: Vec<(String, String)>| {
        let (who, when) = (ROLES[number % 4], 1_700_000_000 + number * 600);
        let head = format!("commit refs/heads/main\ncommitter {who} <{who}@example.invalid> {when} +0000");
        writeln!(stream, "{head}\ndata {}\n{subject}", subject.len()).unwrap();
        for (file, text) in files {
            writeln!(stream, "M 644 inline {file}\ndata {}\n{text}", text.len()).unwrap();
        }
    };
    let sources = (0..FILES).map(|number| (source(number), boards::code(3, number)));
    commit(0, "Start".to_owned(), sources.chain(boards::team(TASKS)).collect());
    for number in 1..COMMITS {
        let code = (source(number % FILES), boards::code(3, FILES + number));
        let task = number * TASKS / COMMITS + 1;
        if number % 100 == 7 {
            let heading = format!("### TASK-{task} ");
            let board = boards::sections(TASKS).replace(&heading, &format!("{heading}({number}) "));
            commit(number, "Reword a task".to_owned(), vec![(BOARD.to_owned(), board)]);
        } else if number % 50 == 1 {
            commit(number, format!("TASK-{task}: raise a limit"), vec![code]);
        } else {
            commit(number, format!("Raise limit {number}"), vec![code]);
        }
    }
    stream
}

pub fn history(scratch: &Scratch) {
    let repository = scratch.repository("history");
    repository.import(&long_history());
    let repository = repository.settled();
    figures::timings();
    for (arguments, words) in [
        (&["list"][..], FIRST),
        (&["log"], "Raise limit"),
        (&["log", "--role", "web"], "Raise limit"),
        (&["log", "TASK-15"], "raise a limit"),
        (&["diff", "TASK-15"], "clamp"),
    ] {
        let what = format!("`helmroom {}`", arguments.join(" "));
        Samples::take(3, |_| repository.time(helmroom(), arguments, words)).print(&what);
    }
    let set = |round: usize| ["--as", "pm", "set", "TASK-2", ["in_progress", "ready"][round % 2]];
    Samples::take(6, |round| repository.time(helmroom(), &set(round), "TASK-2"))
        .print("Change a state and commit");
    Samples::take(5, |_| TerminalProgram::open(&repository).first_shows(FIRST)).print("First frame");
    // The header names the branch once history has been summarized.
    Samples::take(5, |_| TerminalProgram::open(&repository).first_shows("· main")).print("First survey");
    Samples::take(5, |_| {
        let mut room = TerminalProgram::open(&repository);
        room.shows("· main");
        // The board already shows each role's last commit.
        room.shows_after("5", &format!("Raise limit {}", COMMITS - ROLES.len() - 1))
    })
    .print("Timeline, from its key");
    commit_to_pane_times(&repository).print("A commit, to its line in the agent's pane");
}

fn commit_to_pane_times(repository: &Repository) -> Samples {
    let mut room = TerminalProgram::open(repository);
    room.shows("· main");
    room.press("3");
    Samples::take(5, |round| {
        room.wait_for_quiet(Duration::from_millis(2500));
        let subject = format!("Fresh work {round}");
        let author = "--author=web <web@example.invalid>";
        repository.run("git", &["commit", "--quiet", "--allow-empty", author, "-m", &subject]);
        let committed = Instant::now();
        room.shows(&subject).saturating_duration_since(committed)
    })
}

pub fn log(scratch: &Scratch) {
    let repository = scratch.repository("log");
    repository.write("profile.md", "# Roles\n\n## agent-web\n- Owns: `apps/web/`\n");
    repository.write("roadmap.md", &boards::sections(TASKS));
    repository.write("task/README.md", "# Tasks\n");
    repository.write("log/agent-web.md", "# Log\n");
    repository.commit_all("Start");
    let mut log = File::options().append(true).open(repository.root.join("log/agent-web.md")).unwrap();
    let megabyte = format!("- {:97}\n", "Ran the tests, and they pass.").repeat(10_000);
    for _ in 0..1000 {
        log.write_all(megabyte.as_bytes()).unwrap();
    }
    let repository = repository.settled();
    figures::timings();
    Samples::take(9, |_| repository.time(helmroom(), &["list"], FIRST)).print("`helmroom list`");
    Samples::take(9, |_| TerminalProgram::open(&repository).first_shows("they pass"))
        .print("Start to the log's end");
    let mut room = TerminalProgram::open(&repository);
    room.shows("they pass");
    Samples::take(21, |round| {
        room.wait_for_quiet(Duration::from_millis(100));
        let (line, written) = (format!("Entry {round}."), Instant::now());
        log.write_all(format!("- {line}\n").as_bytes()).unwrap();
        room.shows(&line).saturating_duration_since(written)
    })
    .print("A new line to the screen");
    println!("| Memory | {} | |", figures::size(figures::memory(room.process())));
}
