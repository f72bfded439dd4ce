//! Each way in which a try ends.

use rustix::process::Signal;

use super::{SERVE, assert_nothing_is_left, commit_to_task, connect, copy_of, get, site, start};
use crate::harness::wait_until;

#[test]
fn a_decision_ends_it_and_a_note_does_not() {
    for (decision, state) in
        [(&["approve", "T1"][..], "approved"), (&["reject", "T1", "-m", "No"], "rejected")]
    {
        let site = site(SERVE);
        let (running, port) = start(&site);
        site.pm(&["note", "T1", "-m", "Looking"]);
        site.commit_file("later.txt", "more\n", "Go on again");
        assert!(get(port, "/").ends_with("new page\n"));
        site.pm(decision);
        running.finish().succeeds().complains(&format!("since T1 is now {state}"));
        assert_nothing_is_left(&site, port);
    }
}

#[test]
fn a_new_commit_ends_it() {
    let site = site(SERVE);
    let (running, port) = start(&site);
    commit_to_task(&site, "index.html", "newer page\n");
    running.finish().succeeds().complains("T1 has new commits");
    assert_nothing_is_left(&site, port);
}

#[test]
fn a_stop_ends_it_and_refuses_the_next() {
    let site = site("preview: trap '' TERM; setsid helmroom serve & sleep 600\nsandbox: none\n");
    let (running, port) = start(&site);
    site.pm(&["stop"]);
    assert!(connect(port).is_none());
    running.finish().exits(4);
    assert_nothing_is_left(&site, port);
    site.run_as("pm", &["try", "T1"]).exits(4);
}

#[test]
fn a_signal_ends_it_after_teardown() {
    for signal in [Signal::HUP, Signal::TERM] {
        let site = site(&format!("{SERVE}sandbox: none\nteardown: cp index.html ~/torn-down\n"));
        let (running, port) = start(&site);
        running.signal(signal);
        running.finish().succeeds();
        assert_nothing_is_left(&site, port);
        assert_eq!(std::fs::read_to_string(site.home.join("torn-down")).unwrap(), "new page\n");
    }
}

#[test]
fn copies_that_a_kill_left_are_removed_by_the_next_try_which_spares_one_in_use() {
    let site = site(&format!("{SERVE}sandbox: {{network: off}}\n"));
    let [(kept, kept_port), (second, second_port), (third, third_port)] = [(); 3].map(|()| start(&site));
    for (running, port) in [(second, second_port), (third, third_port)] {
        running.kill();
        wait_until("the server ends", || connect(port).is_none());
    }
    assert!(copy_of(&site).with_file_name("scratch-try-3").exists());
    site.pm(&["try", "T1", "--", "true"]);
    assert!(get(kept_port, "/").ends_with("new page\n"));
    kept.signal(Signal::INT);
    kept.finish().succeeds();
    assert_nothing_is_left(&site, kept_port);
}
