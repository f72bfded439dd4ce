//! A check that is killed from outside has not failed, and one that reaches a limit has.

use rustix::process::Signal;

use super::{ScriptedTeam, WORK, role};
use crate::processes::{ENGINES, signal};

/// Returns a team with no second try, whose `setup` or `check` runs the shared folder's file `next`, once.
fn team(key: &str, sandbox: &str) -> ScriptedTeam {
    let team =
        ScriptedTeam::of(&["T1 web"], "recovery: {max_retries: 0}\nsandbox: none", &[role("web", WORK)]);
    let shared = team.shared_dir().root.display().to_string();
    team.write("check.sh", &format!("cd '{shared}'; mv next now 2>/dev/null || exit 0; . ./now\n"));
    let settings = format!("{key}: sh check.sh\nsandbox: {{write: ['{shared}'], engine: {sandbox}}}");
    team.edit("helmroom.yaml", "sandbox: none", &settings);
    team.commit_all("Add a check");
    team
}

fn approved(team: ScriptedTeam) -> ScriptedTeam {
    team.run_until_idle();
    team.pm(&["approve", "T1"]);
    team
}

#[test]
fn a_signal_to_the_shell_a_child_or_the_keeper_costs_no_approval() {
    for engine in ENGINES {
        let team = approved(team("check", engine));
        for script in ["kill -TERM $$", "kill -HUP $$", "sh -c 'kill -KILL $$' && echo passed"] {
            team.shared_dir().write("next", script);
            team.run_as("pm", &["merge"]).exits(1).complains("killed from outside");
        }
        for sent in [Signal::TERM, Signal::KILL] {
            team.shared_dir().write("next", "echo > started; sleep 300");
            let merge = team.spawn(&["--as", "pm", "merge"]);
            team.wait_for_file("started");
            team.shared_dir().remove("started");
            signal(&team, "keeper", sent);
            merge.finish().exits(1).complains("killed from outside");
        }
        team.pm(&["merge"]);
        assert_eq!(team.states(), ["done"]);
    }
}

#[test]
fn a_crash_and_the_memory_limit_are_failures() {
    let hoard = "hoard=$(head -c 64000000 /dev/zero | tr '\\0' x); sleep 300";
    for script in ["ulimit -c 0; kill -SEGV $$", hoard] {
        let team = approved(team("check", "none, memory: 32M"));
        team.shared_dir().write("next", script);
        team.run_as("pm", &["merge"]).exits(1).complains("Sent T1 back");
    }
}

#[test]
fn a_killed_check_or_setup_runs_again_within_the_same_try() {
    for key in ["check", "setup"] {
        let team = team(key, "none");
        team.shared_dir().write("next", "kill -KILL $$");
        team.run_until_idle();
        assert!(team.shared_dir().path("now").exists());
        assert_eq!((team.states(), team.outcomes()), (vec!["submitted".into()], vec!["delivered".into()]));
    }
}

#[test]
fn a_check_that_is_killed_every_time_escalates() {
    let team = team("check", "none");
    team.shared_dir().write("next", "cp now next; echo x >> kills; kill -KILL $$");
    team.run_until_idle().prints("killed from outside");
    assert_eq!((team.states(), team.wait_for_file("kills")), (vec!["blocked".into()], "x\nx\nx\n".into()));
}
