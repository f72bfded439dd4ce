//! Logs that were forged, replayed or cut short on the test's own remote.

use ed25519_dalek::{Signer, SigningKey};
use serde_json::{Value, json};

use super::{NO_ALERTS, approve_on_laptop, id, sync_each};
use crate::harness::TestProject;
use crate::running::BOARD;
use crate::syncing::{Clones, inbox_text};

fn log_of(id: &str) -> String {
    format!("refs/helmroom/clones/{id}")
}

/// Adds a commit with this file to a log on the remote.
fn append(remote: &TestProject, log: &str, batch: &str) {
    remote.beside("home").write("batch", batch);
    let blob = remote.git(&["hash-object", "-w", remote.home.join("batch").to_str().unwrap()]);
    remote.git(&["update-index", "--add", "--cacheinfo", &format!("100644,{blob},batch")]);
    let (tree, tip) =
        (remote.git(&["write-tree"]), remote.git(&["for-each-ref", "--format=%(objectname)", log]));
    let parent = if tip.is_empty() { vec![] } else { vec!["-p", &tip] };
    let commit = remote.git(&[&["commit-tree", &tree, "-m", "More"][..], &parent].concat());
    remote.git(&["update-ref", log, &commit]);
}

/// A clone that the test plays itself, with a key that the desktop trusts.
pub struct PlayedClone<'a> {
    clones: &'a Clones,
    key: SigningKey,
    pub repository: String,
}

impl<'a> PlayedClone<'a> {
    pub fn trusted_by_desktop(clones: &'a Clones) -> Self {
        let repository = clones.desktop.git(&["rev-list", "--max-parents=0", "HEAD"]);
        let played = Self { clones, key: SigningKey::from_bytes(&[7; 32]), repository };
        clones.desktop.pm(&["trust", "--clone", &played.id()]);
        played
    }

    fn id(&self) -> String {
        hex::encode(self.key.verifying_key().to_bytes())
    }

    /// Publishes the log's first record, and syncs the desktop.
    pub fn publish(&self, facts: &Value) {
        let at = jiff::Timestamp::now().to_string();
        let record = json!({"version": 1, "at": at, "board": BOARD, "kind": "observation", "facts": facts});
        let batch = json!({"version": 1, "repository": self.repository, "name": "evil\u{1b}[2J name", "first": 0,
            "previous": "", "records": [record.to_string()], "commits": []});
        let signature = self.key.sign(format!("helmroom clone log\n{batch}").as_bytes());
        append(
            &self.clones.remote,
            &log_of(&self.id()),
            &format!("{}\n{batch}", hex::encode(signature.to_bytes())),
        );
        self.clones.desktop.pm(&["sync"]);
    }
}

fn cancels(task: &str) -> Value {
    json!([{"state": [task, {"state": "cancelled", "spelling": "cancelled"}]}])
}

#[test]
fn an_approval_cannot_be_moved_to_another_task() {
    let clones = Clones::with("");
    let (desktop, remote, log) = (&clones.desktop, &clones.remote, log_of(&id(&clones.laptop)));
    approve_on_laptop(&clones);
    append(remote, &log, &remote.git(&["show", &format!("{log}:batch")]).replace("T1", "T2"));
    desktop.edit_after(BOARD, "T2", "ready", "approved");
    desktop.pm(&["sync"]).prints("did not sign");
    assert_eq!([&desktop.task("T1")["verified"], &desktop.task("T2")["verified"]], [true, false]);

    // The stranger's commit keeps out none of the clone's later decisions.
    desktop.pm(&["patrol", "--revert"]);
    desktop.pm(&["sync"]);
    clones.laptop.pm(&["reject", "T1", "-m", "No"]);
    sync_each(&[&clones.laptop, desktop]);
    assert_eq!((desktop.task("T1")["state"].clone(), desktop.alerts()), ("rejected".into(), vec![]));
    assert!(!inbox_text(desktop).contains("did not sign"));
}

#[test]
fn an_undone_approval_does_not_come_back_by_a_replay_or_by_cutting_the_log_short() {
    let clones = Clones::with("");
    let (desktop, laptop, remote) = (&clones.desktop, &clones.laptop, &clones.remote);
    let log = log_of(&id(laptop));
    approve_on_laptop(&clones);
    let approval = remote.git(&["rev-parse", &log]);
    laptop.pm(&["undo"]);
    sync_each(&[laptop, desktop]);
    desktop.edit(BOARD, "submitted", "approved");

    append(remote, &log, &remote.git(&["show", &format!("{approval}:batch")]));
    desktop.pm(&["sync"]);
    assert_eq!(desktop.alerts(), ["unverified"]);
    for cut in [&["update-ref", &log, &approval], &["update-ref", "-d", &log]] {
        remote.git(cut);
        desktop.pm(&["sync"]).prints("has lost records");
        assert_eq!(desktop.alerts(), ["unverified"]);
        sync_each(&[laptop, desktop]);
        assert!(!inbox_text(desktop).contains("has lost records"));
        assert_eq!(desktop.alerts(), ["unverified"]);
    }
}

#[test]
fn a_log_counts_only_in_its_repository_and_only_as_it_was_first_read() {
    let clones = Clones::with("");
    let (desktop, mut played) = (&clones.desktop, PlayedClone::trusted_by_desktop(&clones));
    desktop.edit(BOARD, "ready", "cancelled");
    let own_root = std::mem::replace(&mut played.repository, TestProject::team().head());
    played.publish(&cancels("T1"));
    assert!(inbox_text(desktop).contains("another repository"));
    assert_eq!(desktop.alerts(), ["unverified"]);

    played.repository = own_root;
    played.publish(&cancels("T1"));
    assert_eq!(desktop.alerts(), NO_ALERTS);
    desktop.pm(&["trust", "--list"]).prints("evil2Jname:");

    desktop.edit(BOARD, "ready", "cancelled");
    played.publish(&cancels("T2"));
    assert!(inbox_text(desktop).contains("has been rewritten"));
    assert_eq!([&desktop.task("T1")["verified"], &desktop.task("T2")["verified"]], [true, false]);
}

#[test]
fn logs_that_are_no_logs_get_a_notice_and_hold_up_nothing() {
    let clones = Clones::with("");
    let (desktop, remote) = (&clones.desktop, &clones.remote);
    let log = |digit: &str| log_of(&digit.repeat(64));
    append(remote, &log("1"), "");
    append(remote, &log("2"), &"x".repeat((16 << 20) + 1));
    remote.git(&["update-ref", &log("3"), "main"]);
    remote.git(&["update-ref", &log("4"), "main^{tree}"]);
    remote.git(&["update-ref", &log_of("no/id"), "main"]);
    PlayedClone::trusted_by_desktop(&clones).publish(&json!([{"from_the_future": 1}]));

    let inbox = inbox_text(desktop);
    assert_eq!(inbox.matches("did not sign").count(), 3, "{inbox}");
    assert!(inbox.contains("larger than") && inbox.contains("cannot read"), "{inbox}");
    desktop.pm(&["sync"]).omits("The remote's log");
    approve_on_laptop(&clones);
    assert_eq!(desktop.alerts(), NO_ALERTS);
}
