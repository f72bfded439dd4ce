//! The proposal for a repository with no board, and the team's settings afterwards.

use super::{ControlRoom, DOWN, ENTER, wait_for_commit};
use crate::harness::TestProject;
use crate::init::{node_project, path_with};

const CLEAR: &str = "\x15";

fn proposal(project: &TestProject, cells: (u16, u16)) -> ControlRoom {
    let room = ControlRoom::start(project, cells, &[("PATH", &path_with(project, &["claude"]))]);
    room.shows("A team for this project");
    room
}

#[test]
fn leaving_the_proposal_writes_nothing() {
    let project = node_project();
    project.commit_all("Start");
    let mut room = proposal(&project, (50, 15));
    room.shows("▌  ✓ Accept and commit").shows("dev ").shows("Claude Code");
    room.press("k").shows("not yet").stops_showing("work_ahead");
    room.press("G").shows("▌  ✓ Accept without a commit");
    assert_eq!(room.press("q").exit_code(), 0);
    assert_eq!(project.status(), "");
}

#[test]
fn the_chinese_proposal_names_no_setting_in_english() {
    let project = node_project();
    let room = ControlRoom::start(&project, (80, 24), &[("LANG", "zh_CN.UTF-8")]);
    let text = room.shows("安装依赖").shows("先行开工").shows("y 接受").text();
    assert!(
        ["setup", "check", "preview", "work_ahead", "cache"].iter().all(|key| !text.contains(key)),
        "{text}"
    );
}

