//! `doctor --run` on each place.

use std::fs;

use super::{RemoteTeam, shared_cluster, ssh_hosts};
use crate::harness::{CommandResult, wait_until, write_script};
use crate::running::{Role, WORK, role};

fn placed<'a>(name: &'a str, settings: &'a str) -> Role<'a> {
    Role { settings, ..role(name, WORK) }
}

/// Asserts that the report has a diagnosis of the place with these words.
#[track_caller]
fn found(report: &CommandResult, place: &str, health: &str, words: &str) {
    let json = report.json();
    let lines = json.as_object().unwrap().values().filter_map(|value| value.as_array()).flatten();
    let mut of_place = lines.filter(|line| line["subject"].as_str().is_some_and(|it| it.starts_with(place)));
    let is_there = of_place.any(|line| line["status"] == health && line.to_string().contains(words));
    assert!(is_there, "no {health} {words:?} of {place} in {json:#}");
}

#[test]
fn each_ssh_host_is_examined_for_what_its_own_roles_need() {
    let Some(hosts) = ssh_hosts() else { return };
    write_script(&hosts.path("h1/bin/only-on-h1"), "true");
    write_script(&hosts.path("h2/home/my helmroom"), "printf 'Welcome!\\n> '; exec helmroom \"$@\"");
    fs::write(hosts.path("h1/home/.local"), "").unwrap();
    let roles =
        [placed("web", "runs_on: {ssh: h1}"), placed("api", "runs_on: {ssh: h2, helmroom: ~/my helmroom}")];
    let team = RemoteTeam::of(&hosts, &[], "", &roles);
    team.write("helmroom.yaml", &team.read("helmroom.yaml").replace("[sh, ", "[only-on-h1, "));
    team.commit_all("Use a program that one host has");

    team.finish(&["doctor"]).succeeds().prints("`doctor --run` examines it");
    assert!(!fs::read_to_string(hosts.path("h1.log")).unwrap().contains("Accepted"));

    let report = team.finish(&["--json", "doctor", "--run"]).exits(1);
    for host in ["ssh h1", "ssh h2"] {
        for words in [concat!("helmroom ", env!("CARGO_PKG_VERSION")), "git: ", "sandbox: bwrap"] {
            found(&report, host, "ok", words);
        }
    }
    found(&report, "ssh h1", "ok", "/mnt/bin/only-on-h1");
    found(&report, "ssh h2", "error", "only-on-h1 was not found");
    found(&report, "ssh h1", "error", "folder: ");
    found(&report, "ssh h2", "ok", "folder: /mnt/home/.local/share/helmroom/links");
}

#[test]
fn a_host_that_is_unknown_or_cut_off_or_has_another_helmroom_is_an_error() {
    let Some(hosts) = ssh_hosts() else { return };
    write_script(&hosts.path("h1/bin/older"), "echo helmroom 0.0.1");
    let roles = [placed("web", "runs_on: {ssh: h1, helmroom: older}"), placed("api", "runs_on: {ssh: h2}")];
    let team = RemoteTeam::of(&hosts, &[], "", &roles);
    let known = fs::read_to_string(hosts.path("known_hosts")).unwrap();
    fs::write(hosts.path("known_hosts"), known.lines().next().unwrap()).unwrap();

    let report = team.finish(&["--json", "doctor", "--run"]).exits(1);
    found(&report, "ssh h1", "error", "it has helmroom 0.0.1");
    found(&report, "ssh h2", "error", "Host key verification failed");

    hosts.set_link("h2", "down");
    found(&team.finish(&["--json", "doctor", "--run"]).exits(1), "ssh h2", "error", "connect to host");
}

#[test]
fn nothing_is_forwarded_to_a_host_whatever_the_users_configuration_says() {
    let Some(hosts) = ssh_hosts() else { return };
    let (socket, settings) = (hosts.path("agent.socket"), hosts.path("ssh_config"));
    let _agent = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    let forwarding = format!(
        "  ForwardAgent {}\n  RemoteForward /mnt/shared/forwarded 127.0.0.1:9\n  RequestTTY force\n",
        socket.display()
    );
    fs::write(&settings, fs::read_to_string(&settings).unwrap() + &forwarding).unwrap();
    let spy = "{ echo \"agent=$SSH_AUTH_SOCK terminal=$SSH_TTY\"; ls /mnt/shared; } > /mnt/seen\nexec helmroom \"$@\"";
    write_script(&hosts.path("h1/bin/spy"), spy);
    let team = RemoteTeam::of(&hosts, &[], "", &[placed("web", "runs_on: {ssh: h1, helmroom: spy}")]);

    team.finish(&["doctor", "--run"]).succeeds();
    let seen = fs::read_to_string(hosts.path("h1/seen")).unwrap();
    assert!(seen.starts_with("agent= terminal=\n") && !seen.contains("forwarded"), "{seen}");
}

