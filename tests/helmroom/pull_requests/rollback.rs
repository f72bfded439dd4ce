//! Rolling back by a reverting pull request.

use serde_json::json;

use super::Shop;
use crate::harness::column;

fn merged(style: &str) -> Option<Shop> {
    let shop = Shop::new(&["T1 web"], "")?;
    shop.gitea.permit_only(style);
    shop.propose("T1");
    shop.ci("T1", "success", "");
    shop.here().sync_until_state("T1", "done");
    Some(shop)
}

#[test]
fn the_task_is_ready_once_its_reverting_pull_request_is_merged_and_can_land_again_whole() {
    for style in ["squash", "merge", "rebase"] {
        let Some(shop) = merged(style) else { return };
        let here = shop.here();
        let answer = here.pm(&["--json", "rollback", "T1", "-m", "It loses loans"]).json();
        assert_eq!((&answer["state"], &answer["pull_request"]["number"]), (&json!("done"), &json!(2)));
        assert_eq!(here.pm(&["--json", "rollback", "T1"]).json()["commit"], answer["commit"]);
        assert!(
            here.path("web/T1").exists() && shop.pull(2)["body"].as_str().unwrap().contains("It loses loans")
        );
        here.assert_inbox(&["pull_request: T1", "reverting pull request #2"]);

        shop.gitea.set_status(answer["commit"].as_str().unwrap(), "ci", "success", "");
        here.sync_until_state("T1", "ready");
        assert!(!here.path("web/T1").exists());
        here.assert_main_follows_the_remote();
        assert_eq!(column(&here.json(&["diff", "T1"])["files"], "path"), ["web/T1"]);

        shop.propose("T1").prints("Opened pull request #3");
        assert!(shop.briefs("T1").contains("Why it was rolled back"), "{style}");
        shop.ci("T1", "success", "");
        here.sync_until_state("T1", "done");
        assert_eq!((here.read("web/T1"), here.inbox()), ("line\nline\n".into(), Vec::new()));
    }
}

#[test]
fn a_reverting_pull_request_that_fails_or_is_closed_leaves_the_task_done_and_tells_the_pm() {
    let Some(shop) = merged("squash") else { return };
    let here = shop.here();
    let answer = here.pm(&["--json", "rollback", "T1"]).json();
    shop.gitea.set_status(answer["commit"].as_str().unwrap(), "ci", "failure", "");
    here.sync_until_it_waits("T1", "ci failed");
    here.assert_inbox(&["notice: T1"]);
    shop.gitea.close(2);
    here.pm(&["sync"]);
    here.assert_inbox(&["notice", "T1 is not rolled back"]);
    assert_eq!(here.state("T1"), "done");
    here.pm(&["rollback", "T1"]).prints("Pull request #3 rolls back T1");
}
