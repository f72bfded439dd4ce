//! Repositories that are in the middle of something, set up unusually, or damaged.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use super::{APPROVAL, APPROVE, assert_intact, assert_stop_works, team, team_in};
use crate::gitea::server::leave_out;
use crate::harness::{BOARD, CommandResult, TestProject, wait_until};

const LEDGER: &str = ".git/helmroom/ledger.jsonl";

/// Returns the team in a repository that keeps its refs in a reftable, if this git can make one.
pub fn team_with_reftable() -> Option<TestProject> {
    let usage = Command::new("git").args(["init", "-h"]).output().unwrap().stdout;
    if !String::from_utf8_lossy(&usage).contains("ref-format") {
        leave_out("a reftable needs git 2.45");
        return None;
    }
    let project = TestProject::folder();
    project.git(&["init", "--quiet", "--ref-format=reftable"]);
    Some(team_in(project))
}

fn assert_decision_and_stop_work(team: &TestProject) {
    team.run(&APPROVE).succeeds().omits("not committed");
    assert_eq!(team.changed_lines("HEAD"), APPROVAL);
    assert_stop_works(team, || ());
    team.pm(&["resume"]);
    assert_eq!(team.subjects()[..3], ["Resume the team", "Stop the team", "Approve T102: Filter by author"]);
    assert_eq!((team.status(), team.alerts()), (String::new(), vec![]));
    assert_intact(team);
}

#[test]
fn a_reftable_repository_takes_decisions_and_merges() {
    let Some(team) = team_with_reftable() else { return };
    team.git(&["switch", "--quiet", "-c", "task/T102"]);
    team.commit_file("apps/web/list.js", "filter()\n", "Filter");
    team.git(&["switch", "--quiet", "main"]);
    assert_decision_and_stop_work(&team);
    team.pm(&["merge"]).prints("Merged T102");
    assert_eq!((team.read("apps/web/list.js"), team.status()), ("filter()\n".into(), String::new()));
}

#[test]
fn a_detached_head_takes_decisions_and_no_branch_moves() {
    let team = team();
    let start = team.head();
    team.git(&["switch", "--quiet", "--detach"]);
    assert_decision_and_stop_work(&team);
    assert_eq!(team.git(&["rev-parse", "main"]), start);
}

#[test]
fn a_linked_board_or_folder_is_written_through_and_stays_a_link() {
    for (link, real, target) in [(BOARD, "apps/plan.txt", "../apps/plan.txt"), ("team", "apps/.a", "apps/.a")]
    {
        let project = TestProject::repository();
        project.copy("team");
        project.write("helmroom.yaml", "sandbox: none\n");
        fs::rename(project.path(link), project.path(real)).unwrap();
        symlink(target, project.path(link)).unwrap();
        project.commit_all("Start");
        assert_decision_and_stop_work(&project);
        assert!(project.path(link).is_symlink());
    }
}

#[test]
fn before_the_first_commit_decisions_and_stops_start_the_history() {
    let team = TestProject::repository();
    team.copy("team");
    team.git(&["add", "apps"]);
    team.run(&APPROVE).succeeds().omits("not committed");
    assert_eq!(team.changed_lines("HEAD"), APPROVAL);
    assert_eq!(team.git(&["ls-tree", "-r", "--name-only", "HEAD"]), BOARD);
    assert!(team.status().contains("A  apps/web/list.js"));

    let team = TestProject::repository();
    team.copy("team");
    team.run(&["exec", "api", "--", "true"]).exits(1).complains("no commit to start from");
    team.run(&["stop"]).succeeds();
    team.run_as("api", &["next"]).exits(4);
    team.run(&["commit"]).succeeds();
    assert_eq!(team.subjects()[0], "Stop the team");
}

#[test]
fn commits_are_signed_and_wait_while_the_key_is_missing() {
    let team = team();
    let [key, signers] = ["key", "signers"].map(|name| team.home.join(name).display().to_string());
    team.git(&["config", "gpg.format", "ssh"]);
    team.git(&["config", "user.signingKey", &key]);
    team.git(&["config", "gpg.ssh.allowedSignersFile", &signers]);
    team.git(&["config", "commit.gpgSign", "true"]);
    team.run(&APPROVE).succeeds().complains("not committed yet").complains(&key);
    assert_stop_works(&team, || ());
    let mut keygen = team.command("ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-f", &key]);
    CommandResult::from(keygen.output().expect("ssh-keygen is installed")).succeeds();
    let public = fs::read_to_string(format!("{key}.pub")).unwrap();
    fs::write(signers, format!("tester@example.invalid {public}")).unwrap();
    team.run(&["commit"]).succeeds();
    let log = team.git(&["log", "--format=%G? %s"]);
    assert_eq!(log, "G Stop the team\nG Approve T102: Filter by author\nN Start");
    assert_intact(&team);
}

