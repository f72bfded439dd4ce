//! Which changes belong to a task.

use std::fs;

use crate::harness::{BOARD, TestProject, column};

fn changed_paths(project: &TestProject, arguments: &[&str]) -> Vec<String> {
    column(&project.json(&[&["diff"], arguments].concat())["files"], "path")
}

#[test]
fn a_branch_is_compared_with_its_merge_base() {
    let team = TestProject::team();
    team.git(&["switch", "--quiet", "-c", "task/t102-filter"]);
    team.commit_file("apps/web/filter.js", "filter\n", "Filter");
    team.git(&["switch", "--quiet", "main"]);
    team.commit_file("apps/api/merged.py", "merged\n", "Merged meanwhile");
    assert_eq!(changed_paths(&team, &["T102"]), ["apps/web/filter.js"]);
    team.git(&["switch", "--quiet", "task/t102-filter"]);
    team.git(&["merge", "--quiet", "--no-edit", "main"]);
    team.git(&["switch", "--quiet", "main"]);
    assert_eq!(changed_paths(&team, &["T102"]), ["apps/web/filter.js"]);
    assert_eq!(changed_paths(&team, &["T1020"]), [""; 0]);
    team.run(&["check"]).succeeds();
}

#[test]
fn a_branch_that_was_merged_and_deleted_still_shows_its_work() {
    for is_fast_forward in [false, true] {
        let team = TestProject::team();
        team.git(&["switch", "--quiet", "-c", "task/T102"]);
        team.commit_file("apps/web/filter.js", "one\n", "T102 filter");
        team.commit_file("apps/web/filter.js", "two\n", "Polish");
        team.git(&["switch", "--quiet", "main"]);
        if is_fast_forward {
            team.pm(&["approve", "T102"]);
        }
        team.commit_file("apps/api/other.py", "other\n", "Meanwhile");
        team.git(&["switch", "--quiet", "task/T102"]);
        team.git(&["merge", "--quiet", "--no-edit", "main"]);
        team.git(&["switch", "--quiet", "main"]);
        team.git(&[
            "merge",
            "--quiet",
            "--no-edit",
            if is_fast_forward { "--ff-only" } else { "--no-ff" },
            "task/T102",
        ]);
        team.git(&["branch", "--delete", "task/T102"]);
        assert_eq!(changed_paths(&team, &["T102"]), ["apps/web/filter.js"]);
        team.run(&["diff", "T102"]).prints("+two").omits("one");
        team.run(&["check"]).succeeds();
    }
}

#[test]
fn the_target_branch_comes_from_the_configuration() {
    let team = TestProject::team();
    team.commit_file("helmroom.yaml", "target: develop\n", "Configure");
    team.run(&["diff", "T102"]).exits(1).complains("develop does not exist");
    team.git(&["switch", "--quiet", "-c", "develop"]);
    team.commit_file("apps/api/earlier.py", "earlier\n", "Earlier work");
    team.git(&["switch", "--quiet", "-c", "T102"]);
    team.commit_file("apps/web/filter.js", "filter\n", "Filter");
    team.git(&["switch", "--quiet", "main"]);
    assert_eq!(changed_paths(&team, &["T102"]), ["apps/web/filter.js"]);
}

#[test]
fn without_a_branch_the_commits_that_name_the_id_count_less_the_boards_files() {
    let team = TestProject::team();
    team.commit_file("apps/web/filter.js", "one\n", "完成T102的筛选");
    team.commit_file("apps/web/reader.js", "other\n", "T1020 reader's page");
    team.edit(BOARD, "a reload", "a restart");
    team.write("apps/web/filter.js", "two\n");
    team.commit_all("Polish\n\nFor t102.");
    assert_eq!(changed_paths(&team, &["T102"]), ["apps/web/filter.js"]);
    team.run(&["diff", "T102"]).prints("+two").omits("one").omits("restart");
}

