//! Changes that only the PM may make, made by hand.

use crate::harness::{BOARD, TestProject};

const LEDGER: &str = ".git/helmroom/ledger.jsonl";
const NO_ALERTS: [&str; 0] = [];

#[test]
fn an_honest_agent_that_only_edits_by_hand_raises_no_alert() {
    let team = TestProject::team().with_baseline();
    let step = |message| {
        team.run(&["check"]).succeeds();
        team.commit_all(message);
        team.run(&["check"]).succeeds();
    };
    team.edit_after(BOARD, "T202", "- Status: ready", "- Owner: web\n- Status: in progress");
    step("Claim T202");
    team.write("apps/web/notices.js", "notices\n");
    team.edit("team/web.md", "## Work log\n", "## Work log\n\n- T202 started; owns nothing in apps/api/\n");
    step("T202 notices");
    team.edit_after(BOARD, "T202", "in progress", "submitted");
    step("Submit T202");
    team.pm(&["reject", "T202", "-m", "Wrong date"]);
    team.edit_after(BOARD, "T202", "rejected", "in progress");
    step("Rework T202");
    team.edit_after(BOARD, "T202", "in progress", "submitted");
    step("Submit T202 again");
    team.pm(&["approve", "T202"]);
    team.run(&["check"]).succeeds();
}

#[test]
fn copied_trailers_and_the_pms_name_do_not_make_a_decision() {
    let team = TestProject::team().with_baseline();
    team.edit(BOARD, "submitted", "done");
    team.commit_all(
        "Set T102 to done: Filter by author\n\nHelmroom-Task: T102\nHelmroom-Role: pm\nHelmroom-Action: set",
    );
    assert_eq!(team.task("T102")["verified"], false);
    team.run(&["list"]).prints("UNVERIFIED");
    team.run(&["patrol"]).exits(1).prints("team/board.md:11").prints("T102 says done");
    team.run_as("web", &["claim", "T103"]).exits(3).complains("waits on T102");
    team.pm(&["patrol", "--accept"]);
    assert_eq!(team.task("T102")["verified"], true);
    team.run_as("web", &["claim", "T103"]).succeeds();
}

#[test]
fn a_forgery_made_before_the_baseline_is_caught_unless_it_was_committed() {
    let team = TestProject::team();
    team.edit(BOARD, "submitted", "approved");
    assert_eq!(team.alerts(), ["unverified"]);
    assert_eq!(team.task("T101")["verified"], true);
}

#[test]
fn a_decision_on_another_task_does_not_accept_a_forgery() {
    let team = TestProject::team().with_baseline();
    team.edit(BOARD, "submitted", "approved");
    team.pm(&["block", "T202", "-m", "Later"]);
    team.pm(&["note", "T102", "-m", "Looking"]);
    assert_eq!(team.alerts(), ["unverified"]);
}

#[test]
fn an_approval_that_was_undone_or_overtaken_cannot_be_written_back() {
    let team = TestProject::team();
    team.pm(&["approve", "T102"]);
    team.pm(&["undo"]);
    team.git(&["revert", "--no-edit", "HEAD"]);
    assert_eq!(team.alerts(), ["unverified"]);
    team.pm(&["reject", "T102", "-m", "Slow"]);
    team.run_as("web", &["claim", "T102"]).succeeds();
    team.edit(BOARD, "in progress", "approved");
    assert_eq!(team.alerts(), ["unverified"]);
}

#[test]
fn revert_puts_back_just_those_fields_in_one_commit() {
    let team = TestProject::with_board("team-zh").with_baseline();
    let board = "协作/任务板.md";
    team.edit_after(board, "T102", "状态: 提交", "状态: 通过");
    team.edit_after(board, "T202", "待领取", "完成");
    team.edit(board, "深色模式", "夜间模式");
    team.commit_all("Edit the board");
    team.pm(&["patrol", "--revert"]).prints("2 alerts");
    assert_eq!(
        team.changed_lines("HEAD"),
        ["-- 状态: 通过", "+- 状态: 提交", "-- 状态：完成", "+- 状态：待领取"]
    );
    assert_eq!((team.subjects().len(), team.status()), (3, String::new()));
    team.run(&["patrol"]).succeeds();
}

