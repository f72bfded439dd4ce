//! Where a clone's key is, and what becomes of it when the checkout is copied or moved.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::{id, identity, sync_each};
use crate::confinement::write_file;
use crate::harness::{CommandResult, TestProject};
use crate::processes::team_with;
use crate::syncing::{Clones, inbox_text};

fn secret_file(clone: &TestProject) -> PathBuf {
    clone.home.join(format!(".local/state/helmroom/keys/{}.json", id(clone)))
}

fn shell(project: &TestProject, script: &str) {
    CommandResult::from(project.command("sh", &["-ec", script]).output().unwrap()).succeeds();
}

#[test]
fn the_identity_is_one_lasting_word_and_only_its_owner_can_read_the_secret() {
    let team = TestProject::team().with_baseline();
    assert!(!team.home.join(".local/state/helmroom").exists());
    let line = identity(&team);
    assert!(!line.contains(char::is_whitespace) && line.ends_with(&id(&team)), "{line}");
    assert_eq!(identity(&team), line);
    assert_eq!(fs::metadata(secret_file(&team)).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn no_sandbox_reads_the_secret_even_where_it_shows_the_folders_around_it() {
    for (shown, sees_neighbour) in
        [("", false), (", read: [~/.local]", true), (", write: [~/.local/state]", true)]
    {
        let team = team_with(&format!("sandbox: {{engine: bwrap{shown}}}\n"));
        let secret = secret_file(&team);
        write_file(&team.home.join(".local/state/neighbour"), "next door\n");
        let script = "cat ~/.local/state/neighbour; cat \"$0\" || echo no secret";
        let ran = team.run(&["exec", "api", "--", "sh", "-c", script, secret.to_str().unwrap()]);
        assert_eq!(ran.prints("no secret").stdout.contains("next door"), sees_neighbour, "{shown}");
    }
}

#[test]
fn a_moved_checkout_keeps_its_key_and_a_copy_gets_its_own() {
    let clones = Clones::with("");
    let (desktop, before) = (&clones.desktop, identity(&clones.laptop));
    clones.laptop.pm(&["set", "T1", "cancelled"]);
    shell(desktop, "mv ../laptop ../moved; cp -a ../moved ../copy");
    let (moved, copy) = (desktop.beside("moved"), desktop.beside("copy"));
    assert_eq!(identity(&moved), before);
    assert_ne!(identity(&copy), before);
    assert!(inbox_text(&copy).contains("a key of its own"));

    copy.pm(&["set", "T2", "cancelled"]);
    sync_each(&[&moved, &copy, desktop]);
    assert_eq!(desktop.alerts(), ["unverified"]);
    super::trust(desktop, &copy);
    assert_eq!(desktop.alerts(), super::NO_ALERTS);
}

#[test]
fn a_restored_backup_gets_a_new_key_and_does_not_fork_the_log() {
    let clones = Clones::with("");
    let (desktop, laptop, before) = (&clones.desktop, &clones.laptop, identity(&clones.laptop));
    shell(desktop, "cp -a ../laptop ../backup");
    laptop.pm(&["set", "T1", "cancelled"]);
    sync_each(&[laptop, desktop]);
    shell(desktop, "mv ../laptop ../broken; mv ../backup ../laptop");
    laptop.pm(&["set", "T2", "cancelled"]);
    sync_each(&[laptop, desktop]);

    assert_ne!(identity(laptop), before);
    assert!(inbox_text(laptop).contains("a key of its own"));
    assert!(!inbox_text(desktop).contains("rewritten"));
    assert_eq!(desktop.task("T1")["verified"], true);
}
