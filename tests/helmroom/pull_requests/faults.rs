//! Kills, outages and rate limits.

use std::time::Duration;

use super::Shop;
use super::relay::{Mode, Relay};
use crate::gitea::Gitea;
use crate::harness::wait_until;

fn shop_behind_relay() -> Option<(Shop, Relay)> {
    let gitea = Gitea::start()?;
    let relay = Relay::to(gitea.url());
    Some((Shop::behind(gitea, &relay.url, &["T1 web"], ""), relay))
}

#[test]
fn a_forge_that_is_down_or_limits_requests_only_delays() {
    let Some((shop, relay)) = shop_behind_relay() else { return };
    let here = shop.here();
    shop.rework("T1");
    relay.set(Mode::Down);
    here.try_pm(&["merge"]).exits(1).complains("T1 waits");
    here.assert_inbox(&["pull_request: T1", "503"]);
    here.work().prints("503");
    relay.set(Mode::Pass);
    here.sync_until_it_waits("T1", "required check");

    relay.set(Mode::Limited);
    shop.ci("T1", "success", "");
    here.pm(&["sync"]).prints("the forge limits requests");
    here.assert_inbox(&["pull_request: T1", "#1", "the forge limits requests"]);
    assert_eq!((here.state("T1"), here.returns("T1")), ("approved".into(), 0));
}

#[test]
fn a_kill_just_after_the_forge_has_opened_or_merged_it_loses_nothing() {
    let Some((shop, relay)) = shop_behind_relay() else { return };
    let here = shop.here();
    shop.rework("T1");
    let kill_after = |path: &str| {
        relay.set(Mode::Swallow(format!("POST /api/v1/repos/{}/{path} ", shop.gitea.repository)));
        let supervisor = here.start(&["run"]);
        wait_until(path, || relay.has_swallowed());
        supervisor.kill();
    };
    relay.set(Mode::Down);
    here.try_pm(&["merge"]).exits(1);
    kill_after("pulls");
    here.pm(&["merge"]).prints("Pull request #1 of T1 is open");
    shop.ci("T1", "success", "");
    kill_after("pulls/1/merge");
    assert_eq!(here.state("T1"), "approved");
    here.pm(&["sync"]).prints("Merged T1");
    assert_eq!((shop.gitea.pull_requests().len(), here.inbox()), (1, Vec::new()));
    here.assert_main_follows_the_remote();
}

#[test]
fn kills_at_any_moment_make_one_pull_request_and_one_return() {
    let Some(shop) = Shop::new(&["T1 web"], "") else { return };
    let here = shop.here();
    let kill_ever_later = |command: &str, has_happened: &dyn Fn() -> bool| {
        let mut delay = Duration::from_millis(40);
        while !has_happened() {
            assert!(delay < Duration::from_secs(60), "`{command}` gets nowhere: {}", here.pull_request("T1"));
            let running = here.start(&[command]);
            std::thread::sleep(delay);
            running.kill();
            delay = delay.mul_f32(1.2);
        }
        here.pm(&["sync"]);
    };
    shop.rework("T1");
    kill_ever_later("merge", &|| here.pull_request("T1")["number"] == 1);
    shop.ci("T1", "failure", "red");
    kill_ever_later("sync", &|| here.state("T1") == "rejected");
    shop.rework("T1");
    shop.ci("T1", "success", "");
    kill_ever_later("sync", &|| here.state("T1") == "done");
    let pulls = shop.gitea.pull_requests();
    assert_eq!((pulls.len(), here.returns("T1")), (1, 1));
    // Gitea gives a merge up when its caller dies, even if it has moved the target by then.
    if pulls[0]["state"] == "open" {
        here.assert_inbox(&["#1 is still open, and T1 no longer needs it"]);
    } else {
        assert_eq!(here.inbox(), [""; 0]);
    }
    here.assert_main_follows_the_remote();
}
