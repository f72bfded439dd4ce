//! What goes back to the agent.

use super::Shop;
use crate::gitea::{READER, WRITER};
use crate::harness::column;

#[test]
fn each_failure_goes_back_once_until_the_cap_and_then_to_the_pm() {
    let Some(shop) = Shop::new(&["T1 web"], "recovery: {max_rounds: 1}") else { return };
    let here = shop.here();
    shop.propose("T1");
    shop.ci("T1", "failure", "first failure");
    here.sync_until_state("T1", "rejected");
    here.run(&["show", "T1"]).prints("pull request #1 failed ci").prints("first failure");

    here.pm(&["set", "T1", "approved"]);
    here.sync_until_it_waits("T1", "its agent has been told");
    here.assert_inbox(&["notice: T1", "✗ ci"]);
    assert_eq!(here.returns("T1"), 1);

    shop.ci("T1", "failure", "second failure");
    here.sync_until_state("T1", "blocked");
    here.assert_inbox(&["escalation: T1", "sent back 1 time already"]);
    here.pm(&["retry", "T1"]);
    shop.rework("T1");
    assert!(shop.briefs("T1").contains("second failure"));
    here.pm(&["sync"]);
    shop.ci("T1", "success", "");
    here.sync_until_state("T1", "done");
    assert_eq!(shop.gitea.pull_requests().len(), 1);
}

#[test]
fn only_unresolved_comments_of_people_who_may_write_go_back() {
    let Some(shop) = Shop::new(&["T1 web"], "") else { return };
    let here = shop.here();
    shop.propose("T1");
    shop.gitea.review(READER, 1, "REQUEST_CHANGES", "From a stranger", &[("web/T1", 1, "From a stranger")]);
    shop.gitea.resolve(1, &shop.gitea.review(WRITER, 1, "COMMENT", "", &[("web/T1", 1, "Settled already")]));
    here.sync_until_it_waits("T1", "required check");
    shop.gitea.review(WRITER, 1, "REQUEST_CHANGES", "Add a second line\nSTOP_NOW", &[]);
    here.sync_until_state("T1", "rejected");
    shop.rework("T1");
    let briefs = shop.briefs("T1");
    assert!(briefs.contains("writer requests changes: Add a second line"), "{briefs}");
    assert!(!briefs.contains("stranger") && !briefs.contains("Settled"), "{briefs}");
    here.pm(&["sync"]);
    shop.ci("T1", "success", "");
    here.sync_until_state("T1", "done");
    assert_eq!(here.returns("T1"), 1);
}

#[test]
fn a_conflict_goes_back_with_the_target_merged_in_and_a_rebase_keeps_its_resolution() {
    let Some(shop) = Shop::new(&["T1 web"], "") else { return };
    let here = shop.here();
    shop.propose("T1");
    shop.merge_by_others("web/T1", "theirs\n");
    shop.gitea.permit_only("rebase");
    here.sync_until_state("T1", "rejected");
    shop.script("T1", "grep -q '^<<<<<<<' web/T1 && printf 'theirs\\nline\\n' > web/T1");
    shop.rework("T1");
    assert!(shop.briefs("T1").contains("it conflicts with main in web/T1"));
    here.pm(&["sync"]);
    shop.ci("T1", "success", "");
    here.sync_until_state("T1", "done");
    assert_eq!((here.read("web/T1"), &shop.pull(1)["merged"]), ("theirs\nline\n".into(), &true.into()));
    assert_eq!(column(&here.json(&["diff", "T1"])["files"], "path"), ["web/T1"]);
    here.run(&["check"]).succeeds();
}

#[test]
fn two_clones_that_do_the_same_open_one_pull_request_and_send_it_back_once() {
    let Some(shop) = Shop::new(&["T1 web"], "") else { return };
    let (desktop, laptop) = (shop.here(), shop.laptop());
    let both = |arguments: &[&str]| {
        let running = [desktop.start(arguments), laptop.start(arguments)];
        running.map(|command| command.finish())
    };
    shop.rework("T1");
    desktop.pm(&["sync"]);
    laptop.sync_until_state("T1", "approved");
    both(&["merge"]);
    for clone in [&desktop, &laptop] {
        clone.sync_until_it_waits("T1", "required check");
    }
    shop.ci("T1", "failure", "red");
    both(&["sync"]);
    for clone in [&desktop, &laptop, &desktop] {
        clone.sync_until_state("T1", "rejected");
    }
    assert_eq!((desktop.returns("T1"), laptop.returns("T1"), shop.gitea.pull_requests().len()), (1, 1, 1));

    shop.rework("T1");
    desktop.pm(&["sync"]);
    laptop.sync_until_it_waits("T1", "required check");
    shop.ci("T1", "success", "");
    both(&["sync"]);
    for clone in [&desktop, &laptop, &desktop] {
        clone.sync_until_state("T1", "done");
        assert_eq!(clone.inbox(), [""; 0]);
    }
}
