//! A machine that is out of space or of file watches, or will not be written to. Each test runs in
//! a user namespace of its own, so nothing else on the machine is affected.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::{APPROVAL, APPROVE, assert_intact, assert_stop_works, is_thorough, team, team_in};
use crate::harness::{BOARD, CommandResult, TestProject, wait_until};

const WITH_OWN_MOUNTS: [&str; 2] = ["--map-root-user", "--mount"];
/// Tests of permissions must not run as root, which may write anything.
const AS_A_USER: [&str; 2] = ["--map-user=1000", "--map-group=1000"];
const PAGE: u64 = 4096;

/// Starts this test again under `unshare`, where it runs `test`.
fn in_user_namespace(name: &str, how: [&str; 2], test: impl FnOnce()) {
    if std::env::var_os("HELMROOM_TEST_IS_UNSHARED").is_some() {
        return test();
    }
    let scratch = tempfile::tempdir().unwrap();
    let mut again = Command::new("unshare");
    again.args(how).arg(std::env::current_exe().unwrap());
    again.args(["--exact", &format!("faults::machine::{name}")]);
    again.env("HELMROOM_TEST_IS_UNSHARED", "1").env("TMPDIR", scratch.path());
    CommandResult::from(again.output().expect("unshare is installed")).succeeds().prints("1 passed");
}

fn mount(project: &TestProject, arguments: &[&str]) {
    CommandResult::from(project.command("mount", arguments).arg(&project.root).output().unwrap()).succeeds();
}

fn team_on_a_small_disk() -> TestProject {
    let project = TestProject::folder();
    mount(&project, &["-t", "tmpfs", "-o", "size=2m", "tmpfs"]);
    project.git(&["init", "--quiet"]);
    team_in(project)
}

fn fill_the_disk(project: &TestProject, pages_left: u64) {
    let mut filler = fs::File::create(project.path(".git/ballast")).unwrap();
    while filler.write_all(&[1; PAGE as usize]).is_ok() {}
    filler.set_len(filler.metadata().unwrap().len() - pages_left * PAGE).unwrap();
}

#[test]
fn on_a_full_disk_a_decision_is_kept_or_refused_with_the_reason() {
    in_user_namespace(
        "on_a_full_disk_a_decision_is_kept_or_refused_with_the_reason",
        WITH_OWN_MOUNTS,
        || {
            let mut codes = Vec::new();
            for pages_left in (0..13).step_by(if is_thorough() { 1 } else { 3 }) {
                let team = team_on_a_small_disk();
                fill_the_disk(&team, pages_left);
                let ran = team.run(&APPROVE);
                println!("{pages_left} pages: {ran:?}");
                assert!(ran.stderr.is_empty() || ran.stderr.contains("No space left"));
                team.run(&["list"]).succeeds().prints("T1020");
                team.remove(".git/ballast");
                team.run(&["commit"]).succeeds();
                if ran.code != Some(0) && team.task("T102")["state"] == "submitted" {
                    team.run(&APPROVE).succeeds();
                }
                assert_eq!(team.changed_lines("HEAD"), APPROVAL);
                assert_eq!((team.subjects().len(), team.status(), team.alerts()), (2, String::new(), vec![]));
                assert_intact(&team);
                codes.push(ran.code);
            }
            assert!(codes.contains(&Some(0)) && codes.contains(&Some(1)), "{codes:?}");
        },
    );
}

#[test]
fn stop_needs_no_free_space() {
    in_user_namespace("stop_needs_no_free_space", WITH_OWN_MOUNTS, || {
        let team = team_on_a_small_disk();
        assert_stop_works(&team, || fill_the_disk(&team, 0));
        team.remove(".git/ballast");
        team.pm(&["resume"]);
        fill_the_disk(&team, 0);
        team.run(&["stop", "api"]).succeeds().prints("the whole team");
        team.run_as("api", &["next"]).exits(4);
        team.remove(".git/ballast");
        team.pm(&["resume"]);
        team.run_as("api", &["claim", "T201"]).succeeds();
        assert_eq!((team.status(), team.alerts()), (String::new(), vec![]));
    });
}

#[test]
fn a_read_only_disk_is_read_and_a_write_says_why_it_fails() {
    in_user_namespace("a_read_only_disk_is_read_and_a_write_says_why_it_fails", WITH_OWN_MOUNTS, || {
        let team = team_on_a_small_disk();
        let agent = crate::processes::start(&team, "api", "echo ready; sleep 300");
        mount(&team, &["--bind", team.root.to_str().unwrap()]);
        mount(&team, &["-o", "remount,bind,ro"]);
        team.run(&["list"]).succeeds().prints("T102");
        team.run(&APPROVE).exits(1).complains("Read-only file system");
        team.run(&["stop"]).exits(1).complains("Read-only file system").complains("have been ended");
        assert_ne!(agent.finish().code, Some(0));
    });
}