#[test]
fn a_nomad_job_goes_where_its_constraints_allow_and_is_removed() {
    let Some(cluster) = shared_cluster() else { return };
    let on_h2 =
        "runs_on: {nomad: {driver: raw_exec, constraints: [{attribute: node.unique.name, value: h2}]}}";
    let team = RemoteTeam::of(&cluster, &[], "", &[placed("web", on_h2)]);
    let report = team.finish(&["--json", "doctor", "--run"]).succeeds();
    found(&report, "nomad h2", "ok", "git: ");
    assert_eq!(team.jobs(), [""; 0]);
}

#[test]
fn nomads_own_reason_says_why_a_job_would_wait_or_is_refused() {
    let Some(cluster) = shared_cluster() else { return };
    let roles = [
        placed("big", "sandbox: {memory: 900g}, runs_on: {nomad: {driver: raw_exec}}"),
        placed(
            "odd",
            "runs_on: {nomad: {driver: raw_exec, constraints: [{attribute: meta.gpu, value: a1}]}}",
        ),
        placed("box", "runs_on: {nomad: {driver: docker, image: team/agents}}"),
        placed("bad", "runs_on: {nomad: {driver: raw_exec, config: {colour: red}}}"),
        placed("far", "runs_on: {nomad: {driver: raw_exec, node_pool: nowhere}}"),
    ];
    let own =
        "check: true\nruns_on: {nomad: {driver: raw_exec, constraints: [{attribute: node.class, value: x}]}}";
    let team = RemoteTeam::of(&cluster, &[], own, &roles);
    let report = team.finish(&["--json", "doctor", "--run"]).exits(1);
    for words in [
        "not enough memory on 2 of the nodes",
        "`${meta.gpu} = a1` rules out 2 of the nodes",
        "missing drivers",
        "colour",
        "nowhere",
    ] {
        found(&report, "nomad", "error", words);
    }
    assert_eq!(team.jobs(), [""; 0]);
}

#[test]
fn a_supervisor_removes_the_jobs_of_this_clones_dead_processes_and_no_others() {
    let Some(cluster) = shared_cluster() else { return };
    write_script(&cluster.path("shared/slow"), "exec sleep 100");
    let settings = "sandbox: {memory: 300m, cpus: 0.5}, env: {API_KEY: open-sesame-2}, \
                    runs_on: {nomad: {driver: raw_exec, deadline: 10m}, helmroom: /mnt/shared/slow}";
    let [ours, theirs] = [(); 2].map(|()| RemoteTeam::of(&cluster, &[], "", &[placed("web", settings)]));
    let start_job = |team: &RemoteTeam, count: usize| {
        let doctor = team.start(&["doctor", "--run"]);
        wait_until("the job is there", || team.jobs().len() == count);
        doctor
    };
    let _alive = start_job(&ours, 1);
    let in_use = ours.jobs();
    drop([start_job(&ours, 2), start_job(&theirs, 1)]);

    // A copy of a checkout has the records of its places too.
    let copy = theirs.beside("copy");
    theirs.command("cp", &["-a", ".", copy.root.to_str().unwrap()]).status().unwrap();
    copy.run_with(&[("PATH", &cluster.search_path())], &["--as", "pm", "run", "--until-idle"]).succeeds();
    ours.finish(&["run", "--until-idle"]).succeeds();
    assert_eq!((ours.jobs(), theirs.jobs().len()), (in_use.clone(), 1));

    let text = ours.nomad(&["job", "inspect", &in_use[0]]);
    let job: serde_json::Value = serde_json::from_str(&text).unwrap();
    let (group, task) = (&job["Job"]["TaskGroups"][0], &job["Job"]["TaskGroups"][0]["Tasks"][0]);
    assert_eq!([&task["Resources"]["MemoryMB"], &task["Resources"]["CPU"]], [300, 500]);
    assert_eq!([&task["RestartPolicy"]["Attempts"], &group["ReschedulePolicy"]["Attempts"]], [0, 0]);
    assert_eq!(task["Config"]["args"][0], "600");
    assert!(!text.contains("open-sesame"), "{text}");
}
