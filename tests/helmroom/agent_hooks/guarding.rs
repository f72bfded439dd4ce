//! The tool calls that a hook refuses.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{Agent, PROGRAMS};
use crate::harness::{BOARD, TestProject};

#[test]
fn every_tool_call_is_refused_during_a_stop() {
    let project = TestProject::team();
    let read = |program, role| Agent::new(&project, program, role).call("Read", json!({"file_path": "a"}));
    project.pm(&["stop", "api"]);
    for program in PROGRAMS {
        assert!(read(program, "api").unwrap().contains("api is stopped"));
        assert_eq!(read(program, "web"), None);
        let answer = Agent::new(&project, program, "api").send("PreToolUse", json!({}));
        // The other two cannot be told to end their turn at a tool call.
        assert_eq!(answer["continue"] == false, ["claude", "gemini"].contains(&program));
    }
    project.pm(&["resume", "api"]);
    assert_eq!(read("claude", "api"), None);
}

#[test]
fn a_stop_holds_while_the_configuration_or_the_board_is_broken() {
    let project = TestProject::team().with_baseline();
    let call = |role| Agent::new(&project, "claude", role).call("Bash", json!({"command": "ls"}));
    project.write("helmroom.yaml", "roles: [");
    assert_eq!(call("api"), None);
    project.edit("team/api.md", "STOP_NOW:", "STOP_NOW: yes");
    assert!(call("api").is_some() && call("web").is_none());
    project.remove(BOARD);
    project.write("STOP_NOW.md", "");
    assert!(call("web").is_some());
}

#[test]
fn an_edit_outside_the_roles_folders_is_refused_with_the_reason() {
    let project = TestProject::team();
    project.write("apps/web/deep/page.js", "");
    project.write("apps/api/main.py", "");
    symlink("../web/deep", project.path("apps/api/link")).unwrap();
    symlink("../web/new.js", project.path("apps/api/dangling")).unwrap();
    symlink("loop", project.path("apps/api/loop")).unwrap();
    symlink(&project.root, project.home.join("alias")).unwrap();
    project.git(&["worktree", "add", "--quiet", "../other"]);
    let absolute = |file: &str| project.path(file).display().to_string();
    for program in PROGRAMS {
        let agent = Agent::new(&project, program, "api");
        let own =
            ["apps/api/new/file.py", &absolute("apps/api/main.py"), "team/api.md", BOARD, "apps/api/loop"];
        for path in own.into_iter().chain(["~/.claude/plans/plan.md", "../elsewhere", "../other/apps/api/a"])
        {
            assert_eq!(agent.edit(path), None, "{program} {path}");
        }
        for (path, why) in [
            (&*absolute("apps/web/page.js"), "apps/web/page.js: it belongs to web"),
            ("apps/api/missing/../../web/page.js", "apps/web/page.js"),
            ("apps/api/link/page.js", "apps/web/deep/page.js"),
            ("apps/api/link/../page.js", "apps/web/page.js"),
            ("apps/api/dangling", "apps/web/new.js"),
            ("~/alias/apps/web/page.js", "apps/web/page.js"),
            ("../other/apps/web/page.js", "apps/web/page.js"),
            ("apps/api/keys/key.pem", "its card forbids it"),
            ("team/web.md", "it belongs to web"),
            ("helmroom.yaml", "only the PM"),
            ("README.md", "You own: apps/api/"),
        ] {
            assert!(agent.edit(path).is_some_and(|reason| reason.contains(why)), "{program} {path}");
        }
        assert_eq!(agent.call("Read", json!({"file_path": "apps/web/page.js"})), None);
    }
}

#[test]
fn each_file_of_a_patch_counts() {
    let project = TestProject::team();
    let agent = Agent::new(&project, "codex", "api");
    let own = "*** Update File: apps/api/main.py";
    assert_eq!(agent.patch(&format!("{own}\n@@\n+*** Add File: apps/web/quoted")), None);
    let reason =
        agent.patch(&format!("{own}\n*** Move to: apps/web/a\n*** Delete File: apps/web/b")).unwrap();
    assert!(reason.contains("apps/web/a") && reason.contains("apps/web/b") && !reason.contains("main.py"));
    let through_shell =
        "apply_patch <<'END'\n*** Begin Patch\n*** Delete File: apps/web/b\n*** End Patch\nEND";
    assert!(agent.call("Bash", json!({"command": through_shell})).is_some());
}

#[test]
fn the_user_is_not_asked_to_permit_what_would_be_refused() {
    let project = TestProject::team();
    let request = json!({"tool_name": "edit", "tool_input": {"file_path": "apps/web/page.js"}});
    let answer = Agent::new(&project, "qwen", "api").send("PermissionRequest", request);
    assert_eq!(answer["hookSpecificOutput"]["decision"]["behavior"], "deny");
}

#[test]
fn only_the_pms_grant_opens_a_file() {
    let project = TestProject::team();
    let agent = Agent::new(&project, "claude", "api");
    project.run_as("api", &["claim", "T201"]).succeeds();
    project.pm(&["grant", "T201", "apps/web/client.js"]);
    assert_eq!(agent.edit("apps/web/client.js"), None);
    project.edit("team/api.md", "`apps/api/`", "`apps/api/`, `docs/`");
    assert!(agent.edit("docs/api.md").is_some() && agent.edit("apps/web/page.js").is_some());
}