#[test]
fn anothers_commit_in_between_stays_out_of_a_shared_file() {
    let team = TestProject::team();
    let text = |lines: [&str; 3]| lines.map(|line| format!("{line}\n")).join(&"same\n".repeat(20));
    team.commit_file("apps/web/app.js", &text(["a", "b", "c"]), "Begin");
    team.commit_file("apps/web/app.js", &text(["first", "b", "c"]), "T102 first");
    team.commit_file("apps/web/app.js", &text(["first", "foreign", "c"]), "T103 other");
    team.commit_file("apps/web/app.js", &text(["first", "foreign", "second"]), "T102 second");
    team.run(&["diff", "T102"]).prints("+first").prints("+second").omits("+foreign");
}

#[test]
fn renames_binaries_generated_files_and_chinese_paths_are_told_apart() {
    let team = TestProject::team();
    team.git(&["config", "core.quotePath", "true"]);
    team.git(&["mv", "apps/web/list.js", "apps/web/书目 列表.js"]);
    fs::write(team.path("apps/web/logo.png"), b"\x89PNG\0\x01").unwrap();
    team.write("apps/web/package-lock.json", "{}\n");
    team.commit_all("T102 assets");
    let diff = team.json(&["diff", "T102"]);
    let file = |name: &str| {
        diff["files"]
            .as_array()
            .unwrap()
            .iter()
            .find(|file| file["path"] == format!("apps/web/{name}"))
            .unwrap()
    };
    assert_eq!(file("书目 列表.js")["renamed_from"], "apps/web/list.js");
    assert_eq!(
        (&file("logo.png")["binary"], &file("package-lock.json")["generated"]),
        (&true.into(), &true.into())
    );
    team.run(&["diff", "T102", "--stat"]).prints("list.js → apps/web/书目 列表.js").prints("3 files, +1 -0");
}

#[test]
fn a_piped_diff_is_a_patch_that_git_applies() {
    let team = TestProject::team();
    let long: String = (0..20_000).map(|number| format!("line {number}\n")).collect();
    team.write("apps/web/长 文件.js", &long);
    team.write("apps/web/list.js", "no newline\r\nat the end");
    team.commit_all("T102 work");
    let patch = team.run(&["diff", "T102"]).succeeds().stdout;
    team.write("../work.patch", &patch);
    team.git(&["apply", "--reverse", "--index", "../work.patch"]);
    assert_eq!(team.git(&["diff", "--cached", "HEAD~"]), "");
}

#[test]
fn a_file_too_large_to_show_is_named_with_what_was_left_out() {
    let team = TestProject::team();
    team.commit_file("apps/web/data.csv", &"0123456789,\n".repeat(2_000_000), "T102 data");
    let shown = team.run(&["diff", "T102"]).prints("data.csv").prints("Left out");
    assert!(shown.stdout.len() < 1000);
}

#[test]
fn uncommitted_changes_in_the_owners_folders_are_shown_apart() {
    let team = TestProject::team();
    team.commit_file("apps/web/filter.js", "filter\n", "T102 filter");
    team.write("apps/web/草稿.js", "unsaved\n");
    team.write("apps/api/loans.py", "another role's\n");
    assert_eq!(column(&team.json(&["diff", "T102"])["uncommitted"], "path"), ["apps/web/草稿.js"]);
    assert_eq!(changed_paths(&team, &["T102"]), ["apps/web/filter.js"]);
    team.run(&["diff", "T102"]).prints("Uncommitted changes:").prints("+unsaved");
}

