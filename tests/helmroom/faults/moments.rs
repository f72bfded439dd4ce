//! A kill or a failure at each step of a write. `strace` lists the system calls by which a command
//! changes a file, and then injects the fault at each of them in turn.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::PathBuf;

use super::{APPROVAL, APPROVE, assert_intact, files_under, is_thorough, team};
use crate::harness::{BOARD, CommandResult, PROGRAM, TestProject, path_starting_with, write_program};

const KILL: &str = "signal=KILL";
const NO_SPACE: &str = "error=ENOSPC";
const RESUME: [&str; 3] = ["--as", "pm", "resume"];
/// This many system calls of each command are tried, unless the run is thorough.
const SYSCALLS_TRIED: usize = 10;

struct FileSyscall {
    call: String,
    nth: usize,
    line: String,
}

fn traced(project: &TestProject, option: &str, command: &[&str]) -> CommandResult {
    let log = project.home.join("trace");
    let strace = ["-y", "-o", log.to_str().unwrap(), "-e", option, PROGRAM];
    project.command("strace", &[&strace, command].concat()).output().expect("strace is installed").into()
}

fn file_syscalls(project: &TestProject, command: &[&str]) -> Vec<FileSyscall> {
    traced(project, "trace=%file,write,fdatasync", command).succeeds();
    let (mut counts, mut file_syscalls) = (HashMap::new(), Vec::new());
    for line in fs::read_to_string(project.home.join("trace")).unwrap().lines() {
        let Some((call, rest)) = line.split_once('(') else { continue };
        let nth = *counts.entry(call).and_modify(|count| *count += 1).or_insert(1);
        let is_change = ["rename", "link", "unlink", "fdatasync"].iter().any(|name| call.starts_with(name))
            || (call == "write" && rest.split(',').next().unwrap().contains("</"))
            || rest.contains("O_CREAT");
        // These calls are skipped: nothing refers to a new object yet, and helmroom's locks end with their process.
        if is_change && !["/objects/", "/locks/", "= -1 "].iter().any(|part| rest.contains(part)) {
            file_syscalls.push(FileSyscall { call: call.to_owned(), nth, line: line.to_owned() });
        }
    }
    file_syscalls
}

fn copy_of(project: &TestProject, name: &str) -> TestProject {
    let copy = project.beside(name);
    assert!(project.command("cp", &["-a", ".", copy.root.to_str().unwrap()]).status().unwrap().success());
    copy
}

fn checkout_files(project: &TestProject) -> BTreeMap<PathBuf, String> {
    let files = files_under(&project.root).into_iter().filter(|file| !file.starts_with(project.path(".git")));
    let entry = |file: PathBuf| {
        (file.strip_prefix(&project.root).unwrap().to_owned(), fs::read_to_string(&file).unwrap())
    };
    files.map(entry).collect()
}

/// Injects `fault` at each call. `check` gets the project that is left, whether the command succeeded,
/// and the project as it is after the same command without a fault.
fn inject_at_each_syscall(
    start: &TestProject,
    command: &[&str],
    fault: &str,
    check: impl Fn(&TestProject, bool, &TestProject),
) {
    let finished = copy_of(start, "finished");
    let mut file_syscalls = file_syscalls(&finished, command);
    file_syscalls.retain(|syscall| fault == KILL || !syscall.call.starts_with("unlink"));
    let whole: Vec<String> =
        [start, &finished].into_iter().flat_map(|p| checkout_files(p).into_values()).collect();
    let step = if is_thorough() { 1 } else { file_syscalls.len().div_ceil(SYSCALLS_TRIED) };
    let mut cut_short = 0;
    for (number, FileSyscall { call, nth, line }) in file_syscalls.iter().enumerate().step_by(step) {
        println!("{fault} at {} of {}: {line}", number + 1, file_syscalls.len());
        let project = copy_of(start, &format!("moment-{number}"));
        let ran = traced(&project, &format!("inject={call}:{fault}:when={nth}"), command);
        assert!(fault == KILL || ran.code == Some(0) || ran.stderr.contains("No space left"), "{ran:?}");
        cut_short += usize::from(ran.code != Some(0));
        for (file, text) in &checkout_files(&project) {
            assert!(whole.contains(text), "{file:?}: {text}");
        }
        check(&project, ran.code == Some(0), &finished);
    }
    assert!(cut_short > 0);
}

