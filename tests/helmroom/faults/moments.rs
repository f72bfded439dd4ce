//! A kill or a failure at each moment of a write. `strace` lists the system calls by which a command
//! changes a file, and then stops the command at one of them after another.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::{APPROVAL, APPROVE, assert_sound, files_under, is_thorough, team};
use crate::sandbox::{BOARD, PROGRAM, Ran, Sandbox};

const KILL: &str = "signal=KILL";
const NO_SPACE: &str = "error=ENOSPC";
/// Of each command, unless the run is thorough.
const MOMENTS_TRIED: usize = 10;

struct Moment {
    call: String,
    nth: usize,
    line: String,
}

fn traced(project: &Sandbox, option: &str, command: &[&str]) -> Ran {
    let log = project.home.join("trace");
    let strace = ["-y", "-o", log.to_str().unwrap(), "-e", option, PROGRAM];
    project.command("strace", &[&strace, command].concat()).output().expect("strace is installed").into()
}

fn moments(project: &Sandbox, command: &[&str]) -> Vec<Moment> {
    traced(project, "trace=%file,write,fdatasync", command).succeeds();
    let (mut counts, mut moments) = (HashMap::new(), Vec::new());
    for line in fs::read_to_string(project.home.join("trace")).unwrap().lines() {
        let Some((call, rest)) = line.split_once('(') else { continue };
        let nth = *counts.entry(call).and_modify(|count| *count += 1).or_insert(1);
        let is_change = ["rename", "link", "unlink", "fdatasync"].iter().any(|name| call.starts_with(name))
            || (call == "write" && rest.split(',').next().unwrap().contains("</"))
            || rest.contains("O_CREAT");
        // Nothing refers to a new object yet, and helmroom's own locks go with their process.
        if is_change && !["/objects/", "/locks/", "= -1 "].iter().any(|part| rest.contains(part)) {
            moments.push(Moment { call: call.to_owned(), nth, line: line.to_owned() });
        }
    }
    moments
}

fn copy_of(project: &Sandbox, name: &str) -> Sandbox {
    let copy = project.beside(name);
    assert!(project.command("cp", &["-a", ".", copy.root.to_str().unwrap()]).status().unwrap().success());
    copy
}

fn checkout(project: &Sandbox) -> BTreeMap<PathBuf, String> {
    let files = files_under(&project.root).into_iter().filter(|file| !file.starts_with(project.path(".git")));
    let entry = |file: PathBuf| {
        (file.strip_prefix(&project.root).unwrap().to_owned(), fs::read_to_string(&file).unwrap())
    };
    files.map(entry).collect()
}

/// Gives `check` what each fault left, with whether the command succeeded, and the project as it is
/// after the same command without a fault.
fn at_each_moment(start: &Sandbox, command: &[&str], fault: &str, check: impl Fn(&Sandbox, bool, &Sandbox)) {
    let finished = copy_of(start, "finished");
    let mut moments = moments(&finished, command);
    moments.retain(|moment| fault == KILL || !moment.call.starts_with("unlink"));
    let whole: Vec<String> = [start, &finished].into_iter().flat_map(|p| checkout(p).into_values()).collect();
    let step = if is_thorough() { 1 } else { moments.len().div_ceil(MOMENTS_TRIED) };
    let mut cut_short = 0;
    for (number, Moment { call, nth, line }) in moments.iter().enumerate().step_by(step) {
        println!("{fault} at {} of {}: {line}", number + 1, moments.len());
        let project = copy_of(start, &format!("moment-{number}"));
        let ran = traced(&project, &format!("inject={call}:{fault}:when={nth}"), command);
        assert!(fault == KILL || ran.code == Some(0) || ran.stderr.contains("No space left"), "{ran:?}");
        cut_short += usize::from(ran.code != Some(0));
        checkout(&project).iter().for_each(|(file, text)| assert!(whole.contains(text), "{file:?}: {text}"));
        check(&project, ran.code == Some(0), &finished);
    }
    assert!(cut_short > 0);
}

/// The change is made whole and committed once, or not made at all.
fn is_all_or_nothing(start: &Sandbox, command: &[&str], fault: &str) {
    at_each_moment(start, command, fault, |project, was_acknowledged, finished| {
        assert_eq!(project.findings(), [""; 0]);
        assert!(!project.path(".git/index.lock").exists());
        project.run(&["commit"]).succeeds();
        let is_made = checkout(project) == checkout(finished);
        assert!(is_made || (!was_acknowledged && checkout(project) == checkout(start)));
        if !is_made {
            project.run(command).succeeds();
        }
        assert_eq!((project.subjects(), project.status()), (finished.subjects(), String::new()));
        assert_eq!(project.findings(), [""; 0]);
        assert_sound(project);
    });
}

fn after_a_decision_and_a_hand_edit() -> Sandbox {
    let team = team();
    team.pm(&["set", "T1020", "ready"]);
    team.edit(BOARD, "Dark mode", "Night mode");
    team
}

#[test]
fn a_killed_decision_is_whole_or_not_made() {
    is_all_or_nothing(&after_a_decision_and_a_hand_edit(), &APPROVE, KILL);
}

