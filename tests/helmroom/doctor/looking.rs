use super::{install, run, search_path, team_of, team_with};
use crate::commit_settings::sign_with_key;
use crate::harness::{RunningCommand, TestProject, wait_until};
use crate::screen::ControlRoom;

const SUBSCRIPTION: &str = r#"{"claudeAiOauth": {"accessToken": "made-up"}}"#;
const KEY: (&str, &str) = ("ANTHROPIC_API_KEY", "made-up-47");

#[test]
fn a_git_that_is_too_old_is_refused_before_an_agent_starts() {
    let team = team_with("");
    let real = which::which("git").unwrap();
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in *--version) echo git version 2.30.2;; *) exec {} \"$@\";; esac",
        real.display()
    );
    install(&team, "bin/git", &script);
    run(&team, &[], &["doctor"]).exits(1).prints("2.30.2 is too old").prints("2.34");
    run(&team, &[], &["--as", "pm", "run", "--until-idle"]).exits(1).complains("too old");
    assert!(team.outcomes().is_empty());
}

#[test]
fn a_repository_without_a_commit_or_an_identity_and_a_partial_clone_are_named() {
    let project = TestProject::repository();
    project.write("TASKS.md", "# Tasks\n\n### T1 Task\n- Status: ready\n");
    project.write("helmroom.yaml", "roles: [{name: web, command: 'true'}]\n");
    project.run(&["doctor"]).exits(1).prints("has no commit yet");
    project.commit_all("Start");
    project.run(&["doctor"]).succeeds().omits("partial");

    project.git(&["config", "uploadpack.allowFilter", "true"]);
    project.git(&[
        "clone",
        "--quiet",
        "--filter=blob:none",
        &format!("file://{}", project.root.display()),
        "../part",
    ]);
    project.beside("part").run(&["doctor"]).succeeds().prints("partial clone").prints("--refetch");

    project.git(&["config", "--global", "--unset", "user.email"]);
    project.run(&["doctor"]).exits(1).prints("git does not know who you are");
}

#[test]
fn a_worktree_folder_that_cannot_be_made_is_an_error() {
    team_with("worktrees: TASKS.md/trees")
        .run(&["doctor"])
        .exits(1)
        .prints("cannot make worktrees")
        .prints("`worktrees:`");
}

#[test]
fn bubblewraps_own_words_come_with_a_remedy() {
    let team = team_with("");
    install(&team, "bin/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1");
    let answer = run(&team, &[], &["--json", "doctor"]).succeeds().json();
    let sandbox =
        answer["checks"].as_array().unwrap().iter().find(|check| check["subject"] == "sandbox").unwrap();
    assert_eq!(sandbox["status"], "warning");
    assert!(
        sandbox["message"].as_str().unwrap().contains("setting up uid map") && sandbox["fix"].is_string()
    );
}

#[test]
fn a_program_of_the_check_that_is_missing_hidden_or_uncommitted_is_an_error() {
    let missing = team_with("check: git status && no-such-linter .");
    missing.run(&["doctor"]).exits(1).prints("the program no-such-linter was not found");

    let uncommitted = team_with("check: ./test.sh");
    uncommitted.write("test.sh", "true");
    uncommitted.run(&["doctor"]).exits(1).prints("./test.sh is not committed");
    team_with("setup: 'true'\ncheck: .venv/bin/pytest").run(&["doctor"]).succeeds();

    let hidden = team_with("check: lint");
    install(&hidden, "private/interpreter", "#!/bin/sh\n");
    install(&hidden, "bin/lint", &format!("#!{}/private/interpreter\n", hidden.home.display()));
    run(&hidden, &[], &["doctor"]).exits(1).prints("private/interpreter, which the sandbox hides");
    hidden.edit("helmroom.yaml", "sandbox: {", "sandbox: {read: [~/private], ");
    run(&hidden, &[], &["doctor"]).succeeds().prints("bin/lint");
}

