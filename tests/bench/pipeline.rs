//! What helmroom adds to the time of agents whose tasks wait for one another, or for a large checkout.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant, SystemTime};

use crate::figures::{self, Samples};
use crate::scratch::{Repository, Scratch, helmroom, wait_until};
use crate::team::Supervisor;

/// A project whose agents note in a file when they start and when they end.
struct TimedTeam {
    repository: Repository,
    times: PathBuf,
}

impl TimedTeam {
    /// Each task is given by the numbers of its dependencies. `work` is what an agent does.
    fn new(repository: Repository, sandbox: &str, settings: &str, tasks: &[Vec<usize>], work: &str) -> Self {
        let folder = repository.root.with_extension("times");
        fs::create_dir(&folder).unwrap();
        let task = |(number, needs): (usize, &Vec<usize>)| {
            let needs: Vec<String> = needs.iter().map(|other| format!("T{other}")).collect();
            let needs = if needs.is_empty() {
                String::new()
            } else {
                format!("- Depends on: {}\n", needs.join(", "))
            };
            format!("\n### T{number} Task\n- Owner: web\n- Status: ready\n{needs}")
        };
        repository.write("TASKS.md", &format!("# Tasks\n{}", (1..).zip(tasks).map(task).collect::<String>()));
        let note = format!("echo $EPOCHREALTIME >> '{}/times'", folder.display());
        repository.write("agent.sh", &format!("{note}\n{work}\n{note}\n"));
        repository.write("web/log", "");
        let config = format!(
            "{settings}max_parallel: 8\nsandbox: {{kind: {sandbox}, write: ['{}']}}\n\
             roles:\n- {{name: web, owns: [web/], instances: 8, command: [bash, agent.sh]}}\n",
            folder.display()
        );
        repository.write("helmroom.yaml", &config);
        repository.commit_all("Start");
        Self { repository, times: folder.join("times") }
    }