#[test]
fn a_decision_that_finds_no_space_is_whole_or_not_made() {
    is_all_or_nothing(&after_a_decision_and_a_hand_edit(), &APPROVE, NO_SPACE);
}

#[test]
fn a_killed_decision_is_committed_once_though_a_hook_rewrites_its_message() {
    let team = team();
    team.hook("commit-msg", "echo 'Change-Id: I7' >> \"$1\"");
    is_all_or_nothing(&team, &APPROVE, KILL);
}

#[test]
fn a_killed_move_between_folders_leaves_the_task_in_one() {
    let project = Sandbox::with_board("cards-folders").opened();
    is_all_or_nothing(&project, &["set", "W-3", "done"], KILL);
}

#[test]
fn a_change_to_several_files_that_is_cut_short_reaches_all_or_none() {
    for fault in [KILL, NO_SPACE] {
        let team = team();
        team.run(&["stop"]).succeeds();
        team.run(&["commit"]).succeeds();
        is_all_or_nothing(&team, &["--as", "pm", "resume"], fault);
    }
}

#[test]
fn a_killed_stop_is_finished_by_the_next() {
    let team = team();
    at_each_moment(&team, &["stop"], KILL, |project, _, finished| {
        project.run(&["stop"]).succeeds();
        assert_eq!(checkout(project), checkout(finished));
        project.pm(&["resume"]);
        assert_eq!(checkout(project), checkout(&team));
        assert_eq!((project.status(), project.findings()), (String::new(), vec![]));
        assert_sound(project);
    });
}

#[test]
fn a_killed_init_is_finished_by_the_next() {
    for layout in ["team", "factory"] {
        let project = Sandbox::repository();
        project.write("AGENTS.md", "Be brief.\n");
        let init = ["init", "--layout", layout];
        at_each_moment(&project, &init, KILL, |project, _, finished| {
            project.run(&init).succeeds();
            assert_eq!(checkout(project), checkout(finished));
            assert_sound(project);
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
    at_each_moment(&team, &["--as", "pm", "merge"], KILL, |project, _, finished| {
        project.pm(&["merge"]);
        assert_eq!(checkout(project), checkout(finished));
        assert_eq!((project.subjects(), project.status()), (finished.subjects(), String::new()));
        assert_eq!(project.findings(), [""; 0]);
        assert_sound(project);
    });
}

/// Approves with a `git` that is killed in `step` while it holds its locks, and helmroom with it.
fn approve_until_git_is_killed(team: &Sandbox, step: &str, nth: usize) {
    let (bin, git) = (team.home.join("bin"), team.home.join("bin/git"));
    let script = format!(
        "#!/bin/sh\nPATH=${{PATH#*:}}\n\
         case \" $* \" in *' {step} '*) echo >> ~/calls; if [ $(wc -l < ~/calls) = {nth} ]; then\n\
         strace -o /dev/null -e inject=/^rename:{KILL} git \"$@\"; kill -9 $PPID; exit 1; fi; esac\n\
         exec git \"$@\"\n"
    );
    fs::create_dir(&bin).unwrap();
    fs::write(&git, script).unwrap();
    fs::set_permissions(&git, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    assert_eq!(team.run_with(&[("PATH", &path)], &APPROVE).code, None);
    let is_lock = |file: &PathBuf| file.extension().is_some_and(|ending| ending == "lock");
    assert!(files_under(&team.root).iter().any(is_lock));
}

#[test]
fn the_locks_of_a_git_that_was_killed_with_helmroom_are_cleared() {
    let steps = [("read-tree", 1), ("update-index", 2), ("update-ref", 1)].map(|step| ("files", step));
    for (format, (step, nth)) in steps.into_iter().chain([("reftable", ("update-ref", 1))]) {
        println!("{step} with {format}");
        let team = super::repository::team_with_refs(format);
        team.hook("pre-commit", "true");
        approve_until_git_is_killed(&team, step, nth);
        team.run_as("api", &["claim", "T201"]).succeeds().omits("not committed");
        assert_eq!((team.subjects().len(), team.status()), (3, String::new()));
        assert_eq!(team.changed_lines("HEAD~"), APPROVAL);
        assert_sound(&team);
    }
}

#[test]
fn the_locks_and_files_of_others_are_never_cleared() {
    let team = team();
    team.hook("pre-commit", "true");
    approve_until_git_is_killed(&team, "update-index", 2);
    // Empty, as a lock is when git has only just taken it.
    let theirs = [".git/refs/heads/main.lock", ".git/HEAD.lock", "team/.tmp-editor", "team/.helmroom-notes"];
    theirs.iter().for_each(|file| team.write(file, ""));
    team.run_as("api", &["claim", "T201"]).succeeds().complains("not committed yet").complains(".lock");
    team.write(".git/index.lock", "");
    team.run(&["list"]).succeeds();
    team.run(&["commit"]).exits(1).complains("index.lock");
    theirs.iter().chain(&[".git/index.lock"]).for_each(|file| team.remove(file));
    team.run(&["commit"]).succeeds().prints("Committed 2 changes");
}