/// Asserts that the change is made whole and committed once, or not made at all.
fn assert_all_or_nothing(start: &TestProject, command: &[&str], fault: &str) {
    inject_at_each_syscall(start, command, fault, |project, was_acknowledged, finished| {
        assert_eq!(project.alerts(), [""; 0]);
        assert!(!project.path(".git/index.lock").exists());
        project.run(&["commit"]).succeeds();
        let is_made = checkout_files(project) == checkout_files(finished);
        assert!(is_made || (!was_acknowledged && checkout_files(project) == checkout_files(start)));
        if !is_made {
            project.run(command).succeeds();
        }
        assert_eq!((project.subjects(), project.status()), (finished.subjects(), String::new()));
        assert_eq!(project.alerts(), [""; 0]);
        assert_intact(project);
    });
}

fn after_a_decision_and_a_hand_edit() -> TestProject {
    let team = team();
    team.pm(&["set", "T1020", "ready"]);
    team.edit(BOARD, "Dark mode", "Night mode");
    team
}

fn stopped_team() -> TestProject {
    let team = team();
    team.run(&["stop"]).succeeds();
    team.run(&["commit"]).succeeds();
    team
}

#[test]
fn a_killed_decision_is_whole_or_not_made() {
    assert_all_or_nothing(&after_a_decision_and_a_hand_edit(), &APPROVE, KILL);
}

#[test]
fn a_decision_that_finds_no_space_is_whole_or_not_made() {
    assert_all_or_nothing(&after_a_decision_and_a_hand_edit(), &APPROVE, NO_SPACE);
}

#[test]
fn a_killed_decision_is_committed_once_though_a_hook_rewrites_its_message() {
    let team = team();
    team.hook("commit-msg", "echo 'Change-Id: I7' >> \"$1\"");
    assert_all_or_nothing(&team, &APPROVE, KILL);
}

#[test]
fn a_killed_move_between_folders_leaves_the_task_in_one() {
    let project = TestProject::with_board("cards-folders").with_baseline();
    assert_all_or_nothing(&project, &["set", "W-3", "done"], KILL);
}

#[test]
fn a_change_to_several_files_that_is_cut_short_reaches_all_or_none() {
    for fault in [KILL, NO_SPACE] {
        assert_all_or_nothing(&stopped_team(), &RESUME, fault);
    }
}

/// Lets each read fail that `choose` picks among the files opened, and asserts that the result is the same.
fn assert_failed_reads_change_nothing(
    start: &TestProject,
    command: &[&str],
    choose: impl Fn(&[&str]) -> Vec<usize>,
) {
    let finished = copy_of(start, "finished");
    traced(&finished, "trace=openat", command).succeeds();
    let trace = fs::read_to_string(finished.home.join("trace")).unwrap();
    let opened: Vec<&str> = trace.lines().filter(|line| line.starts_with("openat(")).collect();
    let chosen = choose(&opened);
    assert!(!chosen.is_empty());
    for index in chosen {
        println!("{}", opened[index]);
        let project = copy_of(start, &format!("moment-{index}"));
        traced(&project, &format!("inject=openat:error=EIO:when={}", index + 1), command).succeeds();
        project.run(&["commit"]).succeeds();
        assert_eq!(checkout_files(&project), checkout_files(&finished));
        assert_eq!((project.subjects(), project.status()), (finished.subjects(), String::new()));
    }
}

#[test]
fn a_commit_that_cannot_be_read_is_not_taken_for_a_hand_edit() {
    assert_failed_reads_change_nothing(&after_a_decision_and_a_hand_edit(), &APPROVE, |opened| {
        // Between the hand edit's commit and the decision's, helmroom asks what the branch now holds.
        let first = opened.iter().position(|line| line.contains("/logs/HEAD")).unwrap() + 1;
        (first..).take_while(|&index| opened[index].contains("O_RDONLY")).collect()
    });
}

#[test]
fn a_writer_whose_state_cannot_be_read_keeps_its_new_texts() {
    assert_failed_reads_change_nothing(&stopped_team(), &RESUME, |opened| {
        let first = opened.iter().position(|line| line.contains("/new-texts/")).unwrap();
        (first..opened.len()).filter(|&index| opened[index].contains("\"/proc/")).take(2).collect()
    });
}

#[test]
fn a_killed_stop_is_finished_by_the_next() {
    let team = team();
    inject_at_each_syscall(&team, &["stop"], KILL, |project, _, finished| {
        project.run(&["stop"]).succeeds();
        assert_eq!(checkout_files(project), checkout_files(finished));
        project.pm(&["resume"]);
        assert_eq!(checkout_files(project), checkout_files(&team));
        assert_eq!((project.status(), project.alerts()), (String::new(), vec![]));
        assert_intact(project);
    });
}

