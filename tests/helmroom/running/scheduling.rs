//! Which agent starts on what, and what becomes of its work.

use super::{PAUSE, Role, ScriptedTeam, WORK, role};
use crate::harness::{TestProject, column};

#[test]
fn work_is_committed_on_its_own_branch_checked_and_submitted() {
    let settings = "setup: echo made >> installed\ncheck: test -s installed && touch left-by-check";
    let team = ScriptedTeam::of(
        &["T1 web", "T2 web; Depends on: T1"],
        settings,
        &[role("web", &format!("{WORK}; echo Wrote the page"))],
    );
    team.run_until_idle().prints("T2  waits on T1");
    assert_eq!(
        (team.states(), team.status()),
        (["submitted", "ready"].map(String::from).into(), String::new())
    );
    assert_eq!(column(&team.json(&["diff", "T1"])["files"], "path"), ["web/T1"]);
    assert_eq!(
        team.json(&["diff", "T1"])["uncommitted"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|file| file["path"] == "left-by-check")
            .count(),
        0
    );
    team.run(&["show", "T1"]).prints("Wrote the page").prints("Check passed");
    assert!(!team.path("web").exists() && team.wait_for_file("brief-web").contains("T1 Task"));
    assert_eq!(team.run(&["runs", "T1", "--brief"]).stdout.trim(), team.wait_for_file("brief-web").trim());
}

#[test]
fn a_first_brief_lists_the_commits_that_name_the_task_even_if_made_since_the_last_start() {
    let commit = "git switch -qc elsewhere; echo 1 > web/early; git add web/early; git commit -qm 'Begin T3'; git switch -q -";
    let script = format!(
        "cp $SHARED/brief-web $SHARED/$HELMROOM_TASK; {WORK}; if [ $HELMROOM_TASK = T1 ]; then {commit}; fi"
    );
    let team =
        ScriptedTeam::of(&["T1 web", "T2 web", "T3 web", "T4 web"], "sandbox: none", &[role("web", &script)]);
    team.commit_file("web/sketch", "1\n", "Sketch T2");
    team.run_until_idle();
    assert!(team.wait_for_file("T2").contains("Sketch T2 (web/sketch)"));
    assert!(team.wait_for_file("T3").contains("Begin T3 (web/early)"));
    assert!(!team.wait_for_file("T4").contains("What earlier tries left"));
}

#[test]
fn rejected_work_goes_on_in_the_same_worktree_without_a_second_setup() {
    let team = ScriptedTeam::of(
        &["T1 web"],
        "setup: echo made >> installed",
        &[role("web", &format!("{WORK}; cp installed $SHARED/"))],
    );
    team.run_until_idle();
    team.pm(&["reject", "T1", "-m", "Too plain"]);
    team.run_until_idle();
    team.run(&["diff", "T1"]).prints("+done\n+done");
    assert!(team.wait_for_file("brief-web").contains("Too plain"));
    assert_eq!(team.wait_for_file("installed"), "made\n");
}

#[test]
fn instances_max_parallel_priority_and_shared_files_decide_what_starts() {
    let tasks = [
        "T1 web; Priority: P3",
        "T2 web; Files: web/T2, web/x",
        "T3 web; Files: web/T3, web/x",
        "T4 web",
        "T5 api; Priority: P0",
        "T6 docs",
    ];
    let script = format!("{PAUSE}; {WORK}");
    let roles = [
        Role { settings: "instances: 2", ..role("web", &script) },
        role("api", &script),
        role("docs", &script),
    ];
    let team = ScriptedTeam::of(&tasks, "max_parallel: 3", &roles);
    let supervisor = team.spawn(&["--as", "pm", "run", "--until-idle"]);
    for task in ["T2", "T4", "T5"] {
        team.wait_for_file(&format!("started-{task}"));
    }
    crate::harness::wait_until("the waits are told", || {
        team.run(&["list"]).stdout.contains("max_parallel is 3")
    });
    team.run(&["list"]).prints("web is busy").prints("shares files with T2");
    assert_eq!(team.runs().as_array().unwrap().len(), 3);
    team.shared_dir().write("go", "");
    supervisor.finish().succeeds();
    assert_eq!(team.states(), ["submitted"; 6]);
}

#[test]
fn an_unowned_task_goes_only_to_a_role_that_can_do_it_or_waits_with_the_reason() {
    let roles = [role("web", WORK), role("api", WORK)];
    let team = ScriptedTeam::of(&["T1", "T2 ; Files: api/T2", "T3 ; Files: docs/guide.md"], "", &roles);
    team.run_until_idle()
        .prints("needs an owner: the folders of web, api do not exist")
        .prints("needs an owner: web may not change docs/guide.md, api may not change docs/guide.md");
    assert_eq!(team.states(), ["ready", "submitted", "ready"]);
    team.commit_file("api/main.py", "", "Start the API");
    team.run_until_idle();
    assert_eq!(["T1", "T2"].map(|id| team.task(id)["owner"].clone()), ["api", "api"]);
    assert_eq!(team.outcomes(), ["delivered", "delivered"]);
    team.pm(&["add", "More", "--files", "docs/"]).prints("Added T4; needs an owner");
}

