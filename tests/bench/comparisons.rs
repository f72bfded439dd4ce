//! The everyday costs of a board, compared with Backlog.md's and with those of a board ten times as large.

use std::process::Command;
use std::time::Duration;

use crate::boards::{self, FIRST};
use crate::figures::{self, Samples};
use crate::room::TerminalProgram;
use crate::scratch::{Repository, Scratch, helmroom};

const PEER: &str = "backlog.md@1.52.0";
const ROUNDS: usize = 9;
const BETWEEN_EDITS: Duration = Duration::from_millis(400);
const IDLE: Duration = Duration::from_secs(3);
const TIMED: [&str; 4] = ["List", "Change a state and commit", "First frame", "Outside edit to screen"];

/// How one program is asked to do each thing.
#[derive(Clone, Copy)]
struct Program<'a> {
    path: &'a str,
    list: &'a [&'a str],
    set: &'a [&'a str],
    states: [&'a str; 2],
    board: &'a [&'a str],
}

fn ours() -> Program<'static> {
    Program {
        path: helmroom(),
        list: &["list"],
        set: &["set", "TASK-2"],
        states: ["in_progress", "ready"],
        board: &[],
    }
}

struct Costs {
    times: [Duration; 4],
    memory: u64,
    idle: Duration,
}

/// A program on a board. `first` is the file that holds the first task.
struct Side<'a> {
    program: Program<'a>,
    repository: Repository,
    first: String,
}

impl<'a> Side<'a> {
    fn on_files(program: Program<'a>, scratch: &Scratch, name: &str, count: usize) -> Self {
        Self {
            program,
            repository: boards::as_files(scratch, name, count).settled(),
            first: boards::task_file(1),
        }
    }

    fn on_one_file(scratch: &Scratch, count: usize) -> Self {
        let repository = boards::as_one_file(scratch, &format!("one-{count}"), count).settled();
        Self { program: ours(), repository, first: boards::ONE_FILE.to_owned() }
    }

    fn list(&self) -> Duration {
        self.repository.time(self.program.path, self.program.list, "TASK-1000")
    }

    fn set(&self, round: usize) -> Duration {
        let (Program { path, set, states, .. }, commits) = (self.program, self.repository.commits());
        let taken = self.repository.time(path, &[set, &[states[round % 2]]].concat(), "TASK-2");
        assert_eq!(self.repository.commits(), commits + 1);
        taken
    }

    fn open(&self) -> TerminalProgram {
        TerminalProgram::start(&self.repository, self.program.path, self.program.board)
    }

    fn edit(&self, room: &mut TerminalProgram, round: usize) -> Duration {
        let titles = [FIRST, "Revised"];
        std::thread::sleep(BETWEEN_EDITS);
        let saved = self.repository.edit(&self.first, titles[round % 2], titles[1 - round % 2]);
        room.shows(titles[1 - round % 2]).saturating_duration_since(saved)
    }
}

/// Returns each side's median. The sides take turns, so that a busy moment of the machine affects both.
fn medians(mut sample: impl FnMut(usize, usize) -> Duration) -> [Duration; 2] {
    let rounds: Vec<_> = (0..ROUNDS).map(|round| [0, 1].map(|side| sample(side, round))).collect();
    [0, 1].map(|side| Samples::from_iter(rounds.iter().map(|round| round[side])).median())
}

fn costs(sides: &[Side; 2]) -> [Costs; 2] {
    let list = medians(|side, _| sides[side].list());
    let set = medians(|side, round| sides[side].set(round));
    let frame = medians(|side, _| sides[side].open().first_shows(FIRST));
    let mut rooms = sides.each_ref().map(Side::open);
    for room in rooms.iter_mut() {
        room.shows(FIRST);
    }
    std::thread::sleep(IDLE);
    let processes = rooms.each_ref().map(TerminalProgram::process);
    let before = processes.map(figures::processor_time);
    std::thread::sleep(IDLE);
    let (after, memory) = (processes.map(figures::processor_time), processes.map(figures::memory));
    let edit = medians(|side, round| sides[side].edit(&mut rooms[side], round));
    [0, 1].map(|side| Costs {
        times: [list, set, frame, edit].map(|pair| pair[side]),
        memory: memory[side],
        idle: after[side].saturating_sub(before[side]),
    })
}

/// Prints each pair's costs, and the second's as a multiple of the first's.
fn compare(columns: &[&str], pairs: &[[Costs; 2]]) {
    figures::heading(columns);
    let row = |what: &str, cells: &dyn Fn(&Costs, &Costs) -> String| {
        let cells: Vec<String> = pairs.iter().map(|[one, other]| cells(one, other)).collect();
        println!("| {what} | {} |", cells.join(" | "));
    };
    for (at, what) in TIMED.iter().enumerate() {
        row(what, &|one, other| {
            let (one, other) = (one.times[at], other.times[at]);
            format!("{} | {} | {:.1}×", figures::time(one), figures::time(other), other.div_duration_f64(one))
        });
    }
    row("Memory", &|one, other| {
        let ratio = other.memory as f64 / one.memory as f64;
        format!("{} | {} | {ratio:.1}×", figures::size(one.memory), figures::size(other.memory))
    });
    row("Processor time in 3 idle seconds", &|one, other| {
        format!("{} | {} |", figures::time(one.idle), figures::time(other.idle))
    });
}

/// Installs Backlog.md and returns its executable, which starts sooner than the Node script that npm links.
fn install(scratch: &Scratch) -> String {
    let folder = scratch.folder.join("npm");
    let mut npm = Command::new("npm");
    npm.args(["install", "--silent", "--no-audit", "--ignore-scripts", PEER, "--prefix"]).arg(&folder);
    npm.arg("--cache").arg(folder.join("cache")).env("HOME", scratch.folder.join("home"));
    assert!(npm.status().is_ok_and(|status| status.success()), "npm could not install {PEER}");
    let packages = folder.join("node_modules").read_dir().unwrap().flatten();
    let packages = packages.filter(|package| package.file_name() != ".bin");
    let program = packages.map(|package| package.path().join("backlog")).find(|path| path.is_file());
    program.unwrap().to_str().unwrap().to_owned()
}

pub fn compare_with_backlog(scratch: &Scratch) {
    let path = install(scratch);
    let peer = Program {
        path: &path,
        list: &["task", "list", "--plain"],
        set: &["task", "edit", "TASK-2", "--status"],
        states: ["In Progress", "To Do"],
        board: &["board"],
    };
    let sides = [("ours", ours()), ("theirs", peer)]
        .map(|(name, program)| Side::on_files(program, scratch, name, 1000));
    compare(&["helmroom", PEER, "Ratio"], &[costs(&sides)]);
}

pub fn compare_sizes(scratch: &Scratch) {
    let files = [1000, 10_000].map(|count| Side::on_files(ours(), scratch, &format!("files-{count}"), count));
    let one = [1000, 10_000].map(|count| Side::on_one_file(scratch, count));
    let columns = ["1,000 files", "10,000", "Ratio", "1,000 in one file", "10,000", "Ratio"];
    compare(&columns, &[costs(&files), costs(&one)]);
}
