//! Input past the limits, and paths that try to leave the repository.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use super::{APPROVE, assert_stop_works, files_under, team};
use crate::harness::{BOARD, CommandResult, PROGRAM, RunningCommand, TestProject};
use crate::running::{ScriptedTeam, role};

const SECRET: &str = "# Private\n\nSTOP_NOW:\n\n### X1 The secret\n- Status: ready\n";

/// Returns a helmroom command that is limited to 256 MB of writable memory.
fn memory_limited_command(project: &TestProject, arguments: &[&str]) -> Command {
    let shell = ["-c", r#"ulimit -d 262144 && exec "$0" "$@""#, PROGRAM];
    project.command("sh", &[&shell, arguments].concat())
}

fn in_bounded_memory(project: &TestProject, arguments: &[&str]) -> CommandResult {
    memory_limited_command(project, arguments).output().unwrap().into()
}

/// Extends a file to 8 GB. The file is sparse, so it takes no room on the disk.
fn make_huge(project: &TestProject, file: &str) {
    fs::File::options().append(true).create(true).open(project.path(file)).unwrap().set_len(8 << 30).unwrap();
}

#[test]
fn a_board_past_a_limit_is_refused_in_both_languages_and_can_still_be_stopped() {
    type Overfill = fn(&TestProject);
    let cases: [(Overfill, &str, &str); 4] = [
        (|team| make_huge(team, BOARD), "limit of 32 MB", "32 MB 的上限"),
        (|team| team.write(BOARD, &"a".repeat(2 << 20)), "limit of 1 MB", "1 MB 的上限"),
        (|team| team.write(BOARD, &"\n".repeat(1_000_001)), "limit of 1000000 lines", "1000000 行的上限"),
        (
            |team| team.write(BOARD, &format!("- [ ] Sow\n  - After: {}\n", "T1~T100, ".repeat(101))),
            "limit of 10000 dependencies",
            "10000 个依赖",
        ),
    ];
    for (overfill, english, chinese) in cases {
        let team = team();
        let agent = crate::processes::start(&team, "api", "echo ready; sleep 300");
        overfill(&team);
        in_bounded_memory(&team, &["list"]).exits(1).complains(BOARD).complains(english);
        in_bounded_memory(&team, &[&["--lang", "zh"][..], &APPROVE].concat()).exits(1).complains(chinese);
        in_bounded_memory(&team, &["stop"]).succeeds();
        agent.finish().exits(4);
        team.git(&["restore", BOARD]);
        team.run_as("api", &["next"]).exits(4);
    }
}

#[test]
fn a_huge_card_log_or_context_file_holds_up_nothing_else() {
    let team = team();
    assert_stop_works(&team, || {
        for file in ["team/web.md", "spec/api.md"] {
            make_huge(&team, file);
        }
        in_bounded_memory(&team, &["check"]).exits(1).prints("team/web.md is over the limit");
        in_bounded_memory(&team, &["brief", "api", "T201"]).succeeds().prints("409");
        in_bounded_memory(&team, &APPROVE).succeeds();
    });
}

#[test]
fn a_configuration_past_a_limit_is_refused_and_holds_up_no_stop() {
    let level = |nth: usize| format!("  k{nth}: &k{nth} [{}]\n", format!("*k{}, ", nth - 1).repeat(9));
    let aliases = format!("statuses:\n  k0: &k0 done\n{}", (1..30).map(level).collect::<String>());
    for text in [aliases, format!("frozen: {}", "[".repeat(100_000)), "#".repeat(1 << 20)] {
        let team = team();
        team.write("helmroom.yaml", &text);
        in_bounded_memory(&team, &["list"]).exits(1).complains("helmroom.yaml:");
        in_bounded_memory(&team, &["stop"]).succeeds();
        assert!(team.read(BOARD).contains("PROJECT_STATUS: STOP_NOW"));
    }
}

#[test]
fn an_agent_that_prints_without_end_costs_bounded_memory_and_is_stopped() {
    let flood = "head -c 400000000 /dev/zero; yes >&2 & yes | head -n 20000; echo > $SHARED/flooding; yes";
    let team = ScriptedTeam::of(&["T1 web"], "sandbox: none", &[role("web", flood)]);
    let supervisor =
        RunningCommand::start(memory_limited_command(&team, &["--as", "pm", "run", "--until-idle"]));
    team.wait_for_file("flooding");
    team.run(&["stop"]).succeeds();
    supervisor.finish().exits(4);
    assert_eq!(team.outcomes(), ["stopped"]);
}

#[test]
fn circular_links_and_a_pipe_among_the_tasks_are_skipped() {
    let project = TestProject::with_board("cards-folders");
    for (target, link) in [("..", "todo/up"), (".", "done/here"), ("self.md", "todo/self.md")] {
        symlink(target, project.path(&format!("docs/tasks/{link}"))).unwrap();
    }
    assert!(project.command("mkfifo", &["docs/tasks/todo/W-9.md"]).status().unwrap().success());
    let list = project.spawn(&["--json", "list"]).finish().succeeds().json();
    assert_eq!(list["tasks"].as_array().unwrap().len(), 3, "{list}");
}

/// Runs each command, asserts that none showed or changed a file outside, and returns their output.
fn assert_stays_inside(project: &TestProject, commands: &[&str]) -> String {
    let outside = project.beside("outside");
    outside.write("secret.md", SECRET);
    let mut output = String::new();
    for command in commands {
        let ran = project.run(&command.split(' ').collect::<Vec<_>>()).omits("The secret");
        assert!(matches!(ran.code, Some(0 | 1 | 3 | 4)), "{command}: {ran:?}");
        assert_eq!(files_under(&outside.root), [outside.path("secret.md")], "{command}");
        assert_eq!(outside.read("secret.md"), SECRET, "{command}");
        output += &(ran.stdout + &ran.stderr);
    }
    output
}

#[test]
fn no_link_leads_a_read_or_a_write_outside() {
    let links = [
        (BOARD, "../../outside/secret.md"),
        ("team/web.md", "../../outside/secret.md"),
        ("team/STOP_NOW.md", "../../outside/new.md"),
        ("spec/api.md", "../../outside/secret.md"),
        ("AGENTS.md", "../outside/new.md"),
        ("team", "../outside"),
        ("helmroom.yaml", "../outside/secret.md"),
    ];
    for (link, target) in links {
        println!("{link}");
        let team = team();
        let _ = fs::remove_file(team.path(link)).or_else(|_| fs::remove_dir_all(team.path(link)));
        symlink(target, team.path(link)).unwrap();
        let commands = ["list", "brief api T201", "--as web note T102 -m Hi", "init --layout team", "stop"];
        assert_stays_inside(&team, &commands);
    }
}

#[test]
fn no_path_in_a_board_a_card_or_the_configuration_leads_outside() {
    let team = team();
    let secret = team.beside("outside").path("secret.md").display().to_string();
    let fields =
        format!("{secret}, ../outside/secret.md\n- Files: ../outside/\n- Branch: ../../../../outside/b");
    team.edit(BOARD, "spec/api.md#POST /loans", &fields);
    team.edit("team/web.md", "`apps/web/`", "`apps/web/`, `../outside/new/`, `../../outside/new/`");
    team.write(
        "helmroom.yaml",
        "frozen: [../outside/]\ncontext: {project_level: ../outside/secret.md, task_level_dir: ../outside}\n",
    );
    let commands = [
        "--as pm patrol --accept",
        "brief api T201",
        "show T201",
        "diff T201",
        "exec api --task T201 -- true",
        "exec api -- true",
    ];
    assert_stays_inside(&team, &commands);
    assert!(!team.read(".git/helmroom/ledger.jsonl").contains("The secret"));
    for board in ["../outside/secret.md", &secret, ".git/config"] {
        team.write("helmroom.yaml", &format!("board: {board}\n"));
        let output = assert_stays_inside(&team, &["list", &format!("--board {board} list"), "stop"]);
        assert_eq!(output.matches("outside the repository").count(), 2, "{output}");
    }
}
