//! `exec --here`.

use serde_json::{Value, json};

use super::PROGRAMS;
use crate::harness::{TestProject, wait_until, write_script};
use crate::screen::ControlRoom;

/// Puts a script in the place of an agent program, and returns a search path that has no other agent program.
pub fn install(project: &TestProject, program: &str, script: &str) -> String {
    let bin = project.beside("bin");
    write_script(&bin.path(program), script);
    for tool in ["git", "sh", "cat", "sleep", "ls"].into_iter().filter(|tool| !bin.path(tool).exists()) {
        std::os::unix::fs::symlink(which::which(tool).unwrap(), bin.path(tool)).unwrap();
    }
    bin.root.display().to_string()
}

#[test]
fn a_command_runs_in_the_checkout_with_its_brief_and_no_sandbox() {
    let project = TestProject::team();
    let script = "echo $HELMROOM_ROLE in $(pwd); cat \"$HELMROOM_BRIEF\"; echo x > new.txt; exit 7";
    let result = project.run(&["exec", "api", "--here", "--", "sh", "-c", script]).exits(7);
    let place = format!("api in {}", project.root.display());
    result.prints(&place).prints("Lending API").prints("In this terminal").complains("no sandbox");
    assert_eq!(project.status(), "?? new.txt");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    project.run(&["inbox"]).omits("main checkout");
    project.run_with(&[("HELMROOM_ROLE", "web")], &["exec", "api", "--here", "--", "true"]).exits(3);
}

#[test]
fn without_a_command_the_roles_own_program_runs_or_one_of_its_name() {
    let project = TestProject::with_board("team-zh");
    project.commit_file(
        "helmroom.yaml",
        "roles: [{name: Claude2, agent: gemini, model: pro, args: [-y, -o, json]}]",
        "Staff",
    );
    install(&project, "claude", "echo claude is open");
    let path = install(&project, "gemini", "echo gemini \"$@\".");
    let open = |role| project.run_with(&[("PATH", &path)], &["exec", role, "--here"]);
    open("Claude1").succeeds().prints("claude is open");
    open("Claude2").succeeds().prints("gemini --model pro -y.");
    open("Codex").exits(2).complains("helmroom exec Codex --here -- ");
}

#[test]
fn a_run_gets_hooks_beside_the_users_own_settings() {
    let project = TestProject::team();
    let own = json!({"theme": "own", "hooks": {"Stop": [{"hooks": [{"command": "own-hook"}]}]}}).to_string();
    let home = project.beside("home");
    home.write(".gemini/settings.json", &own);
    home.write(".gemini/oauth_creds.json", "login");
    home.write("defaults.json", &own);
    install(&project, "claude", "test $# = 2 && cat \"$2\"");
    install(&project, "qwen", "cat \"$QWEN_CODE_SYSTEM_DEFAULTS_PATH\"");
    install(
        &project,
        "gemini",
        "cd \"$GEMINI_CLI_HOME/.gemini\" && cat settings.json && cat oauth_creds.json >&2",
    );
    let path = install(&project, "codex", "echo \"$@\"");
    let defaults = home.path("defaults.json").display().to_string();
    for program in PROGRAMS {
        let given = if program == "claude" { &["--settings", &own][..] } else { &["resume"] };
        let variables = [("PATH", &*path), ("QWEN_CODE_SYSTEM_DEFAULTS_PATH", &defaults)];
        let result =
            project.run_with(&variables, &[&["exec", "api", "--here", "--", program], given].concat());
        let result = result.succeeds().prints(&format!("agent-hook {program}"));
        match program {
            "codex" => result.prints("--no-daemon -c hooks.").prints("}] resume"),
            "gemini" => result.prints("own-hook").complains("login"),
            _ => result.prints("own-hook").prints("\"theme\":\"own\""),
        };
    }
    assert_eq!(home.read(".gemini/settings.json"), own);
    assert_eq!(project.status(), "");
}

#[test]
fn only_a_runs_own_hooks_hand_over_and_each_run_is_told_of_its_task() {
    let project = TestProject::team();
    let end = "echo '{\"hook_event_name\": \"Stop\"}' |";
    let script = format!(
        "cd /; {end} helmroom agent-hook claude --project >&2; {end} \"$HELMROOM_PROGRAM\" agent-hook claude"
    );
    let path = install(&project, "claude", &script);
    for _ in 0..2 {
        let result = project.run_with(&[("PATH", &path)], &["exec", "api", "--here", "--", "claude"]);
        let answer: Value = serde_json::from_str(&result.stdout).unwrap();
        assert!(answer["reason"].as_str().unwrap().contains("T201") && !result.stderr.contains("T201"));
    }
}

