//! Permission to run commands stays in the clone where it was given.

use serde_json::json;

use super::logs::PlayedClone;
use super::{NO_ALERTS, id, sync_each};
use crate::harness::{PROGRAM, TestProject};
use crate::released::stored::stored_project;
use crate::syncing::Clones;

const LEDGER: &str = ".git/helmroom/ledger.jsonl";
const PERMISSIONS: &str = ".git/helmroom/permissions.jsonl";
const PERMITTING: [&str; 4] = ["{\"config\":", "{\"frozen\":", "{\"consent\":", "\"allowed\""];

#[test]
fn a_trusted_clone_accepts_a_frozen_file_for_both_and_commands_for_itself_alone() {
    let clones = Clones::with("frozen: [spec.md]");
    let (desktop, laptop) = (&clones.desktop, &clones.laptop);
    laptop.commit_file("spec.md", "Lend books\n", "Specify");
    laptop.pm(&["patrol", "--accept"]);
    sync_each(&[laptop, desktop]);
    assert_eq!(desktop.alerts(), NO_ALERTS);

    laptop.edit("helmroom.yaml", "remote:", "setup: touch ran\nnotify: touch told\nremote:");
    laptop.write(".worktreeinclude", "secret.env\n");
    laptop.commit_all("Add commands");
    laptop.pm(&["patrol", "--accept"]);
    laptop.pm(&["trust"]);
    sync_each(&[laptop, desktop]);
    assert_eq!(desktop.alerts(), ["config_changed", "frozen_changed"]);
    desktop.run_as("pm", &["run", "--until-idle"]).exits(3).complains("+ setup: touch ran");
    let published = clones.remote.git(&["log", "-p", &format!("refs/helmroom/clones/{}", id(laptop))]);
    assert!(published.contains("Lend books"));
    assert!(
        ["touch", "secret.env", "allowed", "trusted"].iter().all(|it| !published.contains(it)),
        "{published}"
    );
}

#[test]
fn permissions_in_a_trusted_clones_log_are_ignored() {
    let clones = Clones::with("");
    let desktop = &clones.desktop;
    desktop.edit("helmroom.yaml", "remote:", "quiet_after: 9h\nremote:");
    let (config, stranger) = (desktop.read("helmroom.yaml"), "5".repeat(64));
    PlayedClone::trusted_by_desktop(&clones).publish(&json!([
        {"config": config},
        {"frozen_file": [".worktreeinclude", ".env\n"]},
        {"trusted": {"id": stranger, "name": "friend"}},
        {"state": ["T1", {"state": "cancelled", "spelling": "cancelled"}]},
    ]));
    assert_eq!(desktop.alerts(), ["verdict_wiped", "config_changed"]);
    desktop.pm(&["trust", "--list"]).omits(&stranger);
}

#[track_caller]
fn assert_split_and_whole(project: &TestProject) {
    let (ledger, permissions) = (project.read(LEDGER), project.read(PERMISSIONS));
    for fact in PERMITTING {
        assert!(!ledger.contains(fact) && permissions.contains(fact), "{fact}");
    }
    assert_eq!(project.alerts(), NO_ALERTS);
    project.pm(&["trust"]).prints("Nothing waits");
    project.edit("helmroom.yaml", "test -e", "test -s");
    project.run_as("pm", &["run", "--until-idle"]).exits(3).complains("have changed since you accepted");
}

#[test]
fn the_released_ledger_is_split_by_the_first_record_and_not_by_looking() {
    let project = stored_project();
    let released = project.read(LEDGER);
    project.run(&["list"]).succeeds();
    assert_eq!(project.read(LEDGER), released);
    project.pm(&["note", "T1", "-m", "Later"]);
    assert_eq!(project.read(LEDGER).lines().count(), released.lines().count() + 1);
    assert_split_and_whole(&project);
}

#[test]
fn a_split_that_is_killed_loses_nothing_and_is_finished_by_the_next_record() {
    let new_ledger = format!("{LEDGER}.new");
    let moments = [
        (&*new_ledger, "write"),
        (PERMISSIONS, "write"),
        (PERMISSIONS, "fdatasync"),
        (&new_ledger, "/^rename"),
    ];
    for (file, call) in moments {
        let project = stored_project();
        let (path, kill) = (project.path(file), format!("inject={call}:signal=KILL"));
        let strace = ["-o", "/dev/null", "-P", path.to_str().unwrap(), "-e", &kill, PROGRAM];
        let command = [&strace[..], &["--as", "pm", "tell", "web", "Hello"]].concat();
        assert!(!project.command("strace", &command).output().unwrap().status.success(), "{file} {call}");
        assert!(project.path(&new_ledger).exists(), "{file} {call}");
        assert_eq!(project.alerts(), NO_ALERTS);
        project.pm(&["note", "T1", "-m", "Later"]);
        assert_split_and_whole(&project);
    }
}

#[test]
fn the_loss_of_the_permissions_is_an_alert() {
    let team = TestProject::team().with_baseline();
    team.remove(PERMISSIONS);
    assert_eq!(team.alerts(), ["ledger_damaged"]);
    team.pm(&["patrol", "--accept"]);
    assert_eq!(team.alerts(), NO_ALERTS);
}
