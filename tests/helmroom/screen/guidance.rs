//! The screen says what to do next, in whole sentences and in the PM's language.

use super::{ControlRoom, STOP, team_with_work};
use crate::harness::TestProject;

const SMALL: (u16, u16) = (50, 15);
const CHINESE: &[(&str, &str)] = &[("LANG", "zh_CN.UTF-8")];

/// Returns a project whose two roles have cards and no programs.
fn team_without_programs() -> TestProject {
    let project = TestProject::repository();
    project.run(&["init"]).succeeds();
    project.write("helmroom.yaml", "check: make\nroles: [{name: dev}]\n");
    project.commit_all("Start");
    project.with_baseline()
}

#[test]
fn decisions_and_states_are_told_in_chinese_and_stored_as_before() {
    let team = TestProject::demo("zh");
    let mut room = ControlRoom::open_with(&team, (80, 30), CHINESE);
    room.shows("@api · 已打回");
    room.press("u").shows("已撤销“打回 T203：在架数量”");
    room.press("5").shows("撤销“打回 T203：在架数量”").shows("领取 T104：深色模式");
    room.shows("把 T204 改为“待审核”：借阅统计");
    room.press("/领取 T104\r").until("the match is selected", |text| {
        text.lines().any(|row| row.contains('▌') && row.contains("领取 T104"))
    });
    room.press("4").shows("迭代 1").shows("web · 已通过");
    assert!(team.subjects().contains(&"Claim T104: 深色模式".to_owned()));
    assert!(team.read("协作/任务板.md").contains("状态: 通过"));
    team.run(&["--lang", "zh", "log"]).prints("领取 T104：深色模式").omits("Claim").omits("Submit");
    team.run(&["--lang", "zh", "--json", "log"]).prints("Claim T104");
}

#[test]
fn the_commits_of_one_second_are_listed_as_they_happened_whatever_branches_exist() {
    let team = TestProject::team();
    let git = |arguments: &[&str]| {
        let mut command = team.command("git", arguments);
        assert!(command.env("GIT_COMMITTER_DATE", "2090-01-01T00:00:00Z").status().unwrap().success());
    };
    for step in ["step-1", "step-2", "step-3"] {
        git(&["commit", "--quiet", "--allow-empty", "-m", step]);
        git(&["branch", &format!("at-{step}")]);
    }
    let mut room = ControlRoom::open(&team);
    let text = room.press("5").shows("step-1").shows("step-3").text();
    assert!(text.find("step-3") < text.find("step-2") && text.find("step-2") < text.find("step-1"), "{text}");
}

#[test]
fn the_inbox_opens_after_an_absence_if_something_waits() {
    let team = team_with_work();
    let open_after = |minutes: i64| {
        let left = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(minutes);
        team.write(".git/helmroom/visit.json", &format!(r#"{{"version":1,"data":"{left}"}}"#));
        ControlRoom::open(&team)
    };
    ControlRoom::open(&team).shows("╭ Ready");
    open_after(0).shows("╭ Ready");
    open_after(20).shows("▌review T102");
    team.pm(&["snooze", "T102", "2d"]);
    open_after(20).shows("╭ Ready");
}

#[test]
fn the_review_of_a_draft_says_how_to_get_it_started() {
    let project = team_without_programs();
    let mut room = ControlRoom::open_with(&project, SMALL, &[]);
    room.press("2").shows("It is a draft. p releases it").shows("p release  Esc back");
    room.press("p").shows("Its changes show here");
    assert_eq!(project.task("T001")["state"], "ready");
}

#[test]
fn a_role_without_a_program_is_explained_and_not_run() {
    let project = team_without_programs();
    let mut room = ControlRoom::open_with(&project, (80, 40), &[]);
    room.press("3").shows("It has no program. O chooses one.").stops_showing("## Work log");
    room.press("P").shows("The team has no planner");
    room.press("nS").shows("No role has a program");
    room.press("y").shows("Team settings");
    room.press("q").press(STOP).shows("only asked").shows("helmroom did not start it");
}

#[test]
fn news_that_is_wider_than_the_window_is_shown_whole() {
    let team = TestProject::team().with_baseline();
    team.pm(&["add", "A title that is too long for one row to the very end"]);
    let mut room = ControlRoom::open_with(&team, SMALL, &[]);
    room.press("u").shows("Undid \"Add T").shows("very end\"");
    room.press("1").shows("? help");
}

#[test]
fn the_digest_stops_telling_of_a_pause_once_the_team_is_resumed() {
    let team = TestProject::team().with_baseline();
    assert_eq!(ControlRoom::open(&team).press("q").exit_code(), 0);
    team.pm(&["stop"]);
    let mut room = ControlRoom::open(&team);
    room.shows("paused since");
    room.press("Ry").shows("Resumed the team").stops_showing("paused since");
}
