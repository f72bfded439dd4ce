//! Careless agents, and people who change things while agents run.

use super::{PAUSE, Role, ScriptedTeam, WORK, role};
use crate::harness::column;

#[test]
fn work_beside_or_in_what_setup_made_is_merged_or_saved() {
    let script = "echo mine > app/main.js; echo mine >> app/package-lock.json";
    let team = ScriptedTeam::of(
        &["T1 web"],
        "setup: mkdir -p app/deps; touch app/deps/x app/package-lock.json",
        &[role("web", script)],
    );
    team.edit("helmroom.yaml", "owns: [web/], ", "");
    team.commit_all("Open");
    team.run_until_idle();
    for command in ["approve", "merge"] {
        team.pm(&[command, "T1"]);
    }
    assert_eq!(team.git(&["ls-files", "app"]).trim(), "app/main.js");
    team.pm(&["clean"]);
    let saved = team.git(&["for-each-ref", "--format=%(refname)", "refs/helmroom/saved"]);
    assert_eq!(team.git(&["show", "--format=", "--name-only", saved.trim()]).trim(), "app/package-lock.json");
}

#[test]
fn worktrees_that_were_deleted_or_moved_are_taken_up_again() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", &format!("git status && {WORK}"))]);
    team.run_until_idle();
    let worktrees = team.root.with_added_extension("worktrees");
    std::fs::remove_dir_all(&worktrees).unwrap();
    team.pm(&["reject", "T1", "-m", "Again"]);
    team.run_until_idle();
    team.run(&["diff", "T1"]).prints("+done\n+done").omits("helmroom.yaml");

    let moved = team.beside("moved");
    std::fs::rename(&team.root, &moved.root).unwrap();
    std::fs::rename(&worktrees, moved.root.with_extension("worktrees")).unwrap();
    moved.pm(&["reject", "T1", "-m", "Once more"]);
    moved.pm(&["run", "--until-idle"]);
    moved.run(&["diff", "T1"]).prints("+done\n+done\n+done");
}

#[test]
fn a_stray_file_can_be_taken_back_in_the_sandbox() {
    let team = ScriptedTeam::of(
        &["T1 web"],
        "",
        &[role("web", &format!("{WORK}; if [ -e debug.log ]; then rm debug.log; else touch debug.log; fi"))],
    );
    team.run_until_idle();
    assert_eq!(team.outcomes(), ["failed", "delivered"]);
}

#[test]
fn what_an_earlier_owner_wrote_is_no_trespass_of_the_next() {
    let team =
        ScriptedTeam::of(&["T1 web"], "", &[role("web", &format!("{WORK}; {PAUSE}")), role("api", WORK)]);
    let _supervisor = team.start_supervisor();
    team.wait_for_file("started-T1");
    team.pm(&["assign", "T1", "api"]);
    team.wait_for_outcomes(&["stopped", "delivered"]);
    team.run(&["diff", "T1"]).prints("web/T1").prints("api/T1");
    team.pm(&["assign", "T1", "web"]);
    team.run(&["check"]).succeeds();
}

#[test]
fn an_answer_that_comes_before_the_agent_has_ended_reaches_the_next() {
    let script = format!(
        "{WORK}; grep -q Blue $SHARED/brief-web && exit; helmroom ask T1 -m 'Which colour?'; {PAUSE}"
    );
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", &script)]);
    let _supervisor = team.start_supervisor();
    team.wait_for_file("started-T1");
    team.pm(&["answer", "T1", "-m", "Blue"]);
    team.shared_dir().write("go", "");
    team.wait_for_outcomes(&["asked", "delivered"]);
}

#[test]
fn after_a_verifier_has_failed_a_retry_starts_the_verifier() {
    let verifier = "[ -e $SHARED/mended ] && helmroom verdict T1 --pass";
    let team = ScriptedTeam::of(
        &["T1 web"],
        "recovery: {max_retries: 0}",
        &[role("web", WORK), role("verifier", verifier)],
    );
    team.run_until_idle().prints("blocked");
    team.shared_dir().write("mended", "");
    team.pm(&["retry", "T1"]);
    team.run_until_idle();
    assert_eq!(column(&team.runs(), "role"), ["web", "verifier", "verifier"]);
    assert_eq!(team.states(), ["in_review"]);
}

