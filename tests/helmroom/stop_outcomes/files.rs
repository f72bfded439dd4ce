//! Files that change after a stop.

use super::{RESTS, late_changes, stopped};
use crate::harness::{BOARD, TestProject, wait_until};
use crate::processes::{start, team_with, worktree};

#[test]
fn every_kind_of_change_after_a_stop_is_reported_and_none_from_before() {
    let scripts = [
        ("echo x > apps/web/new.js", "new.js"),
        ("echo x >> apps/web/list.js", "list.js"),
        ("echo x >> apps/web/draft.js", "draft.js"),
        ("rm apps/web/list.js", "list.js"),
        ("rm apps/web/draft.js", "draft.js"),
        ("git clean -qf apps/web", "draft.js"),
        ("cp -p spec/api.md apps/web/old.md", "old.md"),
        ("echo x >> apps/web/list.js; git commit -qm More apps/web/list.js", "list.js"),
        ("git rm -q apps/web/list.js; git commit -qm Less apps/web/list.js", "list.js"),
    ];
    for (script, file) in scripts {
        let team = TestProject::team();
        team.write("apps/web/draft.js", "early");
        team.remove("apps/api/loans.py");
        team.pm(&["stop"]);
        assert!(late_changes(&team).is_empty());
        team.command("sh", &["-c", script]).status().unwrap();
        assert_eq!(late_changes(&team), [format!("apps/web/{file} changed after the stop: web")], "{script}");
        team.pm(&["resume"]);
        team.pm(&["stop"]);
        assert!(late_changes(&team).is_empty(), "{script}");
    }
}

#[test]
fn ignored_files_cards_and_the_folders_of_other_roles_do_not_count() {
    let team = TestProject::team();
    team.commit_file(".gitignore", "*.log\n", "Ignore logs");
    team.remove("apps/web/list.js");
    team.write("apps/web/draft.js", "early");
    team.pm(&["stop", "web"]);
    for file in ["apps/web/server.log", "apps/web/node_modules/a/index.js", "apps/api/new.py", "notes.txt"] {
        team.write(file, "late");
    }
    team.edit("team/web.md", "## Work log", "## Work log\n- I have stopped");
    team.commit_all("Keep what was written");
    team.git(&["rm", "-r", "--quiet", "--cached", "apps/web/node_modules"]);
    assert_eq!(late_changes(&team), [""; 0]);
}

#[test]
fn a_copy_or_a_clone_of_a_stopped_project_has_no_changes_until_one_is_made() {
    let team = TestProject::team();
    team.write("apps/web/draft.js", "early");
    team.pm(&["stop"]);
    team.git(&["clone", "--quiet", ".", "../clone"]);
    team.command("cp", &["-R", ".", "../copy"]).status().unwrap();
    for other in ["clone", "copy"].map(|name| team.beside(name)) {
        assert_eq!(late_changes(&other), [""; 0]);
        other.write("apps/web/list.js", "late");
        assert_eq!(late_changes(&other), ["apps/web/list.js changed after the stop: web"]);
    }
}

#[test]
fn throwing_away_earlier_work_counts_and_a_touch_does_not() {
    let team = TestProject::team();
    team.write("apps/web/list.js", "early");
    team.pm(&["stop"]);
    team.git(&["checkout", "--", "apps/web"]);
    team.write("apps/api/loans.py", &team.read("apps/api/loans.py"));
    assert_eq!(late_changes(&team), ["apps/web/list.js changed after the stop: web"]);
}

#[test]
fn a_change_is_found_after_a_flag_that_nothing_saw_being_set() {
    let team = TestProject::team().with_baseline();
    team.edit(BOARD, "PROJECT_STATUS:", "PROJECT_STATUS: STOP_NOW");
    team.git(&["commit", "--quiet", "-am", "Stop by hand"]);
    // File times move in steps of a few milliseconds.
    std::thread::sleep(std::time::Duration::from_millis(20));
    team.remove("apps/web/list.js");
    assert_eq!(late_changes(&team), ["apps/web/list.js changed after the stop: web"]);
    team.edit(BOARD, "STOP_NOW", "STOP_NOW until noon");
    team.run(&["list"]).prints("apps/web/list.js changed after the stop");
}

#[test]
fn a_change_in_its_worktree_takes_stopped_away_from_a_role() {
    let team = team_with("sandbox: none\n");
    team.run_as("api", &["claim", "T201"]).succeeds();
    let running = start(&team, "api", RESTS);
    team.pm(&["stop"]);
    running.finish().exits(4);
    assert_eq!(stopped(&team), ["api"]);
    worktree(&team, "T201").write("apps/api/late.py", "late");
    assert_eq!(late_changes(&team), ["apps/api/late.py (task/T201) changed after the stop: api"]);
    assert!(stopped(&team).is_empty());
}

#[test]
fn all_who_share_a_folder_are_named_unless_only_one_is_unconfirmed() {
    let team = TestProject::with_board("team-zh");
    team.commit_file("helmroom.yaml", "sandbox: none\n", "Configure");
    let mut count = 0;
    let mut named_after = |stop: &[&str], is_launched: bool| {
        let running = is_launched.then(|| start(&team, "Codex", RESTS));
        team.pm(stop);
        drop(running.map(|running| running.finish()));
        count += 1;
        team.write("apps/api/订单.py", &count.to_string());
        let named = late_changes(&team).concat().replace("apps/api/订单.py changed after the stop: ", "");
        team.pm(&[&["resume"], &stop[1..]].concat());
        named
    };
    assert_eq!(named_after(&["stop"], false), "Claude2, Codex");
    assert_eq!(named_after(&["stop"], true), "Claude2");
    assert_eq!(named_after(&["stop", "Codex"], false), "Claude2, Codex");
    assert_eq!(named_after(&["stop", "Codex"], true), "Claude2, Codex");
}

#[test]
fn helmrooms_own_merge_does_not_count_but_an_edit_on_top_of_it_does() {
    let team = team_with("sandbox: none\n");
    team.git(&["switch", "--quiet", "-c", "task/T102"]);
    team.commit_file("apps/web/list.js", "filtered\n", "T102: filter");
    team.git(&["switch", "--quiet", "main"]);
    team.pm(&["approve", "T102"]);
    team.pm(&["stop", "web"]);
    team.pm(&["merge", "T102"]);
    assert_eq!((team.read("apps/web/list.js"), late_changes(&team)), ("filtered\n".to_owned(), vec![]));
    team.write("apps/web/list.js", "more\n");
    assert_eq!(late_changes(&team).len(), 1);
}

#[test]
fn notify_hears_of_a_change_in_a_new_folder_once() {
    let team = team_with("notify: 'echo \"$HELMROOM_KIND $HELMROOM_TEXT\" >> \"$HOME/heard\"'\n");
    team.pm(&["trust"]);
    let _patrol = team.spawn(&["--as", "pm", "patrol", "--watch"]);
    let heard = || std::fs::read_to_string(team.home.join("heard")).unwrap_or_default();
    wait_until("patrol is watching", || heard().contains("verdict"));
    team.pm(&["stop"]);
    team.write("apps/web/new/deep/a.js", "late");
    wait_until("the change is announced", || heard().contains("after_stop apps/web/new/deep/a.js"));
    team.write("apps/web/b.js", "later");
    team.write("apps/api/c.py", "later");
    wait_until("the other role's is announced", || heard().contains("apps/api/c.py"));
    assert_eq!(heard().matches("after_stop").count(), 2);
}
