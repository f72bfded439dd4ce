//! Many scripted agents at once on other machines: two sshd hosts, and a Nomad cluster of two clients.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::figures;
use crate::machines::{self, Machines};
use crate::scratch::{Scratch, helmroom, wait_until};
use crate::team::Supervisor;

const AT_WORK: Duration = Duration::from_secs(15);
/// Each agent holds the lock for as long as it lives, and prints a line a second.
const AGENT: &str = "exec 9< /mnt/shared/alive; flock -s 9; touch /mnt/shared/started/$HELMROOM_TASK\n\
                     while sleep 1; do echo working; done\n";

pub fn places(scratch: &Scratch) {
    if let Some(why) = machines::obstacle() {
        return println!("Left out: {why}.");
    }
    let agents = std::env::var("AGENTS").map_or(50, |count| count.parse().unwrap());
    println!("{agents} agents\n");
    figures::heading(&[
        "All started",
        "Processor time to start",
        "At work",
        "Supervisor's memory",
        "All stopped",
    ]);
    measure(scratch, "ssh", &Machines::ssh_hosts(), agents, ["{ssh: h1}", "{ssh: h2}"]);
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let nomad = cache
        .unwrap_or_else(|| std::env::home_dir().unwrap().join(".cache"))
        .join("helmroom-ci/nomad/bin/nomad");
    if nomad.exists() {
        measure(
            scratch,
            "nomad",
            &Machines::nomad_cluster(&nomad),
            agents,
            ["{nomad: {driver: raw_exec}}"; 2],
        );
    } else {
        println!("\nNomad is left out, since .ci/test has not installed it.");
    }
}

fn measure(scratch: &Scratch, name: &str, machines: &Machines, agents: usize, places: [&str; 2]) {
    let repository = scratch.repository(name);
    let task = |number: usize| {
        let role = format!("team{}", number % 2);
        format!("\n### T{number} Task\n- Owner: {role}\n- Status: ready\n- Files: `{role}/T{number}`\n")
    };
    let role = |(number, place): (usize, &&str)| {
        format!(
            "- {{name: team{number}, owns: [team{number}/], instances: {agents}, command: [sh, agent.sh], runs_on: {place}}}\n"
        )
    };
    let roles: String = places.iter().enumerate().map(role).collect();
    repository.write("TASKS.md", &format!("# Tasks\n{}", (1..=agents).map(task).collect::<String>()));
    repository.write("agent.sh", AGENT);
    repository.write(
        "helmroom.yaml",
        &format!("max_parallel: {agents}\nsandbox: {{write: [/mnt/shared]}}\nroles:\n{roles}"),
    );
    repository.commit_all("Start");
    let repository = repository.settled();
    let (alive, started) =
        (File::create(machines.path("shared/alive")).unwrap(), machines.path("shared/started"));
    fs::create_dir(&started).unwrap();
    fs::set_permissions(&started, fs::Permissions::from_mode(0o777)).unwrap();

    let mut run = repository.command(helmroom(), &["--as", "pm", "run"]);
    run.env("PATH", machines.search_path()).stdout(Stdio::null());
    let (start, supervisor) = (Instant::now(), Supervisor(run.spawn().unwrap()));
    for count in 1..=agents {
        wait_until("another agent has started", || started.read_dir().unwrap().count() >= count);
    }
    let (to_start, id) = (start.elapsed(), supervisor.0.id());
    let used_to_start = figures::lifetime_processor_time(id);
    std::thread::sleep(AT_WORK);
    let share = (figures::lifetime_processor_time(id) - used_to_start).div_duration_f64(AT_WORK);
    let memory = figures::memory(id);

    let start = Instant::now();
    let mut stop = repository.command(helmroom(), &["stop"]).stdout(Stdio::null()).spawn().unwrap();
    wait_until("every agent is gone", || alive.try_lock().is_ok());
    let to_stop = start.elapsed();
    assert!(stop.wait().unwrap().success());
    let [to_start, used_to_start, to_stop] = [to_start, used_to_start, to_stop].map(figures::time);
    let (percent, memory) = (share * 100.0, figures::size(memory));
    println!("| `{name}` | {to_start} | {used_to_start} | {percent:.1}% of a core | {memory} | {to_stop} |");
}