#[test]
fn whichever_hook_fails_or_hangs_the_decision_is_kept_and_stop_works() {
    let hang = "while [ -e ~/hanging ]; do sleep 0.05; done";
    let cases = [("commit-msg", "exit 1"), ("reference-transaction", "exit 1")];
    let hanging = ["pre-commit", "reference-transaction", "post-commit"].map(|hook| (hook, hang));
    for (hook, script) in cases.into_iter().chain(hanging) {
        println!("{hook}: {script}");
        let team = team();
        fs::write(team.home.join("hanging"), "").unwrap();
        assert_stop_works(&team, || {
            team.hook(hook, script);
            let ran = team.run_with(&[("HELMROOM_COMMIT_TIMEOUT", "1")], &APPROVE).succeeds();
            assert!(hook == "post-commit" || ran.stderr.contains("not committed yet"), "{ran:?}");
        });
        team.remove(&format!(".git/hooks/{hook}"));
        fs::remove_file(team.home.join("hanging")).unwrap();
        team.run(&["commit"]).succeeds();
        assert_eq!(team.subjects(), ["Stop the team", "Approve T102: Filter by author", "Start"]);
        assert_eq!((team.status(), team.alerts()), (String::new(), vec![]));
        assert_intact(&team);
    }
}

/// Starts a rebase that stops at a conflict in the code, with a decision still to be replayed.
fn start_a_rebase(team: &TestProject) {
    team.git(&["switch", "--quiet", "-c", "upstream"]);
    team.commit_file("apps/web/list.js", "theirs\n", "Theirs");
    team.git(&["switch", "--quiet", "main"]);
    team.commit_file("apps/web/list.js", "ours\n", "Ours");
    team.pm(&["set", "T1020", "ready"]);
    team.try_git(&["rebase", "upstream"]).exits(1);
}

#[test]
fn a_decision_made_during_a_rebase_outlives_it_however_it_ends() {
    let endings = [
        "git rebase --abort",
        "git add -A && git rebase --continue",
        "git add apps && git commit -q --no-edit && git stash -q && git rebase --continue && git stash pop",
    ];
    for ending in endings {
        println!("{ending}");
        let team = team();
        start_a_rebase(&team);
        team.run(&APPROVE).succeeds().complains("a rebase is in progress");
        team.write("apps/web/list.js", "both\n");
        CommandResult::from(team.command("sh", &["-c", ending]).env("GIT_EDITOR", ":").output().unwrap())
            .succeeds();
        team.run_as("api", &["claim", "T201"]).succeeds();
        assert_eq!([&team.task("T102")["state"], &team.task("T1020")["state"]], ["approved", "ready"]);
        assert_eq!(
            team.subjects()[1..3],
            ["Approve T102: Filter by author", "Set T1020 to ready: Reader's page"]
        );
        assert_eq!((team.status(), team.alerts()), (String::new(), vec![]));
    }
}

#[test]
fn a_stop_made_during_a_rebase_holds_after_it_is_aborted() {
    let team = team();
    assert_stop_works(&team, || start_a_rebase(&team));
    team.git(&["rebase", "--abort"]);
    team.run_as("api", &["next"]).exits(4);
    wait_until("the stop is committed", || team.json(&["list"])["uncommitted"] == 0);
    assert!(team.read(BOARD).contains("PROJECT_STATUS: STOP_NOW"));
    assert_eq!((team.status(), team.alerts()), (String::new(), vec![]));
}

#[test]
fn a_waiting_resume_does_not_lift_a_later_stop_by_hand() {
    let team = team();
    team.run(&["stop"]).succeeds();
    team.run(&["commit"]).succeeds();
    team.hook("pre-commit", "exit 1");
    team.pm(&["resume"]).complains("not committed yet");
    team.edit(BOARD, "PROJECT_STATUS:", "PROJECT_STATUS: STOP_NOW");
    team.remove(".git/hooks/pre-commit");
    team.run(&["commit"]).succeeds();
    team.run_as("api", &["next"]).exits(4);
}

#[test]
fn a_damaged_ledger_is_reported_holds_up_no_stop_and_is_mended_by_accepting() {
    let damages: [fn(Vec<u8>) -> Vec<u8>; 4] = [
        |_| Vec::new(),
        |bytes| vec![0; bytes.len()],
        |bytes| bytes[9..].to_vec(),
        |bytes| [bytes, b"\xff\xfe\n".to_vec()].concat(),
    ];
    for damage in damages {
        let team = team();
        team.run(&APPROVE).succeeds();
        fs::write(team.path(LEDGER), damage(fs::read(team.path(LEDGER)).unwrap())).unwrap();
        team.run(&["patrol"]).exits(1).prints("ledger");
        assert_stop_works(&team, || ());
        team.pm(&["patrol", "--accept"]);
        team.pm(&["resume"]);
        assert_eq!((team.alerts(), team.task("T102")["verified"].clone()), (vec![], true.into()));
    }
}

#[test]
fn a_record_that_lacks_only_its_line_end_still_counts_after_the_next() {
    let team = team();
    team.run(&APPROVE).succeeds();
    team.write(LEDGER, team.read(LEDGER).trim_end());
    team.pm(&["set", "T1020", "ready"]);
    assert_eq!(team.alerts(), [""; 0]);
}
