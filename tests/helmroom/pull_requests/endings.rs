//! What other people do to a pull request.

use super::Shop;

#[test]
fn a_merge_by_someone_else_is_seen_and_the_pm_is_told_if_it_held_other_commits() {
    let Some(shop) = Shop::new(&["T1 web", "T2 web"], "") else { return };
    let here = shop.here();
    shop.propose("T1");
    shop.propose("T2");
    shop.ci("T1", "success", "");
    shop.gitea.merge(1, "squash");
    here.pm(&["sync"]).prints("Merged T1");
    here.assert_inbox(&["pull_request: T2"]);

    let added = shop.gitea.commit_file("task/T2", "task/T2", "web/extra", "more\n");
    shop.gitea.set_status(&added, "ci", "success", "");
    crate::harness::wait_until("Gitea has the commit", || shop.pull(2)["head"]["sha"] == added);
    shop.gitea.merge(2, "squash");
    here.sync_until_state("T2", "done");
    here.assert_inbox(&["notice", &added[..7], "not the commit that you approved"]);
    here.assert_main_follows_the_remote();
}

#[test]
fn a_merge_of_work_that_is_not_approved_makes_nothing_done() {
    let Some(shop) = Shop::new(&["T1 web"], "") else { return };
    let here = shop.here();
    shop.propose("T1");
    here.pm(&["reject", "T1", "-m", "Not yet"]);
    shop.ci("T1", "success", "");
    shop.gitea.merge(1, "squash");
    here.pm(&["sync"]);
    here.assert_inbox(&["notice", "without your approval"]);
    assert_eq!(here.state("T1"), "rejected");
    here.pm(&["set", "T1", "done"]);
}

#[test]
fn a_closed_pull_request_goes_to_the_inbox_and_another_is_opened_only_when_asked() {
    let Some(shop) = Shop::new(&["T1 web"], "") else { return };
    let here = shop.here();
    shop.propose("T1");
    shop.gitea.close(1);
    here.sync_until_state("T1", "blocked");
    here.assert_inbox(&["escalation: T1", "#1 was closed without a merge", "set T1 approved"]);
    here.pm(&["set", "T1", "approved"]);
    here.pm(&["sync"]);
    here.assert_inbox(&["merge: T1"]);
    here.pm(&["merge"]).prints("Opened pull request #2");

    here.pm(&["set", "T1", "cancelled"]);
    shop.ci("T1", "success", "");
    here.pm(&["sync"]);
    here.assert_inbox(&["notice", "#2 is still open"]);
    assert_eq!(shop.pull(2)["merged"], false);
}
