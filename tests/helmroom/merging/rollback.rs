//! Taking a merged task off the target, and merging it again.

use serde_json::json;

use super::checkout::kill_at;
use super::{LOANS, commit_and_approve, commit_work, is_on_main, states, team};
use crate::harness::TestProject;
use crate::mcp::Client;

fn hand_in_again(team: &TestProject, id: &str) {
    team.run_as("api", &["claim", id]).succeeds();
    team.run_as("api", &["submit", id]).succeeds();
}

#[test]
fn a_task_is_rolled_back_alone_and_comes_again_whole() {
    let team = team();
    for id in ["T1", "T2", "T3"] {
        commit_and_approve(&team, id);
    }
    team.run_as("pm", &["rollback", "T3"]).exits(3).complains("not done");
    team.pm(&["merge"]);
    team.run_as("api", &["rollback", "T3"]).exits(3);
    let before = team.head();
    team.pm(&["rollback", "T3", "-m", "It loses books"]).complains("built on T3").complains("T2").omits("T1");
    assert_eq!(team.git(&["diff", "--name-status", &before, "HEAD^"]), "D\tapps/api/T3.py");
    assert_eq!((states(&team), team.status()), ("done done ready ready".into(), "".into()));
    assert_eq!(team.alerts(), [""; 0]);
    team.run(&["show", "T3"]).prints("It loses books");
    team.run_as("pm", &["undo"]).exits(3);

    commit_work(&team, "T3", "apps/api/fix.py", "fixed\n");
    hand_in_again(&team, "T3");
    team.run(&["diff", "T3"]).prints("+T3 = True").prints("+fixed").omits("T2 = True");
    team.pm(&["approve", "T3"]);
    team.pm(&["merge"]);
    assert!(is_on_main(&team, "apps/api/T3.py") && is_on_main(&team, "apps/api/fix.py"));
    team.run(&["diff", "T3"]).prints("+T3 = True").prints("+fixed");

    team.pm(&["rollback", "T3"]);
    assert!(
        !is_on_main(&team, "apps/api/T3.py")
            && !is_on_main(&team, "apps/api/fix.py")
            && is_on_main(&team, "apps/api/T2.py")
    );
}

#[test]
fn commits_made_on_the_target_itself_are_rolled_back_onto_a_new_branch() {
    let team = team();
    team.commit_file(LOANS, "limit = 2\n", "T1: raise the limit");
    team.commit_file("apps/api/T3.py", "", "T3: the part that T1 needs");
    team.commit_file(LOANS, "limit = 3\n", "T1: raise it again");
    team.pm(&["approve", "T1"]);
    team.pm(&["merge"]);
    team.pm(&["rollback", "T1"]).prints("task/T1");
    assert!(team.read(LOANS) == "limit = 1\n" && is_on_main(&team, "apps/api/T3.py"));
    hand_in_again(&team, "T1");
    team.pm(&["approve", "T1"]);
    team.pm(&["merge"]);
    assert_eq!(team.read(LOANS), "limit = 3\n");
}

#[test]
fn a_rollback_that_later_work_conflicts_with_changes_nothing_and_names_that_work() {
    let team = team();
    for (id, text) in [("T1", "limit = 2\n"), ("T3", "limit = 3\n")] {
        commit_work(&team, id, LOANS, text);
        team.pm(&["approve", id]);
        team.pm(&["merge"]);
    }
    let head = team.head();
    team.run_as("pm", &["rollback", "T1"]).exits(3).complains(LOANS).complains("Roll back T3 first");
    assert_eq!((team.head(), team.status()), (head, "".into()));
    team.pm(&["rollback", "T3"]);
    team.pm(&["rollback", "T1"]);
    assert_eq!(team.read(LOANS), "limit = 1\n");
}

#[test]
fn work_done_on_the_branch_since_the_merge_is_kept() {
    let team = team();
    let tree = commit_and_approve(&team, "T1");
    team.pm(&["merge"]);
    commit_work(&team, "T1", "apps/api/later.py", "later\n");
    tree.write("apps/api/draft.py", "half\n");
    team.pm(&["rollback", "T1"]);
    team.run(&["diff", "T1"]).prints("+T1 = True").prints("+later");
    assert_eq!(
        (tree.git(&["branch", "--show-current"]), tree.status()),
        ("task/T1".into(), "?? apps/api/draft.py".into())
    );
}

#[test]
fn a_rollback_that_is_killed_is_finished_by_the_next_merge() {
    let team = team();
    commit_and_approve(&team, "T1");
    team.pm(&["merge"]);
    kill_at(&team, &["rollback", "T1"], "committed", 0);
    team.pm(&["merge"]);
    assert_eq!((states(&team), team.status()), ("ready submitted submitted ready".into(), "".into()));
    team.run(&["diff", "T1"]).prints("+T1 = True");
}

#[test]
fn a_branch_that_lost_the_restored_work_is_not_merged_in_part() {
    let team = team();
    let tree = commit_and_approve(&team, "T1");
    let old = tree.head();
    team.pm(&["merge"]);
    team.pm(&["rollback", "T1"]);
    tree.git(&["reset", "--hard", &old]);
    hand_in_again(&team, "T1");
    team.pm(&["approve", "T1"]);
    team.run_as("pm", &["merge", "T1"]).exits(3).complains("lacks that work");
    commit_work(&team, "T1", "apps/api/fix.py", "");
    team.pm(&["approve", "T1"]);
    let refusal = team.run_as("pm", &["merge", "T1"]).exits(3).stderr;
    let advice: Vec<&str> = refusal.split('`').nth(1).unwrap().split(' ').skip(1).collect();
    tree.git(&advice);
    team.pm(&["approve", "T1"]);
    team.pm(&["merge"]);
    assert!(is_on_main(&team, "apps/api/T1.py") && is_on_main(&team, "apps/api/fix.py"));
}

#[tokio::test]
async fn the_pm_merges_and_rolls_back_through_mcp() {
    let team = team();
    commit_and_approve(&team, "T1");
    let pm = Client::start(&team, &["--as", "pm"]).await;
    assert_eq!(pm.ask("merge", json!({})).await["landings"][0]["commit"], team.git(&["rev-parse", "HEAD^"]));
    assert_eq!(pm.ask("rollback", json!({"id": "T1"})).await["branch"], "task/T1");
    assert!(!is_on_main(&team, "apps/api/T1.py"));
}