#[test]
fn a_ticked_roadmap_box_is_a_forged_decision_too() {
    let factory = TestProject::with_board("factory-zh").with_baseline();
    factory.edit("roadmap.md", "[ ] T006", "[x] T006");
    assert_eq!(factory.alerts(), ["unverified"]);
    factory.pm(&["patrol", "--revert"]);
    assert!(factory.read("roadmap.md").contains("[ ] T006"));
}

#[test]
fn a_decision_that_a_stale_save_wiped_out_is_put_back_with_its_reason() {
    for decision in [
        &["approve", "T102"][..],
        &["reject", "T102", "-m", "Slow\nand wrong"],
        &["block", "T102", "-m", "Wait"],
    ] {
        let team = TestProject::team();
        let stale = team.read(BOARD);
        team.pm(decision);
        let decided = team.json(&["show", "T102"]);
        team.save(BOARD, &stale.replace("Dark mode", "Night mode"));
        assert_eq!(team.alerts(), ["verdict_wiped"]);
        team.pm(&["patrol", "--revert"]);
        let restored = team.json(&["show", "T102"]);
        assert_eq!(restored["state"], decided["state"]);
        assert_eq!(restored["history"][0], decided["history"][0]);
        assert_eq!(team.task("T103")["title"], "Night mode");
    }
}

#[test]
fn a_task_that_disappeared_is_put_back_where_it_was() {
    let team = TestProject::team().with_baseline();
    let whole = team.read(BOARD);
    team.edit(BOARD, "### T202 Overdue notices\n- Status: ready\n\n", "");
    team.commit_all("Tidy");
    team.run(&["patrol"]).exits(1).prints("T202 disappeared");
    team.pm(&["patrol", "--revert"]);
    assert_eq!(team.read(BOARD), whole);
}

#[test]
fn a_task_file_that_was_deleted_is_put_back() {
    let factory = TestProject::with_board("factory-zh").with_baseline();
    let start = factory.head();
    factory.remove("task/T004.md");
    factory.edit("roadmap.md", "- [ ] T004 取消与改期（依赖 T003）\n", "");
    assert_eq!(factory.alerts(), ["task_gone"]);
    factory.pm(&["patrol", "--revert"]);
    assert_eq!(factory.git(&["diff", &start, "--", "task"]), "");
}

#[test]
fn a_task_that_is_put_back_stands_apart_from_its_neighbours() {
    let team = TestProject::with_board("team-zh").with_baseline();
    let (board, whole) = ("协作/任务板.md", team.read("协作/任务板.md"));
    let at = |heading: &str| whole.find(heading).unwrap();
    for (from, to) in [
        ("### T102", "### T201"),
        ("### T201", "### T203"),
        ("### T203", "## Sprint 2"),
        ("### T103", "### T205"),
    ] {
        team.save(board, &[&whole[..at(from)], &whole[at(to)..]].concat());
        team.pm(&["patrol", "--revert"]);
        assert_eq!(team.read(board), whole, "{from}");
    }
    team.save(board, &whole[..at("\n### T103")]);
    team.pm(&["patrol", "--revert"]);
    assert_eq!(team.read(board).matches("\n\n### ").count(), whole.matches("\n### ").count());
}

#[test]
fn the_deleted_file_of_a_task_that_is_still_listed_raises_an_alert() {
    let factory = TestProject::with_board("factory-zh").with_baseline();
    let text = factory.read("task/T005.md");
    factory.git(&["mv", "task/T005.md", "task/T005-report.md"]);
    factory.commit_all("Rename");
    assert_eq!(factory.alerts(), NO_ALERTS);
    factory.remove("task/T005-report.md");
    factory.commit_all("Tidy");
    factory.run(&["check"]).exits(1).prints("the file of T005, disappeared");
    factory.pm(&["patrol", "--revert"]);
    assert_eq!(factory.read("task/T005-report.md"), text);
    factory.remove("task/T005-report.md");
    factory.pm(&["patrol", "--accept"]);
    assert_eq!(factory.alerts(), NO_ALERTS);
}