#[test]
fn a_stop_ends_the_program_and_puts_the_terminal_back() {
    let project = TestProject::team();
    let script = r"trap '' TERM; printf '\033[?1049h\033[?1003h\033[?2004h\033[?25l\033[?1hdrawn'; sleep 600";
    let mut terminal =
        ControlRoom::running(&project, &["exec", "api", "--here", "--", "sh", "-c", script], &[]);
    terminal.shows("drawn");
    project.pm(&["stop", "api"]);
    terminal.shows("api was stopped").shows("no sandbox");
    assert_eq!(terminal.exit_code(), 4);
    let screen = terminal.screen();
    assert!(!screen.alternate_screen() && !screen.bracketed_paste() && !screen.hide_cursor());
    assert!(!screen.application_cursor() && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None);
}

#[test]
fn outside_tmux_a_resting_agent_is_woken_by_its_programs_own_means() {
    let start = |program| {
        format!("echo '{{\"hook_event_name\": \"SessionStart\"}}' | helmroom agent-hook {program} >/dev/null")
    };
    let claude = format!("{}; helmroom agent-hook claude --wait; echo woken with $?", start("claude"));
    let qwen = format!("{}; until test -s \"$2\"; do sleep 0.1; done; cat \"$2\"", start("qwen"));
    for (program, script, words) in [("claude", claude, "woken with 2"), ("qwen", qwen, "\"submit\"")] {
        let project = TestProject::team();
        project.pm(&["assign", "T202", "api"]);
        let path = install(&project, program, &script);
        let terminal =
            ControlRoom::running(&project, &["exec", "web", "--here", "--", program], &[("PATH", &path)]);
        super::Agent::new(&project, program, "web").is_shown_as("idle");
        project.pm(&["tell", "web", "Rise"]);
        terminal.shows("Rise").shows(words);
        assert!(!terminal.text().contains("tmux"));
    }
    let project = TestProject::team();
    let path = install(&project, "codex", "");
    ControlRoom::running(&project, &["exec", "web", "--here", "--", "codex"], &[("PATH", &path)])
        .shows("outside tmux");
}

#[test]
fn the_supervisor_leaves_a_role_to_its_open_terminal() {
    let project = TestProject::team();
    let config =
        "sandbox: none\nroles: [{name: api, command: 'mkdir -p apps/api; echo done > apps/api/new'}]";
    project.commit_file("helmroom.yaml", config, "Staff");
    let terminal = project.spawn(&["exec", "api", "--here", "--", "sh", "-c", "echo open; sleep 600"]);
    assert_eq!(terminal.next_line(), "open");
    project.pm(&["run", "--until-idle"]).prints("api works in a terminal of its own");
    assert_eq!(project.task("T201")["state"], "ready");

    let _supervisor = project.spawn(&["--as", "pm", "run"]);
    terminal.signal(rustix::process::Signal::HUP);
    terminal.finish();
    wait_until("the supervisor has done T201", || project.task("T201")["state"] == "submitted");
}

#[test]
fn a_terminals_work_in_the_checkout_is_not_held_against_a_supervised_run() {
    for (file, is_reported) in [("apps/web/page.js", false), ("apps/api/stray.py", true)] {
        let project = TestProject::team();
        let written = project.path(file);
        let (folder, written) = (written.parent().unwrap().display(), written.display());
        let agent = format!("mkdir -p apps/api {folder}; touch apps/api/new {written}");
        let config = json!({"sandbox": "none", "roles": [{"name": "api", "command": agent}]});
        project.commit_file("helmroom.yaml", &config.to_string(), "Staff");
        let terminal = project.spawn(&["exec", "web", "--here", "--", "sh", "-c", "echo open; sleep 600"]);
        assert_eq!(terminal.next_line(), "open");
        project.pm(&["run", "--until-idle"]);
        assert_eq!(project.run(&["inbox"]).stdout.contains("main checkout changed"), is_reported);
    }
}
