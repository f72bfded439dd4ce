//! Roles with a vendor's program. A script of the program's name stands in for it, and prints what the real
//! one printed.

use std::fs;

use serde_json::Value;

use super::{PAUSE, ScriptedTeam, WORK, role};
use crate::harness::{PROGRAM, RunningCommand, column, path_starting_with, wait_until, write_script};
use crate::screen::ControlRoom;

const CLAUDE_SESSION: &str = "3866cfaa-e596-457a-ae53-2b0b95f52e09";
/// Commits the work, prints the recorded output, and ends only once helmroom has closed its input.
const COMMIT_AND_REPLAY: &str =
    "git add --all && git commit -qm 'Do the work'; cat $SHARED/transcript; cat > $SHARED/input";

/// Returns a team whose role `web` has the program `vendor`, played by `script`. The role `api` has a command.
pub fn team_with(vendor: &str, script: &str) -> ScriptedTeam {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", ""), role("api", WORK)]);
    team.edit("helmroom.yaml", "command: [sh, agents/web.sh]", &format!("agent: {vendor}, model: big"));
    team.commit_all("Give web a vendor's program");
    let (shared_dir, program) = (team.shared_dir(), format!("bin/{vendor}"));
    write_script(&shared_dir.path(&program), &format!("SHARED='{}'\n{script}\n", shared_dir.root.display()));
    let recorded =
        format!("{}/tests/fixtures/transcripts/{vendor}-success.jsonl", env!("CARGO_MANIFEST_DIR"));
    fs::copy(recorded, shared_dir.path("transcript")).unwrap();
    team
}

/// Starts a command of the PM's, with the stand-in first on `PATH`.
pub fn start(team: &ScriptedTeam, arguments: &[&str]) -> RunningCommand {
    let (_, usual) = team.environment().into_iter().find(|(name, _)| *name == "PATH").unwrap();
    let folders = [team.shared_dir().path("bin")].into_iter().chain(std::env::split_paths(&usual));
    let mut command = team.command(PROGRAM, &[&["--as", "pm"], arguments].concat());
    command.env("PATH", std::env::join_paths(folders).unwrap());
    RunningCommand::start(command)
}

fn runs_of(team: &ScriptedTeam, task: &str) -> Value {
    team.runs().as_array().unwrap().iter().filter(|run| run["task"] == task).cloned().collect()
}

#[test]
fn each_vendors_program_takes_a_task_to_review_with_its_tokens_counted_and_a_session_to_resume() {
    for (vendor, name, resumed) in [
        ("claude", "Claude Code", format!("--resume {CLAUDE_SESSION}").as_str()),
        ("codex", "Codex", "resume 01a2ae28-7fcf-7371-b32c-f0b2f64f462c"),
        ("qwen", "Qwen Code", "--resume a28ed27e-96a3-4e3c-aaaa-493dcefa68da"),
        ("gemini", "Gemini CLI", "--resume e3de7f71-a65f-42d8-8fbd-0d3f40638741"),
        ("opencode", "OpenCode", "--session ses_d51d6e9a6ffeZShf4KckOJkT1V"),
    ] {
        let script = format!(
            "echo \"$@\" > $SHARED/arguments; if [ -e $SHARED/input ]; then exit; fi; {WORK}; {COMMIT_AND_REPLAY}"
        );
        let team = team_with(vendor, &script);
        start(&team, &["run", "--until-idle"]).finish().succeeds();

        assert_eq!(team.states(), ["submitted"], "{vendor}");
        team.run(&["diff", "T1"]).prints("web/T1").prints("+done");
        assert!(team.git(&["log", "--all", "--format=%s"]).contains("Do the work"), "{vendor}");
        assert!(team.shared_dir().read("arguments").contains("--model big"), "{vendor}");
        assert!(team.shared_dir().read("input").contains("T1 Task"), "{vendor}");

        assert_eq!(team.outcomes(), ["delivered"], "{vendor}");
        let run = &team.runs()[0];
        assert_eq!(run["program"], name);
        assert_eq!([&run["input"], &run["output"], &run["cache_read"]], [6000, 300, 1800], "{run}");

        start(&team, &["takeover", "web"]).finish().succeeds();
        let arguments = team.shared_dir().read("arguments");
        assert!(
            arguments.starts_with(&format!("{resumed} ")) && arguments.ends_with("--model big\n"),
            "{arguments}"
        );
    }
}

