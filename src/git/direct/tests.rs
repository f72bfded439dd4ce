//! Compares git2's answers with those of the `git` program, on a history of many shapes.

use std::fs;

use jiff::Timestamp;

use crate::board::RepoPath;
use crate::git::{LogQuery, ObjectId, Repository};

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

#[test]
fn git2_and_the_program_agree() {
    let folder = tempfile::tempdir().unwrap();
    let repository = Repository::create(folder.path()).unwrap();
    let mut script = crate::git::program::command_in("sh", folder.path());
    assert!(script.args(["-ec", HISTORY]).env("GIT_CONFIG_GLOBAL", "/dev/null").status().unwrap().success());
    let all = repository.git().args(["rev-list", "--all"]).text().unwrap();
    let all: Vec<ObjectId> = all.lines().map(ObjectId::from).collect();
    let paths: Vec<RepoPath> = ["a.txt", "a/b", "a/b/new", "c", "c/file", "link"].map(RepoPath::from).into();
    let answers = || {
        let mut answers = vec![format!("{:?}", (repository.branches(), repository.commits(&all)))];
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
                answers.push(format!(
                    "{:?}",
                    (
                        (base, repository.contains(one, other), repository.lacking_from(one, [other])),
                        (logs.map(|query| repository.log(&query)), repository.changes_between(one, other)),
                        (replayed.tree, replayed.conflicts),
                    )
                ));
            }
        }
        answers
    };
    assert!(repository.direct().is_some_and(|direct| direct.branches(&repository).is_some()));
    let by_git2 = answers();
    // An empty list of shallow commits changes nothing, but has every question go to the program.
    fs::write(repository.common_dir.join("shallow"), "").unwrap();
    assert!(repository.direct().is_none());
    for (by_git2, by_program) in by_git2.iter().zip(answers()) {
        assert_eq!(*by_git2, by_program);
    }
}
