//! Compares git2's answers with those of the `git` program, on a history of many shapes.

use std::fs;
use std::path::Path;

use jiff::Timestamp;
use tempfile::TempDir;

use crate::board::RepoPath;
use crate::git::{Git, Head, LogQuery, ObjectId, Repository};

const HISTORY: &str = "
    save() { git add -A; git commit -q --allow-empty -m \"$1\"; }
    git config user.name 'A. Tester Jr.'; git config user.email a@example.invalid; git config commit.gpgSign false
    mkdir -p a/b; seq 30 > a/b/long; echo 1 > a.txt; echo 1 > c; save start
    git branch side; git branch moved; git branch late
    echo 2 > a.txt; chmod +x c; save 'edit\n\nKey: value'
    ln -s c link; echo 1 > a/b/new; save add
    git switch -q side; echo 1 > side; save side; save empty
    git switch -q moved; git mv a/b a/d; save move; rm c; mkdir c; echo 1 > c/file; save folder
    git switch -q late; rm c; GIT_COMMITTER_DATE='2001-01-01 00:00 +0100' save early
    git switch -q main; git merge -q --no-edit side; git switch -q side; git merge -q --no-edit main^
    git switch -q main; git update-ref refs/remotes/origin/main side
    git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main; git worktree add -q .git/other late";

#[track_caller]
fn shell(folder: &Path, script: &str) -> String {
    let mut shell = crate::git::program::command_in("sh", folder);
    let output = shell.args(["-ec", script]).env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn with_history() -> (TempDir, Repository) {
    let folder = tempfile::tempdir().unwrap();
    let repository = Repository::create(folder.path()).unwrap();
    shell(folder.path(), HISTORY);
    (folder, repository)
}

#[test]
fn the_files_give_the_branches_that_git_lists() {
    let (folder, repository) = with_history();
    let more = "git branch task/T1 late; git update-ref refs/remotes/origin/task/T1 late; git pack-refs --all
        git branch -f side main; git worktree add -q .git/trees/T1 task/T1";
    shell(folder.path(), more);
    let all = repository.branches_by_program().unwrap();
    assert_eq!(all.iter().filter(|branch| branch.worktree.is_some()).count(), 3);
    assert_eq!(repository.direct().unwrap().branches(&repository, &|_| true), Some(all));
    for name in ["main", "late", "task/T1", "task", "origin/main", "a..b"] {
        let listed = repository.branches().unwrap().into_iter().find(|it| it.name == name && !it.is_remote);
        assert_eq!(repository.local_branch(name).unwrap(), listed);
    }
    let named = repository.branches_named(|name| name == "task/T1").unwrap();
    assert_eq!(Vec::from_iter(named.iter().map(|it| it.name.as_str())), ["task/T1", "origin/task/T1"]);
}

#[test]
fn a_branch_is_started_once_and_also_after_a_kill_left_its_lock() {
    let (folder, repository) = with_history();
    let (main, late) = (repository.resolve("main").unwrap(), repository.resolve("late").unwrap());
    shell(folder.path(), "git branch packed/T1; git pack-refs --all; touch .git/refs/heads/new.lock");
    repository.start_branch("new", &main).unwrap();
    for taken in ["new", "main", "packed", "packed/T1/more", "HEAD", "-x", "a..b"] {
        assert!(repository.start_branch(taken, &late).is_err(), "{taken}");
    }
    assert_eq!(shell(folder.path(), "git reflog --format=%H new"), format!("{main}\n"));
}

#[test]
fn git_works_in_a_worktree_and_on_a_commit_that_were_made_without_it() {
    let (folder, repository) = with_history();
    let (root, tip) = (repository.root.join("tree"), repository.resolve("side").unwrap());
    repository.register_worktree(&root, &Head::Branch("side".into()), "why").unwrap();
    assert!(
        shell(folder.path(), "git worktree list --porcelain")
            .contains("branch refs/heads/side\nlocked why\n")
    );
    let edit =
        "git reset -q --hard; git config core.fileMode false; chmod -x c; echo 3 > c; rm -r a; mkdir -p x/y
        ln -s c x/y/link; printf '* text' > .gitattributes; printf '1\\r\\n' > side";
    shell(&root, edit);

    let (gone, files) = (
        ["a/b/long", "a/b/new", "never"].map(RepoPath::from),
        [".gitattributes", "c", "side", "x/y/link"].map(RepoPath::from),
    );
    let index = folder.path().join("index");
    let add = || {
        Git::new(&root)
            .index(&index)
            .args(["update-index", "--add"])
            .args(files.iter().map(RepoPath::as_str))
            .answer()
    };
    let tree = repository
        .tree_of_files(&tip, [&gone.each_ref()[..], &files.each_ref()], &index, || add().map(drop))
        .unwrap();
    assert_eq!(shell(&root, "git add -A; git write-tree"), format!("{tree}\n"));

    let commit = repository.commit_in_process(&tree, &[&tip], Some("web"), "Work\n").unwrap();
    let git_dir = repository.linked_git_dir(&root).unwrap();
    assert_eq!(repository.advance_worktree(&git_dir, &commit, &commit, "commit"), None);
    repository.advance_worktree(&git_dir, &tip, &commit, "commit").unwrap();
    let read = "git status --short; git log -1 --format='%an %ae %cn %s'; git rev-parse HEAD@{1}; git fsck --no-dangling";
    // An older git drops the full stop that ends the name.
    let committer = shell(&root, "git log -1 --format=%cn main");
    assert_eq!(shell(&root, read), format!("web a@example.invalid {} Work\n{tip}\n", committer.trim_end()));
    shell(folder.path(), "git worktree unlock tree; git worktree remove tree");
}

#[test]
fn tips_that_were_read_before_follow_a_moved_a_packed_and_a_deleted_ref() {
    let (_folder, repository) = with_history();
    let root = &repository.root;
    shell(root, "git branch gone main; git symbolic-ref refs/heads/alias refs/heads/moved");
    for step in ["true", "git branch -f moved main~1", "git branch -qD gone", "git pack-refs --all"] {
        shell(root, step);
        // Only a file that has been left alone for a moment is remembered.
        std::thread::sleep(std::time::Duration::from_millis(50));
        let tips = repository.ref_tips(&["refs/heads/"]).unwrap();
        let listing: String = tips.iter().map(|(name, tip)| format!("{name} {tip}\n")).collect();
        assert_eq!(listing, shell(root, "git for-each-ref --format='%(refname) %(objectname)' refs/heads"));
    }
}

#[test]
fn git2_and_the_program_agree() {
    let (_folder, repository) = with_history();
    let all = repository.git().args(["rev-list", "--all"]).text().unwrap();
    let all: Vec<ObjectId> = all.lines().map(ObjectId::from).collect();
    let paths: Vec<RepoPath> = ["a.txt", "a/b", "a/b/new", "c", "c/file", "link"].map(RepoPath::from).into();
    let answers = || {
        let mut answers = vec![format!(
            "{:?}",
            (repository.ref_tips(&["refs/heads/", "refs/remotes/"]), repository.commits(&all))
        )];
        answers.extend(
            ["main", "HEAD", "origin/main", "none"].map(|name| format!("{:?}", repository.resolve(name))),
        );
        for one in &all {
            let versions = repository.versions_at(one, &Vec::from_iter(&paths)).unwrap();
            let versions: Vec<_> = paths.iter().map(|path| versions.get(path)).collect();
            let copy = repository.internal_commit(one, &[one], "A copy", Timestamp::UNIX_EPOCH);
            answers.push(format!("{:?}", (versions, repository.changes_of([one]), copy)));
            for other in &all {
                let range = || LogQuery::between(one, other);
                let logs = [range(), LogQuery { paths: paths[..2].to_vec(), ..range() }];
                let base = repository.merge_base(one, other).unwrap();
                let replayed = repository.replay(&base, other, one).unwrap();
                let mut beyond = repository.commits_beyond(one, &[other, &all[0]]).unwrap();
                beyond.sort_by(|one, other| one.id.cmp(&other.id));
                answers.push(format!(
                    "{:?}",
                    (
                        beyond,
                        (base, repository.contains(one, other), repository.lacking_from(one, [other])),
                        (logs.map(|query| repository.log(&query)), repository.changes_between(one, other)),
                        (replayed.tree, replayed.conflicts),
                    )
                ));
            }
        }
        answers
    };
    assert!(repository.direct().is_some());
    let by_git2 = answers();
    // An empty list of shallow commits changes nothing, but has every question go to the program.
    fs::write(repository.common_dir.join("shallow"), "").unwrap();
    assert!(repository.direct().is_none());
    for (by_git2, by_program) in by_git2.iter().zip(answers()) {
        assert_eq!(*by_git2, by_program);
    }
}
