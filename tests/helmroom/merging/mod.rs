//! The merge queue: what lands, in what order, and what is sent back.

mod batches;
mod checkout;
mod clashes;
mod content;
mod neighbours;
mod rewritten;
mod rollback;

use crate::harness::{BOARD, RunningCommand, TestProject, column, wait_until};

const TASKS: &str = "# Task board\n\nPROJECT_STATUS:\n\n\
                     ### T1 Lend\n- Owner: api\n- Status: submitted\n\n\
                     ### T2 Remind\n- Owner: api\n- Status: submitted\n- Depends on: T3\n\n\
                     ### T3 Return\n- Owner: api\n- Status: submitted\n\n\
                     ### T4 Renew\n- Owner: api\n- Status: ready\n- Depends on: T1\n";
const LOANS: &str = "apps/api/loans.py";

/// This check counts its runs in the home folder, and lasts for as long as the file `hold` is there.
const CHECK: &str = "echo run >> ~/checks\nwhile [ -e ~/hold ]; do sleep 0.02; done\n\
                     if [ -e apps/api/T1.py ] && [ -e apps/api/clash.py ]; then echo 'lend is defined twice'; exit 1; fi\n";

fn team_with(config: &str) -> TestProject {
    let team = TestProject::repository();
    team.copy("team");
    team.write(BOARD, TASKS);
    team.write(LOANS, "limit = 1\n");
    team.write("check.sh", CHECK);
    team.write("helmroom.yaml", &format!("sandbox: none\ncheck: sh check.sh\n{config}"));
    team.commit_all("Start");
    team.with_baseline()
}

fn team() -> TestProject {
    team_with("")
}

/// Commits a file in the task's own worktree, and returns that worktree.
fn commit_work(team: &TestProject, id: &str, file: &str, text: &str) -> TestProject {
    let (tree, branch) = (team.beside(id), format!("task/{id}"));
    if !tree.root.exists() {
        team.git(&["worktree", "add", "--quiet", "-b", &branch, tree.root.to_str().unwrap(), "main"]);
    }
    tree.commit_file(file, text, &format!("Write {file}"));
    tree
}

fn commit_and_approve(team: &TestProject, id: &str) -> TestProject {
    let tree = commit_work(team, id, &format!("apps/api/{id}.py"), &format!("{id} = True\n"));
    team.pm(&["approve", id]);
    tree
}

fn states(team: &TestProject) -> String {
    column(&team.json(&["list"])["tasks"], "state").join(" ")
}

fn check_count(team: &TestProject) -> usize {
    std::fs::read_to_string(team.home.join("checks")).unwrap_or_default().lines().count()
}

fn is_on_main(team: &TestProject, file: &str) -> bool {
    team.try_git(&["cat-file", "-e", &format!("main:{file}")]).code == Some(0)
}

/// Starts a merge that stays in its check until [`finish_check`] is called.
fn start_merge_in_check(team: &TestProject) -> RunningCommand {
    std::fs::write(team.home.join("hold"), "").unwrap();
    let merge = team.spawn(&["--as", "pm", "merge", "T1"]);
    wait_until("the check runs", || check_count(team) == 1);
    merge
}

fn finish_check(team: &TestProject) {
    std::fs::remove_file(team.home.join("hold")).unwrap();
}

#[test]
fn approved_tasks_land_in_dependency_order_and_free_their_dependants() {
    let team = team();
    for id in ["T2", "T3", "T1"] {
        commit_and_approve(&team, id);
    }
    team.run_as("api", &["merge"]).exits(3).complains("only the PM");
    let landed = team.pm(&["--json", "merge"]).json();
    assert_eq!(column(&landed["landings"], "id"), ["T1", "T3", "T2"]);
    assert_eq!(
        (states(&team), check_count(&team), team.status()),
        ("done done done ready".into(), 1, "".into())
    );
    assert_eq!(team.read("apps/api/T2.py"), "T2 = True\n");
    let trailers = "--format=%(trailers:key=Helmroom-Task,key=Helmroom-Role,key=Helmroom-Action,valueonly,separator=%x20)";
    assert_eq!(
        team.git(&["log", "--first-parent", "-6", trailers]),
        "T2 supervisor complete\nT3 supervisor complete\nT1 supervisor complete\nT2 pm merge\nT3 pm merge\nT1 pm merge"
    );
    assert_eq!(team.git(&["rev-parse", "HEAD~3^2"]), team.git(&["rev-parse", "task/T2"]));
    assert_eq!(team.alerts(), [""; 0]);
    team.run(&["diff", "T2"]).prints("+T2 = True").omits("T3 = True");
    team.run_as("pm", &["undo"]).exits(3);
    team.run_as("api", &["claim", "T4"]).succeeds();
    team.pm(&["merge"]).prints("No approved task");
}