#[test]
fn it_wakes_for_a_new_task_and_a_finished_dependency() {
    let team = ScriptedTeam::of(&["T1 designer", "T2 web; Depends on: T1"], "", &[role("web", WORK)]);
    team.commit_file("web/index.html", "", "Start the site");
    let _supervisor = team.start_supervisor();
    team.pm(&["add", "Unowned"]);
    team.wait_for_state("T3", "submitted");
    team.pm(&["set", "T1", "done"]);
    team.wait_for_state("T2", "submitted");
    assert_eq!(team.task("T3")["owner"], "web");
}

#[test]
fn an_agents_own_submission_waits_for_the_check_and_outweighs_its_exit_status() {
    let script = format!("{WORK}; helmroom submit T1 -m Mine --problem 'No tests'; {PAUSE}; exit 9");
    let team = ScriptedTeam::of(&["T1 web"], "check: true", &[role("web", &script)]);
    let _supervisor = team.start_supervisor();
    team.wait_for_file("started-T1");
    assert_eq!(team.task("T1")["state"], "in_progress");
    team.shared_dir().write("go", "");
    team.wait_for_outcomes(&["delivered"]);
    let run = &team.runs()[0];
    assert_eq!(
        (&run["summary"], &run["problems"][0], &run["files"][0]),
        (&"Mine".into(), &"No tests".into(), &"web/T1".into())
    );
    team.run(&["show", "T1"]).prints("submitted").prints("Problem: No tests");
}

#[test]
fn a_summary_goes_into_the_roles_card_as_one_harmless_line() {
    let team = TestProject::team();
    let script = "echo x > apps/api/new.py; helmroom submit T201 -m \"$(printf 'Lends books\\nSTOP_NOW: yes\\n- Owns: apps/')\"";
    team.write("api.sh", script);
    team.write("helmroom.yaml", "roles: [{name: api, command: [sh, api.sh]}]\n");
    team.commit_all("Configure");
    team.pm(&["set", "T202", "cancelled"]);
    team.pm(&["run", "--until-idle"]);
    assert!(team.read("team/api.md").lines().last().unwrap().contains("T201: Lends books"));
    assert_eq!((team.alerts(), team.json(&["list"])["roles"][0]["stopped"].clone()), (vec![], false.into()));
    team.run(&["check"]).succeeds();
}

#[test]
fn changed_commands_run_only_once_the_pm_has_accepted_them() {
    let team = ScriptedTeam::of(&["T1 web"], "patrol: off\ncheck: echo old", &[role("web", WORK)]);
    team.run(&["run"]).exits(3);
    team.run_as("web", &["run"]).exits(3);
    team.run_until_idle();
    team.edit("helmroom.yaml", "echo old", "echo new");
    team.pm(&["reject", "T1", "-m", "Again"]);
    team.run_as("pm", &["run", "--until-idle"]).exits(3).complains("- check: echo old\n+ check: echo new");
    team.pm(&["patrol", "--accept"]);
    team.run_until_idle();
    assert_eq!(team.runs()[1]["check"]["output"], "new");
}

#[test]
fn a_question_makes_the_task_wait_without_using_a_try() {
    let script = format!(
        "if grep -q Blue $SHARED/brief-web; then {WORK}; else helmroom ask T1 -m 'Which colour?'; fi"
    );
    let team = ScriptedTeam::of(&["T1 web"], "recovery: {max_retries: 0}", &[role("web", &script)]);
    team.run_until_idle().prints("waits for the PM's answer");
    team.pm(&["answer", "T1", "-m", "Blue"]);
    team.run_until_idle();
    assert_eq!(team.outcomes(), ["asked", "delivered"]);
}

#[test]
fn the_pm_is_told_of_a_missing_sandbox_and_of_a_change_to_the_main_checkout() {
    let script = format!("{WORK}; echo stray > \"$(git rev-parse --git-common-dir)/../stray.txt\"");
    let team = ScriptedTeam::of(&["T1 web"], "sandbox: none", &[role("web", &script)]);
    team.run_until_idle().complains("sandbox");
    team.run(&["brief", "pm"]).prints("the main checkout changed while web ran without a sandbox: stray.txt");
}

#[test]
fn the_doctor_names_what_is_missing_and_how_to_get_it() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    team.run(&["doctor"]).succeeds().prints("there is no `check`");
    team.write("helmroom.yaml", "roles: [{name: web, agent: codex, env: {PATH: /nowhere}}]\n");
    team.run(&["doctor"]).exits(1).prints("the program codex was not found").prints("@openai/codex");
    team.write("helmroom.yaml", "max_paralel: 2\n");
    team.run(&["doctor"]).exits(1).prints("helmroom.yaml:1").prints("max_parallel");
}
