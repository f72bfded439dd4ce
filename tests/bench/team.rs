//! The supervisor, with shell scripts as its agents.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::figures::{self, Samples};
use crate::room::TerminalProgram;
use crate::scratch::{Repository, Scratch, bytes_under, helmroom, wait_until};

const SANDBOXES: [&str; 2] = ["none", "bwrap"];
const FLOOD: Duration = Duration::from_secs(15);

/// A project with one role, whose agents can also write to the folder `$SHARED`.
struct Team {
    repository: Repository,
    shared_dir: PathBuf,
}

impl Team {
    fn new(scratch: &Scratch, name: &str, sandbox: &str, [tasks, at_once]: [usize; 2], script: &str) -> Self {
        let (repository, shared_dir) =
            (scratch.repository(name), scratch.folder.join(format!("{name}-shared")));
        fs::create_dir(&shared_dir).unwrap();
        let task = |number| {
            format!("\n### T{number} Task\n- Owner: web\n- Status: ready\n- Files: `web/T{number}`\n")
        };
        repository.write("TASKS.md", &format!("# Tasks\n{}", (1..=tasks).map(task).collect::<String>()));
        repository.write("agent.sh", &format!("SHARED='{}'\n{script}\n", shared_dir.display()));
        let config = format!(
            "max_parallel: {at_once}\nsandbox: {{kind: {sandbox}, write: ['{}']}}\n\
             roles:\n- {{name: web, owns: [web/], instances: {at_once}, command: [bash, agent.sh]}}\n",
            shared_dir.display()
        );
        repository.write("helmroom.yaml", &config);
        repository.commit_all("Start");
        Self { repository: repository.settled(), shared_dir }
    }

    /// Starts the supervisor, and returns once `$SHARED` holds this many files.
    fn start_supervisor(&self, agents: usize) -> Supervisor {
        let mut command = self.repository.command(helmroom(), &["--as", "pm", "run"]);
        let supervisor = Supervisor(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        wait_until("the agents have started", || self.shared_dir.read_dir().unwrap().count() >= agents);
        supervisor
    }
}

pub struct Supervisor(pub Child);

impl Drop for Supervisor {
    fn drop(&mut self) {
        let id = rustix::process::Pid::from_child(&self.0);
        let _ = rustix::process::kill_process(id, rustix::process::Signal::INT);
        let _ = self.0.wait();
    }
}

pub fn handover(scratch: &Scratch) {
    const TASKS: usize = 12;
    let script = "echo $EPOCHREALTIME >> $SHARED/times; mkdir -p web; echo done > web/$HELMROOM_TASK\n\
                  echo $EPOCHREALTIME >> $SHARED/times";
    figures::timings();
    for sandbox in SANDBOXES {
        let team = Team::new(scratch, sandbox, sandbox, [TASKS, 1], script);
        team.repository.run(helmroom(), &["--as", "pm", "run", "--until-idle"]);
        let times = fs::read_to_string(team.shared_dir.join("times")).unwrap();
        let times: Vec<f64> = times.lines().map(|time| time.parse().unwrap()).collect();
        assert_eq!(times.len(), 2 * TASKS);
        let gaps = times[1..].chunks_exact(2).map(|pair| Duration::from_secs_f64(pair[1] - pair[0]));
        Samples::from_iter(gaps).print(&format!("`sandbox: {sandbox}`"));
    }
}

pub fn stop(scratch: &Scratch) {
    // Each process of this script holds the lock, ignores signals, and escapes in a different way.
    let script = "exec 9>>$SHARED/alive; flock -s 9; trap '' TERM HUP INT\n\
                  sleep 100 & setsid sleep 100 & (env -i setsid sleep 100 &)\n\
                  touch $SHARED/$HELMROOM_TASK; wait";
    figures::heading(&["1 agent: median", "Slowest", "20 agents: median", "Slowest"]);
    for (sandbox, is_by_hand) in SANDBOXES.into_iter().flat_map(|kind| [(kind, false), (kind, true)]) {
        let cells = [1, 20].map(|agents| {
            let sample = |round| {
                let name = format!("{sandbox}-{is_by_hand}-{agents}-{round}");
                time_stop(&Team::new(scratch, &name, sandbox, [agents; 2], script), agents, is_by_hand)
            };
            Samples::take(3, sample).cells()
        });
        let how = if is_by_hand { "touch STOP_NOW.md" } else { "helmroom stop" };
        println!("| `{how}`, `sandbox: {sandbox}` | {} |", cells.join(" | "));
    }
}

fn time_stop(team: &Team, agents: usize, is_by_hand: bool) -> Duration {
    let alive = File::create(team.shared_dir.join("alive")).unwrap();
    let _supervisor = team.start_supervisor(agents + 1);
    std::thread::sleep(Duration::from_millis(300));
    let (program, argument) = if is_by_hand { ("touch", "STOP_NOW.md") } else { (helmroom(), "stop") };
    let started = Instant::now();
    let mut stop = team.repository.command(program, &[argument]).stdout(Stdio::null()).spawn().unwrap();
    wait_until("every process is gone", || alive.try_lock().is_ok());
    let taken = started.elapsed();
    assert!(stop.wait().unwrap().success());
    taken
}

pub fn flood(scratch: &Scratch) {
    // The script first prints 10 MB, which is more than a log or a pane keeps, and then fifty lines a second
    // by the clock. It waits with a read that times out, which starts no process.
    let script = "yes $(printf %0199d 0) | head -50000\n\
                  touch $SHARED/$HELMROOM_TASK; exec 8<> <(:); start=${EPOCHREALTIME/./}; line=0\n\
                  while read -t 0.02 -u 8 || :; do\n\
                  while (( line < (${EPOCHREALTIME/./} - start) / 20000 )); do\n\
                  printf 'test lending::case_%d of %s passed, and took %060d ns\\n' $((line++)) $HELMROOM_TASK $RANDOM\n\
                  done; done";
    let team = Team::new(scratch, "flood", "none", [20; 2], script);
    let supervisor = team.start_supervisor(20);
    let mut room = TerminalProgram::open(&team.repository);
    room.shows("lending::case");
    let logs = || bytes_under(&team.repository.root.join(".git/helmroom"));
    let mut rows = Vec::new();
    for _ in 0..2 {
        let (started, mut keys) = (Instant::now(), Vec::new());
        let before = [room.process(), supervisor.0.id()].map(figures::processor_time);
        while started.elapsed() < FLOOD {
            for (key, words) in [("3", "stop role"), ("1", "+ add")] {
                std::thread::sleep(Duration::from_millis(150));
                keys.push(room.shows_after(key, words));
            }
        }
        let [ours, theirs] =
            [(room.process(), before[0]), (supervisor.0.id(), before[1])].map(|(id, before)| {
                let share =
                    figures::processor_time(id).saturating_sub(before).div_duration_f64(started.elapsed());
                format!("{}, {:.0}% of a core", figures::size(figures::memory(id)), share * 100.0)
            });
        rows.push(format!(
            "{} | {ours} | {theirs} | {}",
            Samples::from_iter(keys).cells(),
            figures::size(logs())
        ));
    }
    figures::heading(&["Key to frame: median", "Slowest", "Control room", "Supervisor", "Logs"]);
    for (when, row) in ["First 15 s", "Next 15 s"].iter().zip(rows) {
        println!("| {when} | {row} |");
    }
}