#[test]
fn work_that_is_unapproved_unverified_or_changed_since_is_refused() {
    let team = team();
    commit_work(&team, "T3", "apps/api/T3.py", "");
    team.run_as("pm", &["merge", "T3"]).exits(3).complains("T3 is submitted");
    commit_and_approve(&team, "T1");
    commit_work(&team, "T1", "apps/api/unseen.py", "");
    team.run_as("pm", &["merge", "T1"]).exits(3).complains("changed since it was approved");
    team.edit_after(BOARD, "### T3", "submitted", "approved");
    team.run_as("pm", &["merge", "T3"]).exits(3).complains("unverified");
    team.run_as("pm", &["merge"]).exits(1);
    assert!(
        !is_on_main(&team, "apps/api/T1.py")
            && !is_on_main(&team, "apps/api/T3.py")
            && check_count(&team) == 0
    );
    team.pm(&["approve", "T1"]);
    team.pm(&["merge", "T1"]).prints("Merged T1");
}

#[test]
fn two_that_pass_alone_never_break_the_target_and_a_failure_holds_up_only_its_dependants() {
    let team = team();
    commit_work(&team, "T3", "apps/api/clash.py", "");
    for id in ["T1", "T2", "T3"] {
        commit_and_approve(&team, id);
    }
    let merge = team.run_as("pm", &["merge"]).exits(1).prints("Merged T1");
    merge
        .complains("Sent T3 back")
        .complains("lend is defined twice")
        .complains("T2 waits: it depends on T3");
    assert_eq!(states(&team), "done approved rejected ready");
    assert!(!is_on_main(&team, "apps/api/clash.py"));
    team.run(&["show", "T3"]).prints("lend is defined twice");
    assert_eq!(team.alerts(), [""; 0]);
}

#[test]
fn a_conflict_goes_back_and_the_pm_sees_its_resolution_before_it_lands() {
    let team = team();
    commit_work(&team, "T1", LOANS, "limit = 2\n");
    let tree = commit_work(&team, "T3", LOANS, "limit = 3\n");
    commit_and_approve(&team, "T1");
    commit_and_approve(&team, "T3");
    team.run_as("pm", &["merge"]).exits(1).complains("conflicts with main in apps/api/loans.py");
    team.run_as("api", &["claim", "T3"]).succeeds();
    tree.try_git(&["merge", "main"]).exits(1);
    tree.write(LOANS, "limit = 5\n");
    tree.commit_all("Merge main");
    team.run_as("api", &["submit", "T3"]).succeeds();
    team.run(&["diff", "T3", "--since-rejection"]).prints("+limit = 5").omits("T1.py").omits("T3.py");
    team.run_as("pm", &["merge", "T3"]).exits(3);
    team.pm(&["approve", "T3"]);
    team.pm(&["merge"]);
    assert_eq!(team.read(LOANS), "limit = 5\n");
    team.run(&["diff", "T3"]).prints("-limit = 2").prints("+limit = 5").omits("T1.py");
}

#[test]
fn a_branch_never_changes_the_board() {
    let team = team();
    let tree = commit_work(&team, "T1", BOARD, &TASKS.replace("submitted", "done"));
    tree.commit_file("team/intruder.md", "# intruder\n", "Add a role");
    tree.git(&["rm", "--quiet", "team/web.md"]);
    tree.commit_all("Drop a role");
    commit_and_approve(&team, "T1");
    team.pm(&["merge"]);
    assert_eq!(team.git(&["diff", "--name-only", "HEAD~2", "HEAD^"]), "apps/api/T1.py");
    assert_eq!(states(&team), "done submitted submitted ready");
}