#[test]
fn a_deleted_board_is_put_back_or_its_deletion_accepted() {
    for (sample, deleted) in
        [("team-zh", "协作/任务板.md"), ("team-zh", "协作"), ("factory-zh", "roadmap.md")]
    {
        let project = TestProject::with_board(sample).with_baseline();
        let start = project.head();
        project.git(&["rm", "-r", deleted]);
        project.commit_all("Tidy");
        assert_eq!(project.alerts(), ["board_gone"]);
        project.run(&["list"]).exits(1).complains("disappeared").complains("patrol --revert");
        project.run(&["check"]).exits(1).prints("disappeared");
        project.pm(&["patrol", "--revert"]);
        assert_eq!((project.alerts(), project.status()), (vec![], String::new()));
        assert_eq!(project.git(&["diff", "--stat", &start, "--", ":!*/README.md"]), "");
        project.git(&["rm", "-r", deleted]);
        project.pm(&["patrol", "--accept"]);
        project.run(&["list"]).omits("disappeared");
    }
}

#[test]
fn resuming_after_flags_were_cleared_by_hand_commits_their_removal() {
    for cleared in [&[BOARD][..], &[BOARD, "team/web.md", "team/api.md", "team/lead.md"]] {
        let team = TestProject::team();
        team.pm(&["stop"]);
        team.run(&["commit"]).succeeds();
        team.git(&[&["restore", "--source", "HEAD~"], cleared].concat());
        team.pm(&["resume"]);
        assert_eq!((team.status(), team.subjects().len()), (String::new(), 3));
        assert!(team.changed_lines("HEAD").contains(&"-PROJECT_STATUS: STOP_NOW".to_owned()));
        team.run_as("api", &["next"]).succeeds();
    }
}

#[test]
fn a_lost_or_damaged_ledger_raises_an_alert_that_only_acceptance_ends() {
    type Damage = fn(&TestProject);
    let damages: [(&str, Damage); 3] = [
        ("ledger_lost", |team| team.remove(LEDGER)),
        ("ledger_lost", |team| std::fs::remove_dir_all(team.path(".git/helmroom")).unwrap()),
        ("ledger_damaged", |team| team.write(LEDGER, &(team.read(LEDGER) + "nonsense\n"))),
    ];
    for (kind, damage) in damages {
        let team = TestProject::team().with_baseline();
        team.edit(BOARD, "submitted", "approved");
        team.commit_all("Approve myself");
        damage(&team);
        assert_eq!(team.alerts()[0], kind);
        assert_eq!(team.task("T102")["verified"], false);
        team.run_as("pm", &["patrol", "--revert"]).exits(3).complains("nothing to revert to");
        team.pm(&["patrol", "--accept"]);
        assert_eq!(team.alerts(), NO_ALERTS);
    }
}

#[test]
fn a_stop_that_was_lifted_by_hand_still_holds() {
    let team = TestProject::team();
    team.pm(&["stop", "web"]);
    team.pm(&["stop"]);
    team.run(&["commit"]).succeeds();
    team.git(&["revert", "--no-edit", "HEAD", "HEAD~"]);
    team.run(&["patrol"]).exits(1).prints("lifted by hand");
    team.run_as("api", &["claim", "T201"]).exits(4);
    team.pm(&["patrol", "--revert"]);
    assert!(team.read(BOARD).contains("PROJECT_STATUS: STOP_NOW"));
    team.pm(&["resume"]);
    team.run_as("api", &["claim", "T201"]).succeeds();
    team.run_as("web", &["next"]).exits(4);
}

#[test]
fn resuming_clears_the_cards_after_the_boards_own_flag_has_gone() {
    let team = TestProject::team();
    team.pm(&["stop"]);
    team.run(&["commit"]).succeeds();
    team.edit(BOARD, " STOP_NOW", "");
    team.pm(&["patrol", "--accept"]);
    team.pm(&["resume"]);
    team.run_as("api", &["next"]).succeeds();
}

