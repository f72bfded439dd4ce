//! Opening a pull request, showing it, and the approval that its merge rests on.

use serde_json::json;

use super::{Shop, TOKEN};
use crate::gitea::OWNER;
use crate::harness::wait_until;

#[test]
fn merge_opens_one_pull_request_and_merges_it_once_the_forge_allows() {
    let Some(shop) = Shop::new(&["T1 web", "T2 web"], "") else { return };
    let (here, start) = (shop.here(), shop.team.head());
    shop.rework("T1");
    here.try_pm(&["merge", "T2"]).exits(3);
    let landing = here.pm(&["--json", "merge"]).json()["landings"][0].clone();
    assert_eq!(
        (&landing["outcome"], &landing["pull_request"]["number"]),
        (&json!("pull_request"), &json!(1))
    );
    here.pm(&["merge", "T1"]).prints("Pull request #1 of T1 is open");
    assert_eq!((here.head(), here.state("T1")), (start, "approved".into()));

    shop.ci("T1", "pending", "");
    here.sync_until_it_waits("T1", "it waits for ci");
    let shown = here.pull_request("T1");
    assert_eq!((&shown["state"], &shown["checks"][0]["state"]), (&json!("open"), &json!("pending")));
    here.run(&["show", "T1"]).prints("… ci").prints(shop.pull(1)["html_url"].as_str().unwrap());
    here.run(&["list"]).prints("PR #1 … 0/1");
    assert_eq!(here.inbox()[1], "pull_request: T1 Task: pull request #1 · … ci · it waits for ci");
    assert_eq!(here.json(&["status"])["needs"], 1, "only the review of T2 needs the PM");

    shop.ci("T1", "success", "");
    wait_until("it is merged", || here.pm(&["merge"]).stdout.contains("Merged T1"));
    assert_eq!((here.state("T1"), here.read("web/T1")), ("done".into(), "line\n".into()));
    assert_eq!((shop.gitea.pull_requests().len(), &here.pull_request("T1")["state"]), (1, &json!("merged")));
    here.assert_main_follows_the_remote();
}

#[test]
fn the_body_closes_only_the_imported_issue_and_is_written_only_when_it_changes() {
    let Some(shop) = Shop::new(&["T1 web; Depends on: T2"], "") else { return };
    let here = shop.here();
    let other = shop.gitea.open_issue("Another", "", None);
    let imported = shop.gitea.open_issue(&format!("Ask @writer, fixes #{other}"), "", Some("team"));
    here.pm(&["import", "--label", "team"]);
    here.pm(&["set", "T2", "ready"]);
    here.pm(&["assign", "T2", "web"]);
    let secret = format!("ghp_{}", "R7x2Kq9LmZ4vB8nC1dF5gH3jT6yW0sPaE2uI");
    shop.script(
        "T2",
        &format!("echo x > web/x; git add web; git commit -qm Work; helmroom submit T2 -m 'Thanks @writer. Closes #{other}\nwith {secret}'"),
    );
    shop.propose("T2");
    let pull = shop.pull(3);
    let written = format!("{} {}", pull["title"], pull["body"]);
    assert!(written.contains(&format!("Closes #{imported}")) && written.contains("Thanks"), "{written}");
    assert!(
        ["@writer", &format!("#{other}"), &secret].iter().all(|live| !written.contains(live)),
        "{written}"
    );

    let edited = format!("{}\n\nA reviewer's remark", pull["body"].as_str().unwrap());
    shop.gitea.api(OWNER, "PATCH", "pulls/3", json!({"body": edited}));
    here.sync_until_it_waits("T2", "required check");
    assert_eq!(shop.pull(3)["body"], edited);
    here.pm(&["edit", "T2", "--criteria", "It is quick"]);
    here.sync_until("the body is new", || shop.pull(3)["body"].as_str().unwrap().contains("It is quick"));

    shop.ci("T2", "success", "");
    here.sync_until_state("T2", "done");
    wait_until("the issue is closed", || shop.gitea.get(&format!("issues/{imported}"))["state"] == "closed");
    assert_eq!(shop.gitea.get(&format!("issues/{other}"))["state"], "open");
}