#[test]
fn work_without_a_branch_of_its_name_is_merged_only_if_nothing_else_comes_along() {
    let team = team();
    team.commit_file("apps/api/T1.py", "", "T1: lend");
    team.git(&["switch", "--quiet", "-c", "mine"]);
    team.commit_file("apps/api/T3.py", "", "T3: return");
    team.commit_file("apps/api/unseen.py", "", "Something else");
    team.commit_file("apps/api/T2.py", "", "T2: remind");
    team.git(&["switch", "--quiet", "main"]);
    for id in ["T1", "T2", "T3"] {
        team.pm(&["approve", id]);
    }
    team.run_as("pm", &["merge"]).exits(1).complains("T2 are on no branch of their own");
    assert_eq!((states(&team), check_count(&team)), ("done approved done ready".into(), 1));
    assert!(is_on_main(&team, "apps/api/T3.py") && !is_on_main(&team, "apps/api/unseen.py"));
}

#[test]
fn board_commits_during_the_check_are_kept_and_cause_no_rerun() {
    let team = team();
    commit_and_approve(&team, "T1");
    let merge = start_merge_in_check(&team);
    team.pm(&["block", "T3", "-m", "Wait for the lawyers"]);
    team.commit_file(BOARD, &team.read(BOARD).replace("Renew", "Renew twice"), "Rename a task");
    finish_check(&team);
    merge.finish().succeeds();
    assert_eq!(
        (states(&team), check_count(&team), team.status()),
        ("done submitted blocked ready".into(), 1, "".into())
    );
    assert_eq!(team.git(&["diff", "--name-only", "HEAD~2", "HEAD^"]), "apps/api/T1.py");
    assert!(team.read(BOARD).contains("Renew twice"));
}

#[test]
fn code_that_lands_during_the_check_is_checked_with_the_task() {
    let team = team();
    commit_and_approve(&team, "T1");
    let merge = start_merge_in_check(&team);
    team.commit_file("apps/api/clash.py", "", "Lend by hand");
    finish_check(&team);
    merge.finish().exits(1).complains("lend is defined twice");
    // The third check is that of the target alone.
    assert!(check_count(&team) == 3 && !is_on_main(&team, "apps/api/T1.py"));
}

#[test]
fn an_approval_that_is_undone_during_the_check_is_not_merged() {
    let team = team();
    commit_and_approve(&team, "T1");
    let merge = start_merge_in_check(&team);
    team.pm(&["undo"]);
    finish_check(&team);
    merge.finish().exits(3);
    assert!(!is_on_main(&team, "apps/api/T1.py"));
}

#[test]
fn a_stop_ends_the_check_and_leaves_the_task_approved() {
    let team = team();
    commit_and_approve(&team, "T1");
    let merge = start_merge_in_check(&team);
    team.run(&["stop"]).succeeds();
    merge.finish().exits(4);
    team.run_as("pm", &["merge"]).exits(4);
    assert!(!is_on_main(&team, "apps/api/T1.py"));
    finish_check(&team);
    team.pm(&["resume"]);
    team.pm(&["merge"]).prints("Merged T1");
}

#[test]
fn setup_runs_on_each_merged_result_and_its_failure_rejects_nothing() {
    let team = team_with("setup: test ! -e apps/api/T3.py\n");
    commit_and_approve(&team, "T1");
    commit_and_approve(&team, "T3");
    team.run_as("pm", &["merge"]).exits(1).complains("T3 waits: setup failed");
    assert_eq!(states(&team), "done submitted approved ready");
}

#[test]
fn in_a_clone_an_approval_holds_for_the_commits_that_were_seen() {
    let team = team();
    commit_and_approve(&team, "T1");
    commit_and_approve(&team, "T3");
    commit_work(&team, "T3", "apps/api/unseen.py", "");
    team.git(&["clone", "--quiet", ".", "../clone"]);
    let clone = team.beside("clone");
    clone.run_as("pm", &["merge", "T1", "T3"]).exits(3).prints("Merged T1").complains("T3 has changed since");
}