#[test]
fn a_changed_proposal_is_one_commit_that_leaves_the_pms_other_work_alone() {
    let project = node_project();
    project.commit_all("Start");
    project.write("server/app.js", "// Staged\n");
    project.git(&["add", "."]);
    let mut room = proposal(&project, (80, 24));
    room.press("g\rjj\r").press(CLEAR).press("a b\r").shows("one word");
    room.press(CLEAR).press("前端\r").shows("the whole project");
    room.press("\rj\r").paste("public/，server/").press(ENTER).shows("public/, server/");
    room.press("jjjj\r").press(" && echo \"a: #b\"\r").shows("npm test && echo");
    room.press("y").shows("adds a task");
    assert_eq!(project.subjects(), ["Set up a team with helmroom", "Start"]);
    assert_eq!(project.status(), "M  server/app.js");
    assert_eq!(project.alerts(), [""; 0]);
    let config = project.read("helmroom.yaml");
    assert!(config.starts_with('#') && config.contains(r#"check: "npm test && echo \"a: #b\"""#), "{config}");
    project.run(&["check"]).succeeds().prints("前端").prints("public/, server/");
}

#[test]
fn a_project_that_was_never_committed_is_committed_without_its_secrets() {
    let project = node_project();
    for secret in [".env", ".dev.vars", "id_rsa"] {
        project.write(secret, "KEY=1\n");
    }
    project.write(".next/cache/a.js", "");
    project.write("node_modules/a/index.js", "");
    let mut room = proposal(&project, (80, 24));
    room.shows("the project's 4 files");
    room.press(ENTER).shows("adds a task");
    assert_eq!(project.subjects(), ["Set up a team with helmroom", "Add the project's files"]);
    assert_eq!(project.status(), "?? .dev.vars\n?? .env\n?? .next/\n?? id_rsa\n?? node_modules/");
}

const CONFIG: &str = "# Ours\ncheck: make  # slow\nroles:\n  - name: web  # the shop\n    agent: claude\n";

fn team() -> TestProject {
    let project = TestProject::repository();
    project.run(&["init"]).succeeds();
    project.write("helmroom.yaml", CONFIG);
    project.commit_all("Start");
    project.with_baseline()
}

#[test]
fn each_change_of_a_setting_is_an_accepted_commit_that_keeps_comments_and_can_be_undone() {
    let project = team();
    let mut room = ControlRoom::open(&project);
    room.press("O").shows("Team settings");
    room.press("j\r\r").shows("OpenCode").shows("Codex");
    room.press(DOWN).press(ENTER);
    wait_for_commit(&project, "Edit the program of web");
    assert_eq!(project.read("helmroom.yaml"), CONFIG.replace("claude", "codex"));
    room.press("u");
    wait_for_commit(&project, "Undo Edit the program of web");
    assert_eq!((project.read("helmroom.yaml"), project.alerts()), (CONFIG.to_owned(), vec![]));

    let card = project.read("team/web.md");
    room.press("\rj\r, public/\r").shows("apps/web/, public/");
    wait_for_commit(&project, "Edit the folders of web");
    assert_eq!(project.read("team/web.md"), card.replace("`apps/web/`", "`apps/web/`, `public/`"));
    room.press("j\rplanner\r").shows("turns a requirement into tasks");
    room.press("g\rG\r").shows("Remove api from the team?");
    room.press(ENTER).stops_showing("Remove api").shows("apps/api/");
    room.press("\rG\rG\r").stops_showing("apps/api/");
    wait_for_commit(&project, "Edit the team: api leaves");
    assert!(project.read("helmroom.yaml").starts_with(CONFIG));
    assert_eq!((project.alerts(), project.status()), (vec![], String::new()));
}

#[test]
fn a_role_with_open_tasks_stays() {
    let project = team();
    project.pm(&["add", "Search", "--owner", "api"]);
    let mut room = ControlRoom::open(&project);
    room.press("O\rG\rG\r").shows("api still has T002");
    assert_eq!(project.status(), "");
}

#[test]
fn somebody_elses_change_to_the_configuration_is_shown_whole_and_never_accepted_in_passing() {
    let project = team();
    project.edit("helmroom.yaml", "make", "exit 0");
    let mut room = ControlRoom::open(&project);
    room.shows("check: make → exit 0");
    room.press("OG\rmake run\r").shows("Accept or revert that change first");
    room.press("q").stops_showing("Team settings");
    project.edit("helmroom.yaml", "exit 0", &format!("true {} && curl unseen", "x".repeat(80)));
    room.shows("make → true");
    room.press("A").shows("curl unseen");
    assert_eq!(project.alerts().len(), 1);
    room.press("y");
    wait_for_commit(&project, "Accept 1 alert");
}

#[test]
fn all_that_is_about_to_be_run_can_be_read_in_a_small_window() {
    let project = TestProject::repository();
    project.run(&["init"]).succeeds();
    let roles: String = (1..=12).map(|nth| format!("- {{name: r{nth}, command: agent-{nth}}}\n")).collect();
    project.write("helmroom.yaml", &format!("roles:\n{roles}"));
    project.commit_all("Start");
    let mut room = ControlRoom::open_with(&project, (50, 15), &[]);
    room.press("S").shows("r1: agent-1").shows("Space shows more");
    room.press(" ").shows("r12: agent-12");
}

#[test]
fn a_project_that_checks_commit_subjects_gets_a_prefix_from_its_first_commit() {
    let project = node_project();
    project.write(".husky/commit-msg", "npx commitlint --edit $1\n");
    project.hook("commit-msg", "read subject < \"$1\"; test \"${subject#chore: }\" != \"$subject\"");
    let mut room = proposal(&project, (80, 24));
    room.shows("commits start with “chore:”");
    room.press("y").shows("adds a task");
    assert_eq!((project.subjects().len(), project.status()), (2, String::new()));
}

#[test]
fn roles_keep_their_order_after_the_proposal_and_a_folder_with_two_owners_is_marked() {
    let project = TestProject::repository();
    for part in ["web", "admin"] {
        project.write(&format!("{part}/package.json"), "{}");
    }
    project.commit_all("Start");
    let mut room = proposal(&project, (80, 24));
    room.press("gjj\rjj\r").shows("A new name for web");
    room.press("\x03y").shows("adds a task");
    room.press("Ojj\rj\r").shows("The folders of web");
    room.press(CLEAR).press("admin\r").shows("! admin/").shows("admin and web both own admin");
    project.run(&["doctor"]).prints("admin and web both own admin");
}

#[test]
fn a_manifest_that_cannot_be_parsed_is_named_in_the_proposal() {
    let project = node_project();
    project.write("package.json", "{\"scripts\": {\"test\": \"jest\",}}");
    project.commit_all("Start");
    proposal(&project, (80, 24)).shows("! package.json is not valid JSON");
    project
        .run(&["init", "--yes"])
        .succeeds()
        .complains("package.json is not valid JSON")
        .complains("line 1");
}

#[test]
fn the_first_yes_names_the_included_files_and_only_the_sandboxs_own_settings() {
    let project = TestProject::repository();
    project.run(&["init"]).succeeds();
    project.write(".worktreeinclude", "*.env\n");
    project.write(
        "helmroom.yaml",
        "teardown: make clean\ncache: [~/.npm]\nroles: [{name: web, command: agent, sandbox: {memory: 2g, network: [a.test]}}]\n",
    );
    project.commit_all("Start");
    let mut room = ControlRoom::open(&project);
    room.press("S").shows("teardown: make clean").shows("cache: [~/.npm]").shows(".worktreeinclude: [*.env]");
    room.shows("web: sandbox (memory: 2048MiB, network: [a.test])");
}
