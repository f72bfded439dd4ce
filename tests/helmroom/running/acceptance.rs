//! Nothing is launched under a configuration that the PM has not accepted.

use super::{ScriptedTeam, WORK, role};
use crate::harness::{TestProject, column};

const PRINT_MARK: [&str; 6] = ["exec", "web", "--", "sh", "-c", "echo mark=$MARK"];

#[test]
fn exec_refuses_a_changed_sandbox_or_variable_until_it_is_accepted() {
    let team = ScriptedTeam::of(&["T1 web"], "sandbox: bwrap", &[role("web", WORK)]);
    team.run(&PRINT_MARK).succeeds().prints("mark=\n");
    team.edit("helmroom.yaml", "sandbox: bwrap", "sandbox: none");
    team.run_as("pm", &PRINT_MARK).exits(3).complains("+ web: sandbox").omits("mark=");
    team.pm(&["patrol", "--revert"]);

    team.edit("helmroom.yaml", "name: web,", "name: web, env: {MARK: new},");
    team.run(&PRINT_MARK).exits(3).complains("MARK=new");
    team.pm(&["patrol", "--accept"]);
    team.run(&PRINT_MARK).succeeds().prints("mark=new");
}

#[test]
fn exec_guards_a_role_without_a_program_even_where_patrol_is_off() {
    let project = TestProject::team();
    project.commit_file(
        "helmroom.yaml",
        "patrol: off\nsandbox: none\nroles: [{name: web, env: {MARK: a}}]",
        "Set up",
    );
    project.run(&PRINT_MARK).succeeds().prints("mark=a");
    project.edit("helmroom.yaml", "MARK: a", "MARK: b");
    project.run(&PRINT_MARK).exits(3).complains("+ web: MARK=b");
    project.pm(&["patrol", "--accept"]);
    project.run(&PRINT_MARK).succeeds().prints("mark=b");
}

#[test]
fn a_check_that_is_added_under_a_running_supervisor_is_not_run() {
    let team = ScriptedTeam::of(&["T1 web"], "sandbox: none\nmerge_after: 0s", &[]);
    let supervisor = team.start_supervisor();
    crate::harness::wait_until("it runs", || team.path(".git/helmroom/journal/supervisor.json").exists());
    team.edit("helmroom.yaml", "merge_after", "check: touch $HOME/ran\nmerge_after");
    while !supervisor.next_stderr_line().contains("have changed since you accepted them") {}
    assert!(!team.home.join("ran").exists());
}

#[test]
fn an_accepted_configuration_that_no_longer_parses_is_not_taken_for_the_default() {
    let team = ScriptedTeam::of(&["T1 web"], "max_parallel: 2", &[role("web", WORK)]);
    team.run_until_idle();
    let accepted = ".git/helmroom/permissions.jsonl";
    team.write(accepted, &team.read(accepted).replace("max_parallel", "retired_key"));

    for command in [&["run", "--until-idle"][..], &["merge"], &PRINT_MARK] {
        team.run_as("pm", command).exits(3).complains("last accepted cannot be read");
    }
    assert_eq!(column(&team.json(&["patrol"])["findings"], "kind"), ["config_changed"]);
    team.pm(&["patrol", "--accept"]);
    team.run_until_idle();
}