#[test]
fn a_missing_program_or_target_uses_up_no_try() {
    let team = ScriptedTeam::of(&["T1 web", "T2 api"], "", &[role("api", WORK), role("web", WORK)]);
    team.edit("helmroom.yaml", "sh, agents/web.sh", "no-such-agent");
    team.run_until_idle().prints("the program no-such-agent was not found");
    assert_eq!(team.states(), ["ready", "submitted"]);

    let team = ScriptedTeam::of(&["T1 web"], "target: develop", &[role("web", WORK)]);
    team.run_as("pm", &["run", "--until-idle"]).exits(1).complains("develop does not exist");
    assert_eq!(team.states(), ["ready"]);
}

#[test]
fn commits_on_another_branch_count_and_a_nested_repository_is_named() {
    let script = format!(
        "git checkout -qb feature; {WORK}; git add web; git commit -qm Mine; git init -q web/inner; touch web/inner/x"
    );
    let team = ScriptedTeam::of(&["T1 web"], "sandbox: none", &[role("web", &script)]);
    team.run_until_idle();
    assert_eq!(team.outcomes(), ["delivered"]);
    team.run(&["show", "T1"]).prints("web/inner is a repository of its own");
}

#[test]
fn a_planner_is_capped_and_gets_no_credit_for_the_pms_draft() {
    let team = ScriptedTeam::of(&[], "recovery: {max_retries: 0}", &[role("planner", PAUSE)]);
    let planning = team.spawn(&["--as", "pm", "plan", "Anything"]);
    team.wait_for_file("started-");
    team.pm(&["add", "Mine", "--state", "draft"]);
    team.shared_dir().write("go", "");
    planning.finish().exits(1).complains("without reporting");

    let spender = role("planner", r#"echo '{"type":"usage","input":5000}'; sleep 60"#);
    let team = ScriptedTeam::of(&[], "", &[Role { settings: "max_tokens_per_task: 2000", ..spender }]);
    team.run_as("pm", &["plan", "Anything"]).exits(1).complains("max_tokens_per_task");
}

#[test]
fn a_conflict_without_markers_must_be_settled_and_shows_in_the_review() {
    let roles = [
        role("web", r"mkdir -p web; printf '\0web' > web/logo"),
        role(
            "integrator",
            "grep -q 'conflicts are left' $SHARED/brief-integrator && git commit -qam Ours; true",
        ),
    ];
    let team = ScriptedTeam::of(&["T1 web"], "", &roles);
    team.run_until_idle();
    team.commit_file("web/logo", "\0pm", "Draw a logo");
    team.pm(&["approve", "T1"]);
    team.run_as("pm", &["merge"]).exits(1);
    team.run_until_idle();
    assert_eq!(team.outcomes(), ["delivered", "failed", "delivered"]);
    team.run(&["diff", "T1", "--since-rejection"]).prints("web/logo");
}

#[test]
fn ignored_output_of_one_check_does_not_help_the_next() {
    let check = "check: mkdir -p build; cp api/lib build/; test ! -f web/T1 || test -f build/lib";
    let team =
        ScriptedTeam::of(&["T1 web", "T2 api"], check, &[role("web", WORK), role("api", "rm api/lib")]);
    team.write(".gitignore", "build/\n");
    team.write("api/lib", "");
    team.commit_all("Add a library");
    team.run_until_idle();
    for id in ["T1", "T2"] {
        team.pm(&["approve", id]);
    }
    team.run_as("pm", &["merge"]).exits(1);
    assert_eq!(team.states(), ["done", "rejected"]);
}

#[test]
fn rejected_work_does_not_land_with_a_branch_that_was_made_from_it() {
    let team = ScriptedTeam::of(&["T1 web", "T2 web"], "", &[role("web", WORK)]);
    for id in ["T1", "T2"] {
        team.git(&["switch", "-qc", &format!("feat/{id}")]);
        team.commit_file(&format!("web/{id}"), "x", "Work");
    }
    team.git(&["switch", "-q", "main"]);
    for id in ["T1", "T2"] {
        team.pm(&["set", id, "submitted"]);
    }
    team.pm(&["reject", "T1", "-m", "No"]);
    team.pm(&["approve", "T2"]);
    team.run_as("pm", &["merge"]).exits(1).complains("the work of T1");
    team.pm(&["set", "T1", "approved"]);
    team.pm(&["merge"]);
    assert_eq!(team.states(), ["done"; 2]);
}
