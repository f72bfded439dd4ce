//! The control room, left open while a large team works through a board.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::figures;
use crate::room::TerminalProgram;
use crate::scratch::{Repository, Scratch, helmroom};
use crate::team::Supervisor;

const TASKS: usize = 200;
const AGENTS: usize = 20;
const STAGES: usize = 4;
const BETWEEN_SAMPLES: Duration = Duration::from_millis(100);

/// An agent prints fifty lines a second for four seconds, and writes a file. It waits with a read that times
/// out, which starts no process.
const AGENT: &str = "exec 8<> <(:)\n\
    for line in {1..200}; do\n\
    printf 'test lending::case_%d of %s passed, and took %060d ns\\n' $line $HELMROOM_TASK $RANDOM\n\
    read -t 0.02 -u 8; done\n\
    mkdir -p $HELMROOM_ROLE; seq 100 > $HELMROOM_ROLE/$HELMROOM_TASK.txt\n";

fn project(scratch: &Scratch, tasks: usize) -> Repository {
    let repository = scratch.repository("team");
    let task = |number: usize| {
        let role = number % AGENTS;
        format!(
            "\n### T{number} Task {number}\n- Owner: dev{role}\n- Status: ready\n- Files: `dev{role}/T{number}.txt`\n"
        )
    };
    let role = |role| format!("- {{name: dev{role}, owns: [dev{role}/], command: [bash, agent.sh]}}\n");
    repository.write("TASKS.md", &format!("# Tasks\n{}", (1..=tasks).map(task).collect::<String>()));
    repository.write("agent.sh", AGENT);
    let roles: String = (0..AGENTS).map(role).collect();
    repository.write("helmroom.yaml", &format!("max_parallel: {AGENTS}\nsandbox: none\nroles:\n{roles}"));
    repository.commit_all("Start");
    repository.settled()
}

/// Returns the processor time of the process itself, and that of the programs that it has run.
fn times(process: u32) -> [Duration; 2] {
    [figures::lifetime_processor_time(process), figures::processor_time_of_children(process)]
}

/// The largest resident set that was seen, and the largest part of it that was data.
#[derive(Clone, Copy, Default)]
struct Peak([u64; 2]);

impl Peak {
    fn of(process: u32) -> Self {
        Self([figures::memory(process), figures::data_memory(process)])
    }

    fn max(self, other: Self) -> Self {
        Self([0, 1].map(|at| self.0[at].max(other.0[at])))
    }

    fn cells(self) -> String {
        self.0.map(figures::size).join(" | ")
    }
}

/// `TASKS` sets another number of tasks.
pub fn long_run(scratch: &Scratch) {
    let tasks = std::env::var("TASKS").map_or(TASKS, |count| count.parse().unwrap());
    let repository = project(scratch, tasks);
    let submitted = || {
        let board = std::fs::read_to_string(repository.root.join("TASKS.md")).unwrap();
        board.matches("Status: submitted").count()
    };
    let mut room = TerminalProgram::open(&repository);
    room.shows("Task 1");
    room.wait_for_quiet(Duration::from_millis(500));
    let process = room.process();
    figures::heading(&["Time", "Most memory", "Of which data", "Control room", "Its `git` processes"]);
    println!("| Before the start | | {} | | |", Peak::of(process).cells());

    let mut run = repository.command(helmroom(), &["--as", "pm", "run", "--until-idle"]);
    let mut supervisor = Supervisor(run.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    let report = |what: &str, (started, before): (Instant, [Duration; 2]), memory: Peak| {
        let (span, now) = (started.elapsed(), times(process));
        let [own, git] = [0, 1].map(|at| {
            let used = now[at].saturating_sub(before[at]);
            format!("{:.1} s, {:.0}% of a core", used.as_secs_f64(), used.div_duration_f64(span) * 100.0)
        });
        println!("| {what} | {:.1} s | {} | {own} | {git} |", span.as_secs_f64(), memory.cells());
    };
    let (start, mut most) = ((Instant::now(), times(process)), Peak::default());
    for goal in (1..=STAGES).map(|stage| tasks * stage / STAGES) {
        let (stage_start, mut memory) = ((Instant::now(), times(process)), Peak::of(process));
        while submitted() < goal {
            let has_ended = supervisor.0.try_wait().unwrap().is_some();
            assert!(!has_ended || submitted() >= goal, "the supervisor ended after {} tasks", submitted());
            std::thread::sleep(BETWEEN_SAMPLES);
            room.wait_for_quiet(Duration::ZERO);
            memory = memory.max(Peak::of(process));
        }
        report(&format!("Up to task {goal}"), stage_start, memory);
        most = most.max(memory);
    }
    report("The whole run", start, most);
    room.shows(&format!("{tasks} need you"));
}