#[test]
fn a_read_only_file_or_folder_refuses_a_decision_and_not_a_stop() {
    in_user_namespace("a_read_only_file_or_folder_refuses_a_decision_and_not_a_stop", AS_A_USER, || {
        for (path, mode) in [(BOARD, 0o444), ("team", 0o555), (".git/helmroom/ledger.jsonl", 0o444)] {
            let team = team();
            let set = |mode| fs::set_permissions(team.path(path), fs::Permissions::from_mode(mode)).unwrap();
            set(mode);
            team.run(&APPROVE).exits(1).complains(path).complains("Nothing was written");
            assert_eq!(team.status(), "");
            assert_stop_works(&team, || ());
            set(mode | 0o200);
            team.pm(&["resume"]);
            team.run(&APPROVE).succeeds();
            assert_eq!((team.status(), team.alerts()), (String::new(), vec![]));
            assert_intact(&team);
        }
    });
}

#[test]
fn without_file_watches_edits_are_still_seen_and_a_stop_obeyed() {
    in_user_namespace("without_file_watches_edits_are_still_seen_and_a_stop_obeyed", WITH_OWN_MOUNTS, || {
        // These files hold the limits of this namespace alone.
        for (limit, most) in [("watches", "3"), ("watches", "0"), ("instances", "0")] {
            fs::write(format!("/proc/sys/user/max_inotify_{limit}"), most).unwrap();
            let team = team();
            let events = team.spawn(&["events", "--follow"]);
            events.next_stderr_line();
            team.run_as("api", &["claim", "T201"]).succeeds();
            assert!(events.next_line().contains("claimed"));
            team.edit_after(BOARD, "T201", "in progress", "submitted");
            assert!(events.next_line().contains("submitted"));
            assert_stop_works(&team, || ());
            wait_until("the stop is heard of", || events.next_line().contains("stopped"));
        }
    });
}

const LARGE_FILES: [&str; 3] = ["apps/web/a.js", "apps/web/b.js", "apps/web/c.js"];

/// Approves T102, which takes each of [`LARGE_FILES`] from `old` to `new`.
fn approve_a_change(team: &TestProject, old: &str, new: &str) {
    let commit = |text, subject| {
        for file in LARGE_FILES {
            team.write(file, text);
        }
        team.commit_all(subject);
    };
    commit(old, "Begin");
    team.git(&["switch", "--quiet", "-c", "task/T102"]);
    commit(new, "Filter");
    team.git(&["switch", "--quiet", "main"]);
    team.run(&APPROVE).succeeds();
}

#[test]
fn a_merge_or_rollback_without_room_for_its_files_changes_nothing() {
    in_user_namespace(
        "a_merge_or_rollback_without_room_for_its_files_changes_nothing",
        WITH_OWN_MOUNTS,
        || {
            let (before, after) = ("small\n", &"large\n".repeat(30_000)[..]);
            for command in ["merge", "rollback"] {
                let team = team_on_a_small_disk();
                if command == "merge" {
                    approve_a_change(&team, before, after);
                } else {
                    approve_a_change(&team, after, before);
                    team.pm(&["merge"]);
                }
                let head = team.head();
                fill_the_disk(&team, 80);
                team.run_as("pm", &[command, "T102"]).exits(1).complains("unable to write");
                assert!(LARGE_FILES.iter().all(|file| team.read(file) == before));
                assert_eq!((team.head(), team.status()), (head, String::new()));
                team.remove(".git/ballast");
                team.pm(&[command, "T102"]);
                assert!(LARGE_FILES.iter().all(|file| team.read(file) == after));
                assert_eq!(team.status(), "");
                assert_intact(&team);
            }
        },
    );
}

#[test]
fn a_disk_that_fills_once_the_target_has_moved_is_reported_and_cuts_no_file_short() {
    let name = "a_disk_that_fills_once_the_target_has_moved_is_reported_and_cuts_no_file_short";
    in_user_namespace(name, WITH_OWN_MOUNTS, || {
        let (team, large) = (team(), "large\n".repeat(30_000));
        approve_a_change(&team, "small\n", &large);
        // On a disk of its own, this folder takes copies, and has room for only one of them.
        mount(&team.beside("library/apps/web"), &["-t", "tmpfs", "-o", "size=256k", "tmpfs"]);
        team.git(&["restore", "apps/web"]);
        team.run_as("pm", &["merge"]).exits(1).complains("still the old ones").complains("No space left");
        assert_eq!(LARGE_FILES.map(|file| team.read(file).len()), [large.len(), 6, 6]);
        team.run(&["commit"]).exits(1).complains("No space left");
        // The present options name an ordinary user by an ID that the namespace does not have.
        mount(&team.beside("library/apps/web"), &["--options-source", "disable", "-o", "remount,size=2m"]);
        team.pm(&["merge"]).prints("Merged T102");
        assert!(LARGE_FILES.iter().all(|file| team.read(file) == large));
        assert_eq!(team.status(), "");
        assert_intact(&team);
    });
}
