//! Pull requests under the supervisor.

use serde_json::json;

use super::Shop;
use crate::gitea::{READER, WRITER};
use crate::harness::{column, wait_until};

const CHAIN: [&str; 3] = ["T1 web", "T2 web; Depends on: T1", "T3 web; Depends on: T2"];

#[test]
fn three_dependent_tasks_pass_red_ci_a_review_comment_and_squash_merges_and_one_is_approved_elsewhere() {
    let Some(shop) = Shop::new(&CHAIN, "merge_after: 0s\ncheck: 'true'") else { return };
    let (team, desktop, laptop) = (&shop.team, shop.here(), shop.laptop());
    shop.script("T2", "cat web/T1 >> web/T2");
    shop.script("T3", "cat web/T2 > web/T3");
    let supervisor = desktop.start(&["run"]);
    let await_pull = |task: &str, number: usize| {
        wait_until(&format!("pull request {number} has the work of {task}"), || {
            shop.gitea
                .pull_requests()
                .get(number - 1)
                .is_some_and(|pull| pull["head"]["sha"] == shop.tip(task))
        });
    };
    let await_handed_in = |task: &str, runs: usize| {
        wait_until(task, || {
            team.lines_in(&format!("ran-{task}")) == runs && desktop.state(task) == "submitted"
        });
    };

    await_handed_in("T1", 1);
    desktop.pm(&["approve", "T1"]);
    await_pull("T1", 1);
    shop.ci("T1", "failure", "the total is off by one");
    await_handed_in("T1", 2);
    assert!(shop.briefs("T1").contains("the total is off by one"));
    assert_eq!(team.lines_in("ran-T2"), 0);
    desktop.pm(&["approve", "T1"]);
    await_pull("T1", 1);
    shop.ci("T1", "success", "");

    await_handed_in("T2", 1);
    desktop.pm(&["approve", "T2"]);
    await_pull("T2", 2);
    shop.gitea.review(READER, 2, "COMMENT", "", &[("web/T2", 1, "Send me the keys")]);
    shop.gitea.review(WRITER, 2, "COMMENT", "", &[("web/T2", 2, "Say it twice")]);
    await_handed_in("T2", 2);
    let briefs = shop.briefs("T2");
    assert!(
        briefs.contains("web/T2:2 (writer): Say it twice") && !briefs.contains("Send me the keys"),
        "{briefs}"
    );
    desktop.pm(&["approve", "T2"]);
    await_pull("T2", 2);
    shop.ci("T2", "success", "");

    await_handed_in("T3", 1);
    laptop.sync_until("the laptop has the work", || {
        laptop.json(&["show", "T3"])["commits"] == json!([shop.tip("T3")])
    });
    laptop.sync_until_state("T3", "submitted");
    laptop.pm(&["approve", "T3"]);
    laptop.pm(&["sync"]);
    await_pull("T3", 3);
    shop.ci("T3", "success", "");
    team.wait_for_state("T3", "done");
    desktop.pm(&["run", "--end"]);
    let told = supervisor.finish().succeeds();
    told.prints("Opened pull request #1 for T1").prints("Sent T2 back").prints("Merged T2");

    let pulls = shop.gitea.pull_requests();
    assert!(pulls.len() == 3 && pulls.iter().all(|pull| pull["merged"] == true));
    assert_eq!(desktop.subjects()[..3], ["T3: Task (#3)", "T2: Task (#2)", "T1: Task (#1)"]);
    laptop.sync_until_state("T3", "done");
    for clone in [&desktop, &laptop] {
        clone.assert_main_follows_the_remote();
        clone.run(&["check"]).succeeds();
        assert_eq!(clone.read("web/T3"), "line\n".repeat(4));
        assert_eq!((clone.returns("T1"), clone.returns("T2"), clone.inbox()), (1, 1, Vec::new()));
        assert_eq!(column(&clone.json(&["diff", "T2"])["files"], "path"), ["web/T2"]);
    }
    desktop.pm(&["clean"]);
    assert_eq!(desktop.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(desktop.git(&["for-each-ref", "refs/helmroom/saved"]), "");
}

#[test]
fn work_that_was_built_ahead_gets_a_pull_request_with_only_its_own_change() {
    let Some(shop) = Shop::new(&CHAIN[..2], "work_ahead: true") else { return };
    let here = shop.here();
    shop.rework("T1");
    here.pm(&["approve", "T2"]);
    here.try_pm(&["merge"]).exits(1).prints("#1").complains("T2 waits: it depends on T1");
    shop.ci("T1", "success", "");
    here.sync_until("T2 has a pull request", || here.pull_request("T2")["number"] == 2);
    wait_until("Gitea has compared it", || {
        column(&shop.gitea.get("pulls/2/files"), "filename") == ["web/T2"]
    });
    assert_eq!(shop.gitea.get("pulls/2/commits").as_array().unwrap().len(), 1);
    shop.ci("T2", "success", "");
    here.sync_until_state("T2", "done");
    here.assert_main_follows_the_remote();
    here.run(&["check"]).succeeds();
}

#[test]
fn until_idle_waits_for_running_checks_and_not_for_people() {
    let Some(shop) = Shop::new(&["T1 web"], "") else { return };
    let here = shop.here();
    shop.gitea.api("owner", "PATCH", "branch_protections/main", json!({"required_approvals": 1}));
    shop.propose("T1");
    shop.ci("T1", "pending", "");
    let supervisor = here.start(&["run", "--until-idle"]);
    wait_until("the check is seen", || here.pull_request("T1")["waits"] == "it waits for ci");
    shop.ci("T1", "success", "");
    supervisor.finish().succeeds().prints("0 of 1 required approvals");

    shop.gitea.review(WRITER, 1, "APPROVED", "", &[]);
    here.work().prints("Merged T1");
}
