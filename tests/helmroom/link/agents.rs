//! The vendors' programs on the far side: their adapters, messages, MCP, caps and conversations.

use serde_json::json;

use super::{LinkedTeam, RUNS_ON, far_role};
use crate::running::conversations::{input, of_runs, talking_team};
use crate::running::vendors::team_with;
use crate::running::{ScriptedTeam, WORK};

fn linked(team: ScriptedTeam) -> LinkedTeam {
    let team = LinkedTeam::around(team);
    team.configure("model: big", &format!("model: big, {RUNS_ON}"));
    team
}

#[test]
fn each_vendors_program_is_started_with_the_far_sides_paths_and_has_its_tokens_counted() {
    for vendor in ["claude", "codex", "qwen", "gemini", "opencode"] {
        let script = format!(
            "{{ echo \"$@\"; env; }} > $SHARED/start; {WORK}; cat $SHARED/transcript; cat > $SHARED/input"
        );
        let team = linked(team_with(vendor, &script));
        team.work();
        assert_eq!(team.states(), ["submitted"], "{vendor}: {}", team.runs());
        let (run, start) = (&team.runs()[0], team.shared_dir().read("start"));
        assert_eq!([&run["input"], &run["output"], &run["cache_read"]], [6000, 300, 1800], "{run}");
        assert!(start.contains("MACHINE=far") && !start.contains("long name"), "{start}");
        assert!(team.shared_dir().read("input").contains("T1 Task"), "{vendor}");
        team.start(&["takeover", "web"]).finish().exits(3).complains("is on ssh far");
    }
}

#[test]
fn a_message_reaches_the_running_agent() {
    let script = "head -n 1 $SHARED/transcript; read -r brief; echo >> $SHARED/started; read -r told; echo \"$told\" > $SHARED/told; sleep 300";
    let team = linked(team_with("claude", script));
    let _supervisor = team.start(&["run"]);
    team.wait_for_file("started");
    team.pm(&["tell", "web", "Use the blue one"]);
    assert!(team.wait_for_file("told").contains("Use the blue one"));
}

#[test]
fn a_conversation_goes_on_in_the_same_far_folder() {
    let team = linked(talking_team(&format!("{WORK}; pwd >> $SHARED/folders")));
    team.work();
    team.pm(&["reject", "T1", "-m", "Sort by title"]);
    team.work();
    assert_eq!(of_runs(&team, "resumed"), json!([false, true]));
    assert_eq!(of_runs(&team, "tokens"), json!([100, 100]));
    assert!(input(&team, 2).contains("Sort by title"));
    let folder = format!("{}\n", team.far_folder().join("worktrees/T1").display());
    assert_eq!(team.shared_dir().read("folders"), folder.repeat(2));
}

#[test]
fn mcp_is_served_from_this_machine_and_sees_the_latest_commit() {
    let requests = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "script", "version": "1"}}}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "submit", "arguments": {"id": "T1", "message": "Over MCP"}}}),
    ];
    let [first, second, third] = requests.map(|request| format!("echo '{request}'"));
    let script = format!(
        "{{ {first}; {second}; {WORK}; git add --all; git commit -qm Work; {third}
        until grep -qs '\"id\":2' $SHARED/answers; do sleep 0.05; done; }} | helmroom mcp > $SHARED/answers"
    );
    let team = LinkedTeam::of(&["T1 web"], "", &[far_role("web", &script)]);
    team.work();
    assert_eq!(team.runs()[0]["summary"], "Over MCP", "{}", team.shared_dir().read("answers"));
}

#[test]
fn a_cap_ends_the_far_agent_and_its_files_come_back() {
    let script = format!("{WORK}; echo '{{\"type\":\"usage\",\"input\":5000}}'; sleep 300");
    let team = LinkedTeam::of(&["T1 web"], "", &[far_role("web", &script)]);
    team.configure(RUNS_ON, &format!("{RUNS_ON}, max_tokens_per_task: 1000"));
    team.work();
    assert_eq!(team.outcomes(), ["over_limit"]);
    assert!(super::in_worktree(&team, "web/T1").exists());
}