#[test]
fn nothing_is_merged_during_a_stop_or_on_an_undone_or_forged_approval() {
    let Some(shop) = Shop::new(&["T1 web"], "") else { return };
    let here = shop.here();
    shop.propose("T1");
    here.sync_until_it_waits("T1", "required check");
    here.pm(&["undo"]);
    shop.ci("T1", "success", "");
    here.sync_until_it_waits("T1", "approved again");
    here.edit("TASKS.md", "submitted", "approved");
    here.sync_until_it_waits("T1", "unverified");
    here.pm(&["approve", "T1"]);
    here.pm(&["stop"]);
    here.sync_until_it_waits("T1", "STOP_NOW");
    here.try_pm(&["merge"]).exits(4);
    assert_eq!(shop.pull(1)["merged"], false);
    here.pm(&["resume"]);
    here.sync_until_state("T1", "done");
}

#[test]
fn a_commit_that_someone_pushes_needs_a_new_approval() {
    let Some(shop) = Shop::new(&["T1 web"], "") else { return };
    let here = shop.here();
    shop.propose("T1");
    let added = shop.gitea.commit_file("task/T1", "task/T1", "web/extra", "more\n");
    for commit in [&shop.tip("T1"), &added] {
        shop.gitea.set_status(commit, "ci", "success", "");
    }
    here.sync_until_it_waits("T1", "has changed since it was approved");
    here.assert_inbox(&["verdict: T1"]);
    here.try_pm(&["merge", "T1"]).exits(3);
    assert_eq!(shop.pull(1)["merged"], false);
    here.pm(&["approve", "T1"]);
    here.sync_until_state("T1", "done");
    assert_eq!((here.read("web/extra"), here.inbox()), ("more\n".into(), Vec::new()));
}

#[test]
fn a_branch_that_has_to_be_up_to_date_gets_the_target_and_keeps_its_approval() {
    for style in ["merge", "rebase"] {
        let Some(shop) = Shop::new(&["T1 web"], "") else { return };
        let here = shop.here();
        shop.propose("T1");
        shop.merge_by_others("NEWS", "news\n");
        shop.gitea.permit_only(style);
        shop.gitea.api(OWNER, "PATCH", "branch_protections/main", json!({"block_on_outdated_branch": true}));
        let approved = shop.tip("T1");
        here.sync_until("the branch has the target", || shop.tip("T1") != approved);
        shop.ci("T1", "success", "");
        here.sync_until_state("T1", "done");
        assert_eq!((here.read("web/T1"), here.inbox()), ("line\n".into(), Vec::new()));
        assert_eq!(here.git(&["log", "--merges", "--format=%h", "main"]).is_empty(), style == "rebase");
        here.assert_main_follows_the_remote();
        here.run(&["check"]).succeeds();
    }
}

#[test]
fn doctor_and_the_inbox_say_when_the_token_is_wrong() {
    let Some(shop) = Shop::new(&["T1 web"], "") else { return };
    let (here, wrong) = (shop.here(), [(TOKEN, "not-the-token-0123456789")]);
    here.try_pm(&["doctor"]).prints("merges into main by: squash");
    here.run_with(&wrong, &["doctor"]).exits(1).prints("token").omits(wrong[0].1);
    shop.rework("T1");
    here.run_with(&wrong, &["--as", "pm", "merge"]).exits(1).complains("token");
    here.assert_inbox(&["notice: T1", "token"]);
    here.pm(&["sync"]).prints("Opened pull request #1");
    here.assert_inbox(&["pull_request: T1"]);
}

#[test]
fn nothing_is_merged_while_two_clones_decisions_on_the_task_clash() {
    let Some(shop) = Shop::new(&["T1 web"], "") else { return };
    let (desktop, laptop) = (shop.here(), shop.laptop());
    shop.propose("T1");
    desktop.pm(&["set", "T1", "submitted"]);
    desktop.pm(&["sync"]);
    laptop.sync_until_state("T1", "submitted");
    laptop.pm(&["reject", "T1", "-m", "Not yet"]);
    laptop.pm(&["sync"]);
    shop.ci("T1", "success", "");
    desktop.pm(&["approve", "T1"]);
    desktop.try_pm(&["merge", "T1"]).exits(3).complains("Decide it once more");
    desktop.pm(&["sync"]);
    assert_eq!(shop.pull(1)["merged"], false);
    desktop.pm(&["approve", "T1"]);
    desktop.sync_until_state("T1", "done");
}