#[test]
fn a_killed_init_is_finished_by_the_next() {
    for (layout, project) in [
        ("team", TestProject::repository()),
        ("factory", TestProject::repository()),
        ("team", crate::init::node_project()),
    ] {
        project.write("AGENTS.md", "Be brief.\n");
        let init = ["init", "--layout", layout];
        inject_at_each_syscall(&project, &init, KILL, |project, _, finished| {
            project.run(&init).succeeds();
            assert_eq!(checkout_files(project), checkout_files(finished));
            assert_intact(project);
        });
    }
}

#[test]
fn a_killed_merge_is_finished_by_the_next() {
    let team = team();
    team.git(&["switch", "--quiet", "-c", "task/T102"]);
    team.commit_file("apps/web/list.js", "filter()\n", "Filter");
    team.git(&["switch", "--quiet", "main"]);
    team.run(&APPROVE).succeeds();
    inject_at_each_syscall(&team, &["--as", "pm", "merge"], KILL, |project, _, finished| {
        project.pm(&["merge"]);
        assert_eq!(checkout_files(project), checkout_files(finished));
        assert_eq!((project.subjects(), project.status()), (finished.subjects(), String::new()));
        assert_eq!(project.alerts(), [""; 0]);
        assert_intact(project);
    });
}

/// Approves with a `git` that is killed in `step` while it holds its locks. helmroom is killed too.
fn approve_until_git_is_killed(team: &TestProject, step: &str, nth: usize) {
    let (bin, git) = (team.home.join("bin"), team.home.join("bin/git"));
    let script = format!(
        "#!/bin/sh\nPATH=${{PATH#*:}}\n\
         case \" $* \" in *' {step} '*) echo >> ~/calls; if [ $(wc -l < ~/calls) = {nth} ]; then\n\
         strace -o /dev/null -e inject=/^rename:{KILL} git \"$@\"; kill -9 $PPID; exit 1; fi; esac\n\
         exec git \"$@\"\n"
    );
    write_program(&git, &script);
    let path = path_starting_with(&bin);
    assert_eq!(team.run_with(&[("PATH", &path)], &APPROVE).code, None);
    let is_lock = |file: &PathBuf| file.extension().is_some_and(|ending| ending == "lock");
    assert!(files_under(&team.root).iter().any(is_lock));
}

fn assert_locks_are_cleared_after_a_kill(team: &TestProject, step: &str, nth: usize) {
    team.hook("pre-commit", "true");
    approve_until_git_is_killed(team, step, nth);
    team.run_as("api", &["claim", "T201"]).succeeds().omits("not committed");
    assert_eq!((team.subjects().len(), team.status()), (3, String::new()));
    assert_eq!(team.changed_lines("HEAD~"), APPROVAL);
    assert_intact(team);
}

#[test]
fn the_locks_of_a_git_that_was_killed_with_helmroom_are_cleared() {
    for (step, nth) in [("read-tree", 1), ("update-index", 2), ("update-ref", 1)] {
        println!("{step}");
        assert_locks_are_cleared_after_a_kill(&team(), step, nth);
    }
}

#[test]
fn the_lock_of_a_reftable_is_cleared_after_a_kill() {
    let Some(team) = super::repository::team_with_reftable() else { return };
    assert_locks_are_cleared_after_a_kill(&team, "update-ref", 1);
}

#[test]
fn the_locks_and_files_of_others_are_never_cleared() {
    let team = team();
    team.hook("pre-commit", "true");
    approve_until_git_is_killed(&team, "update-index", 2);
    // These files are empty, as a lock is when git has only just taken it.
    let theirs = [".git/refs/heads/main.lock", ".git/HEAD.lock", "team/.tmp-editor", "team/.helmroom-notes"];
    for file in theirs {
        team.write(file, "");
    }
    team.run_as("api", &["claim", "T201"]).succeeds().complains("not committed yet").complains(".lock");
    team.write(".git/index.lock", "");
    team.run(&["list"]).succeeds();
    team.run(&["commit"]).exits(1).complains("index.lock");
    for file in theirs.iter().chain(&[".git/index.lock"]) {
        team.remove(file);
    }
    team.run(&["commit"]).succeeds().prints("Committed 2 changes");
}