#[test]
fn looking_runs_no_hook_and_no_command_and_leaves_no_worktree() {
    let team = team_with("sandbox: none\nsetup: touch ~/ran\ncheck: touch ~/ran");
    team.hook("commit-msg", "touch ~/ran; exit 1");
    team.run(&["doctor"]).succeeds().prints("commit-msg may refuse").prints("commit_prefix");
    assert!(!team.home.join("ran").exists());
    assert_eq!(team.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_signing_key_with_a_passphrase_is_an_error_until_it_is_in_the_agent() {
    let team = team_with("");
    sign_with_key(&team, "");
    team.run(&["doctor"]).succeeds().prints("signs without a passphrase");
    let key = sign_with_key(&team, "secret");
    team.run(&["doctor"]).exits(1).prints("ssh-add");

    let socket = team.home.join("agent").display().to_string();
    let _agent = RunningCommand::start(team.command("ssh-agent", &["-D", "-a", &socket]));
    install(&team, "ask", "#!/bin/sh\necho secret");
    let mut add = team.command("ssh-add", &[&key]);
    add.env("SSH_AUTH_SOCK", &socket)
        .env("SSH_ASKPASS_REQUIRE", "force")
        .env("SSH_ASKPASS", team.home.join("ask"));
    wait_until("the agent has the key", || add.output().unwrap().status.success());
    team.run_with(&[("SSH_AUTH_SOCK", &socket)], &["doctor"]).succeeds().prints("is in the SSH agent");
    team.run_with(&[("SSH_AUTH_SOCK", &socket)], &["--as", "pm", "note", "T1", "-m", "Signed"])
        .omits("not committed");
}

#[test]
fn a_key_that_replaces_the_subscription_is_named_before_the_run_and_in_its_record() {
    let team = team_of("agent: claude");
    let events = r#"echo '{"type":"system","subtype":"init","session_id":"s","apiKeySource":"ANTHROPIC_API_KEY"}'
        echo '{"type":"result","subtype":"success","result":"Done."}'"#;
    install(&team, "bin/claude", &format!("#!/bin/sh\nmkdir -p web; echo > web/made\n{events}"));
    run(&team, &[], &["doctor"]).prints("found no login for Claude Code");
    install(&team, ".claude/.credentials.json", SUBSCRIPTION);
    run(&team, &[], &["doctor"]).prints("your subscription pays");

    let warning = "API key in ANTHROPIC_API_KEY, not to your subscription";
    run(&team, &[KEY], &["doctor"]).succeeds().prints(warning).omits(KEY.1);
    run(&team, &[KEY], &["--as", "pm", "run", "--until-idle"]).succeeds().complains(warning);
    assert_eq!(team.runs()[0]["api_key_source"], KEY.0);
    team.run(&["runs", "--log"]).prints("billed to the API key from ANTHROPIC_API_KEY");
}

#[test]
fn the_first_yes_says_that_there_is_no_sandbox_and_who_pays() {
    let team = team_of("agent: claude, sandbox: none");
    install(&team, ".claude/.credentials.json", SUBSCRIPTION);
    let mut room = ControlRoom::open_with(&team, (200, 24), &[KEY, ("PATH", &search_path(&team))]);
    room.press("S").shows("! no sandbox: agents can do all that you can").shows("not to your subscription");
    team.pm(&["merge"]).complains("no sandbox");
    team.pm(&["merge"]).omits("no sandbox");
}

#[test]
fn the_control_room_shows_the_report_and_rehearses_after_a_yes() {
    let team = team_with("check: echo it is broken; false");
    let mut room = ControlRoom::open_with(&team, (200, 30), &[]);
    room.press(":doctor find\r").shows("✓ git  git version");
    room.press("q:rehearse\r").shows("Run them");
    room.press("y").shows("✗ check").shows("fails on the target");
}

#[test]
fn a_roles_missing_script_is_an_error_unless_setup_may_make_it() {
    for (setup, status) in [("", 1), ("setup: echo\n", 0)] {
        let team = team_with("");
        team.write(
            "helmroom.yaml",
            &format!("sandbox: none\n{setup}roles: [{{name: web, command: ./absent.sh --yes}}]\n"),
        );
        team.commit_all("Name a script");
        team.run(&["doctor"]).exits(status).prints("./absent.sh was not found");
    }
}

#[test]
fn programs_are_looked_for_inside_a_subshell_and_in_its_folder() {
    team_with("check: (cd web && no-such-tester)")
        .run(&["doctor"])
        .exits(1)
        .prints("no-such-tester was not found");
    let team = team_with("check: (cd web && ./test.sh)");
    team.run(&["doctor"]).exits(1).prints("web/test.sh is not committed");
    team.commit_file("web/test.sh", "true\n", "Add a test");
    team.run(&["doctor"]).succeeds();
}

#[test]
fn housekeeping_that_names_no_caller_suggests_the_pm_and_a_decision_does_not() {
    let team = team_with("");
    team.run(&["doctor", "--run"]).exits(3).complains("`helmroom --as pm doctor --run`");
    team.run(&["clean"]).exits(3).complains("`helmroom --as pm clean`");
    team.run(&["merge", "T1"]).exits(3).complains("--as ROLE").omits("--as pm");
}