#[test]
fn after_a_rejection_only_what_is_new_can_be_asked_for_even_if_amended() {
    let team = TestProject::team();
    let since = ["diff", "T102", "--since-rejection"];
    team.commit_file("apps/web/filter.js", "old\n", "T102 filter");
    team.run(&since).exits(1).complains("has not been rejected");
    team.git(&["switch", "--quiet", "-c", "T102", "HEAD~"]);
    team.commit_file("apps/web/filter.js", "old\n", "Filter");
    team.git(&["switch", "--quiet", "main"]);
    team.pm(&["reject", "T102", "-m", "Slow"]);
    team.run(&since).succeeds().prints("Nothing was committed");
    team.git(&["worktree", "add", "--quiet", "../side", "T102"]);
    let side = team.beside("side");
    side.commit_file("apps/web/filter.js", "old\nnew\n", "Faster");
    team.run(&since).prints("+new").omits("+old");
    side.git(&["reset", "--soft", "HEAD~"]);
    side.git(&["commit", "--quiet", "--amend", "--no-edit"]);
    team.run(&since).prints("+new").omits("+old");
}

#[test]
fn an_empty_diff_says_why() {
    let team = TestProject::team();
    let says = |why| team.run(&["diff", "T102"]).succeeds().prints(why);
    says("T102 has no work yet");
    team.edit(BOARD, "a reload", "a restart");
    team.commit_all("Reword T102");
    says("only the board's own files");
    team.git(&["branch", "T102"]);
    says("has no commit that main lacks");
    team.commit_file("apps/web/filter.js", "filter\n", "T102 filter");
    team.git(&["revert", "--no-edit", "HEAD"]);
    says("cancel each other out");
}

#[test]
fn the_branch_and_commits_of_t1_2_are_not_those_of_t1() {
    let project = TestProject::repository();
    let board = "# Tasks\n\n## T1 Paint\n- Status: submitted\n\n## T1-2 Trim\n- Status: submitted\n";
    project.commit_file("TASKS.md", board, "Start");
    project.commit_file("wall", "white\n", "T1: paint");
    project.commit_file("tape", "on\n", "T1-2: tape the edges");
    project.git(&["switch", "--quiet", "-c", "task/T1-2"]);
    project.commit_file("skirting", "grey\n", "Trim");
    project.git(&["switch", "--quiet", "main"]);
    project.run(&["diff", "T1"]).succeeds().prints("wall").omits("skirting").omits("tape");
    project.run(&["diff", "T1-2"]).succeeds().prints("skirting");
}

#[test]
fn a_tasks_branch_is_not_the_target_while_the_checkout_is_on_it() {
    for trunk in ["main", "stable"] {
        let team = TestProject::team();
        team.git(&["branch", "--move", trunk]);
        team.git(&["switch", "--quiet", "-c", "T102-filter"]);
        team.commit_file("apps/web/filter.js", "filter\n", "Filter");
        assert_eq!(changed_paths(&team, &["T102"]), ["apps/web/filter.js"]);
        team.run_as("pm", &["set", "T102", "done"]).exits(3).complains(trunk);
        team.pm(&["approve", "T102"]);
        team.pm(&["merge"]);
        assert_eq!(team.git(&["show", &format!("{trunk}:apps/web/filter.js")]), "filter");
    }
}

#[test]
fn a_piped_diff_applies_whatever_bytes_the_files_hold() {
    let team = TestProject::team();
    let write = |name: &str, bytes: &[u8]| fs::write(team.path(&format!("apps/web/{name}")), bytes).unwrap();
    write("changed.png", b"\0one");
    write("gone.png", b"\0two, which goes");
    write("gbk.txt", b"\xc4\xe3\n\xba\xc3\n");
    let start = team.commit_all("Files");
    write("changed.png", b"\0\xffthree");
    write("new.png", b"\x89PNG\0\0");
    write("gbk.txt", b"\xc4\xe3\n\xca\xc0\xbd\xe7");
    write("plain.txt", b"plain\n");
    team.remove("apps/web/gone.png");
    let end = team.commit_all("T102 files");
    let patch = team.command(crate::harness::PROGRAM, &["diff", "T102"]).output().unwrap().stdout;
    fs::write(team.path("../patch"), patch).unwrap();
    team.git(&["checkout", "--quiet", &start]);
    team.git(&["apply", "--index", "../patch"]);
    assert_eq!(team.git(&["diff", "--cached", "--stat", &end]), "");
}