    fn start_supervisor(&self) -> Supervisor {
        let mut command = self.repository.command(helmroom(), &["--as", "pm", "run"]);
        Supervisor(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// Returns the noted times, since 1970 and in order.
    fn times(&self) -> Vec<Duration> {
        let text = fs::read_to_string(&self.times).unwrap_or_default();
        let mut times: Vec<_> =
            text.lines().map(|time| Duration::from_secs_f64(time.parse().unwrap())).collect();
        times.sort();
        times
    }

    fn count_in_state(&self, state: &str) -> usize {
        let board = fs::read_to_string(self.repository.root.join("TASKS.md")).unwrap();
        board.matches(&format!("Status: {state}")).count()
    }
}

pub fn chain(scratch: &Scratch) {
    const TASKS: usize = 12;
    let tasks: Vec<Vec<usize>> =
        (0..TASKS).map(|before| Vec::from_iter((before > 0).then_some(before))).collect();
    figures::timings();
    for (nth, (sandbox, check)) in
        [("none", ""), ("none", "check: 'true'"), ("bwrap", "check: 'true'")].iter().enumerate()
    {
        let (repository, settings) =
            (scratch.repository(&format!("chain-{nth}")), format!("merge_after: 0s\n{check}\n"));
        let mut team =
            TimedTeam::new(repository, sandbox, &settings, &tasks, "echo $HELMROOM_TASK >> web/log");
        team.repository = team.repository.settled();
        let _supervisor = team.start_supervisor();
        for number in 1..=TASKS {
            wait_until("the task is handed in", || team.count_in_state("submitted") == 1);
            team.repository.run(helmroom(), &["--as", "pm", "approve", &format!("T{number}")]);
            wait_until("the task is merged", || team.count_in_state("done") == number);
        }
        let gaps = Samples::from_iter(team.times()[1..].chunks_exact(2).map(|pair| pair[1] - pair[0]));
        gaps.print(&format!(
            "`sandbox: {sandbox}`, {}",
            if check.is_empty() { "no check" } else { "with a check" }
        ));
    }
}

pub fn graph(scratch: &Scratch) {
    const LAYERS: usize = 10;
    const WIDTH: usize = 4;
    const WORK: Duration = Duration::from_secs(5);
    let needs = |at: usize| match (at / WIDTH).checked_sub(1) {
        Some(above) => [at, at + 1].map(|place| above * WIDTH + place % WIDTH + 1).to_vec(),
        None => Vec::new(),
    };
    let tasks: Vec<Vec<usize>> = (0..LAYERS * WIDTH).map(needs).collect();
    let work = format!("echo done > web/$HELMROOM_TASK; sleep {}", WORK.as_secs());
    let team = TimedTeam::new(scratch.repository("graph"), "none", "work_ahead: true\n", &tasks, &work);
    let started = Instant::now();
    let output =
        team.repository.command(helmroom(), &["--as", "pm", "run", "--until-idle"]).output().unwrap();
    let (taken, path) = (started.elapsed(), WORK * LAYERS as u32);
    if String::from_utf8_lossy(&output.stderr).contains("work_ahead") {
        return println!("This build has no `work_ahead`.");
    }
    assert_eq!((team.count_in_state("submitted"), team.times().len()), (tasks.len(), 2 * tasks.len()));
    figures::heading(&["Time", "Critical path", "Above it"]);
    let above = (taken.div_duration_f64(path) - 1.0) * 100.0;
    println!("| {} tasks | {} | {} | {above:.1}% |", tasks.len(), figures::time(taken), figures::time(path));
}

pub fn checkouts(scratch: &Scratch) {
    const FILES: usize = 50_000;
    const AGENTS: usize = 3;
    let file = |number: usize| {
        let text = format!("export const shelf{number} = {number};\n").repeat(10);
        format!(
            "M 644 inline src/{}/{}/{number}.js\ndata {}\n{text}\n",
            number / 1000,
            number / 50 % 20,
            text.len()
        )
    };
    let stream = "commit refs/heads/main\ncommitter Bench <bench@example.invalid> 0 +0000\ndata 5\nFiles\n"
        .to_owned()
        + &(0..FILES).map(file).collect::<String>();
    figures::heading(&["`git worktree add`", "Three at once", "The third agent starts", "Ratio"]);
    for sandbox in ["none", "bwrap"] {
        let repository = scratch.repository(sandbox);
        repository.import(&stream);
        let team = TimedTeam::new(repository, sandbox, "", &vec![Vec::new(); AGENTS], "sleep 600");
        let by_git = Samples::take(3, |round| {
            team.repository.run("sync", &[]);
            let add = ["worktree", "add", "--quiet", "--detach", &format!("../{sandbox}-by-git-{round}")];
            team.repository.time("git", &add, "")
        });
        let floor = time_of_checkouts_at_once(&team.repository, AGENTS);
        // By now the files are older than the index, as in any checkout that is in use.
        team.repository.run("git", &["status"]);
        let team = TimedTeam { repository: team.repository.settled(), ..team };
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap();
        let _supervisor = team.start_supervisor();
        wait_until("the agents have started", || {
            std::thread::sleep(Duration::from_millis(50));
            team.times().len() == AGENTS
        });
        let (by_git, third) = (by_git.median(), team.times()[AGENTS - 1] - started);
        let ratio = third.div_duration_f64(by_git);
        println!(
            "| `sandbox: {sandbox}` | {} | {} | {} | {ratio:.1}× |",
            figures::time(by_git),
            figures::time(floor),
            figures::time(third)
        );
    }
}

/// Returns how long git alone takes to write the files of that many worktrees.
fn time_of_checkouts_at_once(repository: &Repository, count: usize) -> Duration {
    let add = |number| {
        let folder = format!("{}-at-once-{number}", repository.root.display());
        repository.run("git", &["worktree", "add", "--quiet", "--detach", "--no-checkout", &folder]);
        folder
    };
    let folders: Vec<String> = (0..count).map(add).collect();
    repository.run("sync", &[]);
    let started = Instant::now();
    std::thread::scope(|scope| {
        for folder in &folders {
            scope.spawn(move || repository.run("git", &["-C", folder, "reset", "--quiet", "--hard"]));
        }
    });
    started.elapsed()
}