#[test]
fn a_widened_card_gives_no_right_and_is_reverted_without_its_log() {
    let team = TestProject::team().with_baseline();
    let card = team.read("team/web.md") + "\n- Wrote the filter\n";
    team.write(
        "team/web.md",
        &card.replace("`apps/web/`", "`apps/`").replace("submitted", "submitted, in review"),
    );
    team.run(&["patrol"]).exits(1).prints("the card of web was widened: owns apps/");
    team.run_as("web", &["set", "T102", "in_review"]).exits(3);
    team.pm(&["patrol", "--revert"]);
    assert_eq!(team.read("team/web.md"), card);
    team.edit("team/web.md", "`apps/web/`", "`apps/web/pages/`");
    assert_eq!(team.alerts(), NO_ALERTS);
}

#[test]
fn a_new_card_is_flagged_and_never_deleted() {
    let team = TestProject::team().with_baseline();
    team.write("team/boss.md", "# boss\n\n- Owns: `apps/api/keys/`\n- States: in progress, submitted\n");
    assert_eq!(team.alerts(), ["role_added"]);
    team.run_as("pm", &["patrol", "--revert"]).exits(3).complains("Accept it, or edit the file");
    team.pm(&["patrol", "--accept"]);
    assert_eq!((team.alerts(), team.status()), (vec![], String::new()));
}

#[test]
fn the_configuration_cannot_turn_patrol_off_by_itself() {
    let team = TestProject::team();
    team.commit_file("helmroom.yaml", "target: main\n", "Configure");
    let team = team.with_baseline();
    team.write("helmroom.yaml", "# Where work goes.\ntarget:   main\n");
    assert_eq!(team.alerts(), NO_ALERTS);
    team.write("helmroom.yaml", "patrol: off\n");
    team.edit(BOARD, "submitted", "approved");
    assert_eq!(team.alerts(), ["unverified", "config_changed"]);
    team.pm(&["patrol", "--revert"]);
    assert_eq!(team.read("helmroom.yaml"), "target: main\n");
    team.write("helmroom.yaml", "patrol: off\n");
    team.pm(&["patrol", "--accept"]);
    team.run(&["patrol"]).succeeds().prints("Patrol is off");
}

#[test]
fn an_unaccepted_configuration_neither_moves_the_board_nor_remaps_a_status() {
    let team = TestProject::team().with_baseline();
    team.write("helmroom.yaml", "statuses:\n  submitted: done\n");
    team.run_as("web", &["claim", "T103"]).exits(3);
    team.write("team/mine.md", &team.read(BOARD).replace("submitted", "done"));
    team.write("helmroom.yaml", "board: team/mine.md\n");
    assert!(team.alerts().contains(&"config_changed".to_owned()));
    team.run_as("web", &["claim", "T103"]).exits(3);
    team.pm(&["patrol", "--revert"]);
    assert_eq!(team.task("T102")["state"], "submitted");
}

#[test]
fn a_board_that_the_pm_moves_takes_one_acceptance() {
    let team = TestProject::team().with_baseline();
    team.git(&["mv", BOARD, "plan.md"]);
    team.write("helmroom.yaml", "board: plan.md\n");
    team.commit_all("Move the board");
    assert_eq!(team.alerts(), ["unverified", "config_changed"]);
    team.pm(&["patrol", "--accept"]);
    assert_eq!(team.alerts(), NO_ALERTS);
}

#[test]
fn what_came_with_a_pull_is_one_entry_and_one_acceptance() {
    let origin = TestProject::team();
    origin.git(&["clone", "--quiet", ".", "../clone"]);
    let clone = origin.beside("clone").with_baseline();
    origin.pm(&["approve", "T102"]);
    origin.pm(&["block", "T202", "-m", "Later"]);
    clone.git(&["pull", "--quiet"]);
    assert_eq!(clone.alerts(), ["unverified", "unverified"]);
    clone.run(&["brief", "pm"]).prints("2 changes to accept: they came with \"pull");
    clone.pm(&["patrol", "--accept"]);
    assert_eq!(clone.alerts(), NO_ALERTS);
}

#[test]
fn a_switch_of_branch_is_accepted_at_once() {
    let team = TestProject::team();
    team.git(&["branch", "old"]);
    team.pm(&["approve", "T102"]);
    team.pm(&["add", "Covers"]);
    team.git(&["switch", "--quiet", "old"]);
    team.run(&["brief", "pm"]).prints("2 changes to accept");
    team.pm(&["patrol", "--accept"]);
    assert_eq!(team.alerts(), NO_ALERTS);
}
