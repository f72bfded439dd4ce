//! `teardown`, and each run's port.

use crate::processes::{as_api, team_with, worktree};

#[test]
fn teardown_runs_in_the_checks_sandbox_before_a_removal_and_not_in_a_dry_run() {
    let script = "touch ~/escaped; cat apps/api/draft.py > ~/out/$HELMROOM_TASK";
    let team = team_with(&format!("sandbox: bwrap\ncheck_sandbox: {{write: [~/out]}}\nteardown: {script}\n"));
    std::fs::create_dir(team.home.join("out")).unwrap();
    as_api(&team, "echo half > apps/api/draft.py").succeeds();
    team.pm(&["clean", "--dry-run"]);
    assert!(!team.home.join("out/T201").exists());
    team.pm(&["clean"]).prints("and removed");
    assert_eq!(std::fs::read_to_string(team.home.join("out/T201")).unwrap(), "half\n");
    assert!(!team.home.join("escaped").exists());
}

#[test]
fn a_failed_teardown_loses_no_work_and_a_changed_one_waits_for_acceptance() {
    let team = team_with("sandbox: none\nteardown: git clean -fdq; echo no database; false\n");
    as_api(&team, "echo half > apps/api/draft.py").succeeds();
    team.pm(&["clean"]).prints("teardown failed").prints("no database");
    assert!(worktree(&team, "T201").root.exists());
    let saved = team.git(&["for-each-ref", "--format=%(refname)", "refs/helmroom/saved"]);
    assert_eq!(team.git(&["show", &format!("{saved}:apps/api/draft.py")]), "half");

    team.edit("helmroom.yaml", "; false", "");
    team.run_as("pm", &["clean"]).exits(3).complains("+ teardown");
    team.pm(&["patrol", "--accept"]);
    team.pm(&["clean"]);
    assert!(!worktree(&team, "T201").root.exists());
}

#[test]
fn each_live_run_has_a_free_port_of_its_own() {
    let teams = super::ENGINES.map(|engine| team_with(&format!("sandbox: {engine}\n")));
    let mut runs = Vec::new();
    for team in &teams {
        runs.extend(
            ["web", "api"]
                .map(|role| team.spawn(&["exec", role, "--", "sh", "-c", "echo $HELMROOM_PORT; sleep 300"])),
        );
    }
    let listen = |port: String| std::net::TcpListener::bind(format!("127.0.0.1:{port}")).unwrap();
    let servers: Vec<_> = runs.iter().map(|run| listen(run.next_line())).collect();
    assert_eq!(servers.len(), 4);
}
