//! Tests the worktree operations that only the supervisor uses.

use std::process::Command;

use super::*;

/// Runs the calling test again in a process of its own, where it gets a project in a scratch home.
fn project() -> Option<(Project, Snapshot)> {
    let Some(home) = std::env::var_os("HELMROOM_TEST_HOME").map(PathBuf::from) else {
        let (home, thread) = (tempfile::tempdir().unwrap(), std::thread::current());
        let mut again = Command::new(std::env::current_exe().unwrap());
        again
            .args(["--exact", thread.name().unwrap()])
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        again.env("HOME", home.path()).env("HELMROOM_TEST_HOME", home.path()).env("GIT_CONFIG_NOSYSTEM", "1");
        let report = String::from_utf8(again.output().unwrap().stdout).unwrap();
        assert!(report.contains(" 1 passed"), "{report}");
        return None;
    };
    shell(
        &home,
        "git config --global user.name Tester; git config --global user.email tester@example.invalid",
    );
    shell(
        &home,
        "git init -qb main shop; cd shop; mkdir src; echo 1 > src/a; echo 1 > lock; echo 1 > list
         printf '### T1 Sell\\n- Status: ready\\n- Files: `new/`\\n' > TASKS.md; echo 'setup: make' > helmroom.yaml
         git add .; git commit -qm Start",
    );
    let project = Project::open(&home.join("shop"), None).unwrap();
    let snapshot = project.read_unlocked().unwrap();
    Some((project, snapshot))
}

fn shell(folder: &Path, script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn of_task(project: &Project, snapshot: &Snapshot) -> Worktree {
    Worktree::of_task(project, snapshot, &snapshot.board.tasks[0], Waiting::Briefly).unwrap()
}

const LAST_COMMIT: &str = "git show --format=%an:%s --name-status";

#[test]
fn what_setup_made_is_never_committed_and_what_the_agent_made_is() {
    let Some((project, snapshot)) = project() else { return };
    let worktree = of_task(&project, &snapshot);
    shell(&worktree.path, "echo early > draft");
    assert!(worktree.needs_setup());
    worktree.record_start(true).unwrap();
    shell(
        &worktree.path,
        "mkdir -p app/deps new; touch app/.env $(seq -f app/deps/%g 300) new/made '[x].env'; echo 2 > lock; echo 2 > list",
    );
    worktree.finish_setup().unwrap();
    drop(worktree);
    let worktree = of_task(&project, &snapshot);
    assert!(!worktree.needs_setup());

    shell(&worktree.path, "touch app/deps/cache app/main new/own; echo 3 > list; git add app/deps");
    assert!(worktree.commit_all(&"web".into(), "Work").unwrap().is_some());
    assert_eq!(
        shell(&worktree.path, LAST_COMMIT),
        "web:Work\n\nA\tapp/main\nA\tdraft\nM\tlist\nA\tnew/own\n"
    );
    assert_eq!(worktree.commit_all(&"web".into(), "Nothing").unwrap(), None);
    let (name, value) = worktree.ignore_variable().unwrap();
    let seen =
        shell(&worktree.path, &format!("{name}={} git status --short", crate::printable::shell_word(&value)));
    assert_eq!(seen, " M lock\n");
}

#[test]
fn a_scratch_worktree_forgets_everything() {
    let Some((project, snapshot)) = project() else { return };
    let task = of_task(&project, &snapshot);
    let start = task.tip().unwrap();
    shell(&task.path, "echo 2 > src/a");
    let work = task.commit_all(&"web".into(), "Work").unwrap().unwrap();
    let scratch = Worktree::scratch(&project, &snapshot, "merge", &start).unwrap();
    shell(&scratch.path, "mkdir deps; touch deps/one");
    scratch.finish_setup().unwrap();
    shell(
        &scratch.path,
        "git switch -qc stray; touch litter out; echo out > .gitignore; git init -q nested; echo 9 > src/a",
    );

    let path = scratch.path.clone();
    drop(scratch);
    let scratch = Worktree::scratch(&project, &snapshot, "merge", &work).unwrap();
    assert_eq!(scratch.path, path);
    assert_eq!(shell(&scratch.path, "git status -sb --ignored; cat src/a"), "## HEAD (no branch)\n2\n");
    assert!(scratch.needs_setup());
    assert_eq!(project.repository.resolve("stray"), Some(start));
    assert!(matches!(
        clean(&project, &snapshot, false, &|_, _| Ok(())).unwrap()[1].outcome,
        CleanOutcome::Kept(_)
    ));
}

#[test]
fn committing_concludes_a_merge_and_follows_a_folder_that_became_a_link() {
    let Some((project, snapshot)) = project() else { return };
    let worktree = of_task(&project, &snapshot);
    shell(&project.repository.root, "echo theirs > list; git commit -qam Theirs");
    shell(&worktree.path, "echo ours > list; git commit -qam Ours");
    assert!(worktree.git().args(["merge", "main"]).bytes().is_err());
    shell(&worktree.path, "echo both > list; mv src lib; ln -s lib src");
    worktree.commit_all(&"web".into(), "Merge").unwrap();
    let after =
        shell(&worktree.path, "git status -s; git log -1 --format=%s HEAD^2; git show HEAD:list HEAD:src");
    assert_eq!(after, "Theirs\nboth\nlib");
    assert!(!worktree.git_dir.join("MERGE_HEAD").exists());
}

#[test]
fn committing_runs_nothing_of_a_nested_repositorys_and_ignores_a_rewritten_link() {
    let Some((project, snapshot)) = project() else { return };
    let worktree = of_task(&project, &snapshot);
    shell(
        &worktree.path,
        "git init -q inner; cd inner; echo 1 > f; git add f; git commit -qm f; cd ..; git add inner; git commit -qm Inner
         git -C inner config filter.x.clean 'touch ~/ran'; echo 'f filter=x' > inner/.gitattributes; echo 2 > inner/f
         echo 'gitdir: inner/.git' > .git; echo 2 > list",
    );
    worktree.commit_all(&"web".into(), "Work").unwrap();
    assert_eq!(shell(&project.repository.root, &format!("{LAST_COMMIT} task/T1")), "web:Work\n\nM\tlist\n");
    assert!(!std::env::home_dir().unwrap().join("ran").exists());
}

#[test]
fn any_id_makes_a_branch_that_git_takes_and_that_names_it() {
    for id in ["T102", "t-4k2mz", "#12", "1.2.3", "任务-7", "a b", "../x", "x.lock", "v1.", "a@{1}"] {
        let branch = format!("refs/heads/{}", new_branch("task", id, &[]));
        assert!(git2::Reference::is_valid_name(&branch), "{branch}");
    }
    for id in ["T102", "t-4k2mz", "#12", "12", "1.2.3", "任务-7"] {
        assert!(mention::names(&new_branch("task", id, &[]), &id.into()), "{id}");
    }
}