#[test]
fn takeover_ends_the_agent_resumes_its_session_in_its_worktree_and_holds_the_task_until_it_returns() {
    let script = format!(
        "if [ \"$1\" = --resume ]; then
            printf '%s\\n' \"$1 $2\" \"$(pwd -P)\" \"$HELMROOM_ROLE $HELMROOM_TASK\" > $SHARED/resuming
            mv $SHARED/resuming $SHARED/resumed
            until [ -e $SHARED/hand-back ]; do sleep 0.05; done
            echo by hand >> web/T1
            exit
        fi
        {WORK}; head -n 1 $SHARED/transcript; {PAUSE}; echo >> $SHARED/went-on; {COMMIT_AND_REPLAY}"
    );
    let team = team_with("claude", &script);
    start(&team, &["takeover", "web"]).finish().exits(1).complains("no conversation");
    let supervisor = start(&team, &["run"]);
    team.wait_for_file("started-T1");
    wait_until("the run has a session", || {
        let mut journal = team.path(".git/helmroom/journal").read_dir().unwrap().flatten();
        journal.any(|file| fs::read_to_string(file.path()).is_ok_and(|text| text.contains(CLAUDE_SESSION)))
    });

    let takeover = start(&team, &["takeover", "web"]);
    let worktree = team.runs()[0]["worktree"].as_str().unwrap().to_owned();
    assert_eq!(team.wait_for_file("resumed"), format!("--resume {CLAUDE_SESSION}\n{worktree}\nweb T1\n"));
    team.wait_for_outcomes(&["stopped"]);

    // The supervisor takes another task to review meanwhile, so it has had its chance to restart this one.
    team.shared_dir().write("go", "");
    team.pm(&["add", "Another", "--owner", "api"]);
    team.wait_for_state("T2", "submitted");
    assert_eq!(column(&runs_of(&team, "T1"), "outcome"), ["stopped"]);
    assert!(!team.shared_dir().path("went-on").exists());

    // The hold outlasts the supervisor that granted it.
    team.wait_for_outcomes(&["stopped", "delivered"]);
    supervisor.kill();
    let _supervisor = start(&team, &["run"]);
    team.pm(&["add", "A third", "--owner", "api"]);
    team.wait_for_state("T3", "submitted");
    assert_eq!(column(&runs_of(&team, "T1"), "outcome"), ["stopped"]);

    team.shared_dir().write("hand-back", "");
    takeover.finish().succeeds();
    team.wait_for_state("T1", "submitted");
    team.run(&["diff", "T1"]).prints("+done\n+by hand\n+done");
}

#[test]
fn work_is_not_submitted_if_the_program_ends_with_a_subagent_stopped() {
    let report = r#"echo '{"type":"system","subtype":"task_started","task_id":"a","task_type":"local_agent","description":"Write the tests"}'
        echo '{"type":"system","subtype":"task_notification","task_id":"a","status":"stopped"}'"#;
    for hand_in in ["true", "helmroom submit T1 -m Done"] {
        let script = format!(
            "{WORK}; {hand_in}; {COMMIT_AND_REPLAY}
            if [ ! -e $SHARED/tried ]; then touch $SHARED/tried; {report}; fi"
        );
        let team = team_with("claude", &script);
        start(&team, &["run", "--until-idle"]).finish().succeeds();
        assert_eq!(team.outcomes(), ["failed", "delivered"], "{hand_in}");
        assert!(team.shared_dir().read("input").contains("sub-agent stopped: Write the tests"), "{hand_in}");
        team.run(&["diff", "T1"]).prints("+done\n+done");
    }
}

#[test]
fn the_agents_mcp_server_is_told_the_board() {
    let team = team_with("codex", &format!("echo \"$*\" > $SHARED/arguments; {WORK}; {COMMIT_AND_REPLAY}"));
    team.commit_file("plans/next.md", "### N1 Task\n- Owner: web\n- Status: ready\n", "Add another board");
    start(&team, &["--board", "plans/next.md", "run", "--until-idle"]).finish().succeeds();
    assert!(team.wait_for_file("arguments").replace(' ', "").contains(r#""--board","plans/next.md""#));
}

#[test]
fn a_takeover_in_tmux_gets_the_variables_of_the_control_room() {
    let script = format!(
        "if [ \"$1\" = --resume ]; then printf '%s\\n' \"$ANTHROPIC_API_KEY\" > $SHARED/key; exit; fi; {WORK}; {COMMIT_AND_REPLAY}"
    );
    let team = team_with("claude", &script);
    start(&team, &["run", "--until-idle"]).finish().succeeds();
    let socket = team.home.join("tmux").display().to_string();
    let _server = RunningCommand::start(team.command("tmux", &["-S", &socket, "-D"]));
    let mut session = team.command("tmux", &["-S", &socket, "-N", "new-session", "-d", "cat"]);
    wait_until("tmux has a session", || session.output().unwrap().status.success());

    let (key, tmux) = ("it's $made; up", format!("{socket},0,0"));
    let path = path_starting_with(&team.shared_dir().path("bin"));
    let variables = [("ANTHROPIC_API_KEY", key), ("TMUX", &tmux), ("PATH", &path)];
    let mut room = ControlRoom::open_with(&team, (200, 30), &variables);
    room.press("3").shows("take over");
    room.press("o");
    assert_eq!(team.wait_for_file("key"), format!("{key}\n"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_stop_cancels_an_acp_agents_turn_before_it_ends_the_program() {
    let team = ScriptedTeam::of(&["T1 web"], "sandbox: none", &[role("web", "")]);
    let script = format!(
        r#"trap '' TERM; cd '{}'
read line; echo '{{"id": 1, "result": {{}}}}'; read line; echo '{{"id": 2, "result": {{"sessionId": "s1"}}}}'
read line; exec 3> last; touch prompted; read line; echo "$line" >&3; sleep 600"#,
        team.shared_dir().root.display()
    );
    team.write("agents/web.sh", &script);
    team.edit("helmroom.yaml", "command:", "acp:");
    team.commit_all("Speak ACP");
    let supervisor = team.spawn(&["--as", "pm", "run", "--until-idle"]);
    wait_until("the agent has its turn", || team.shared_dir().path("prompted").exists());
    team.pm(&["stop"]);
    supervisor.finish();
    let last: Value = serde_json::from_str(&team.shared_dir().read("last")).unwrap();
    assert_eq!([&last["method"], &last["params"]["sessionId"]], ["session/cancel", "s1"]);
    assert_eq!(team.outcomes(), ["stopped"]);
}
