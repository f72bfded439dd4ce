//! A resume lifts a stop only if it is trusted and knew of that stop.

use super::{NO_ALERTS, another_clone, strangers, sync_each, trust};
use crate::harness::TestProject;
use crate::syncing::Clones;

fn is_stopped(clone: &TestProject) -> bool {
    clone.run_as("web", &["next"]).code == Some(4)
}

#[test]
fn anyones_stop_counts_and_their_resume_only_once_they_are_trusted() {
    let clones = strangers("");
    let (desktop, laptop) = (&clones.desktop, &clones.laptop);
    laptop.pm(&["stop"]);
    sync_each(&[laptop, desktop]);
    assert!(is_stopped(desktop));
    laptop.pm(&["resume"]);
    sync_each(&[laptop, desktop]);
    assert!(is_stopped(desktop));
    assert_eq!(desktop.alerts(), ["stop_lifted"]);

    trust(desktop, laptop);
    assert!(!is_stopped(desktop));
    assert_eq!(desktop.alerts(), NO_ALERTS);
}

#[test]
fn a_resume_that_arrives_late_lifts_no_stop_that_it_did_not_know_of() {
    for is_resumed_first in [true, false] {
        let clones = Clones::with("");
        let (desktop, laptop) = (&*clones.desktop, &clones.laptop);
        desktop.pm(&["stop"]);
        clones.sync_both();
        // The desktop is stopped already, so only its ledger shows that it was asked again.
        let mut steps = [(laptop, "resume"), (desktop, "stop")];
        steps.rotate_left(usize::from(!is_resumed_first));
        for (clone, command) in steps {
            clone.pm(&[command]);
        }
        clones.sync_both();
        assert!(is_stopped(desktop) && is_stopped(laptop));
        assert_eq!((desktop.alerts(), laptop.alerts()), (vec![], vec![]));

        laptop.pm(&["resume"]);
        sync_each(&[laptop, desktop]);
        assert!(!is_stopped(desktop) && !is_stopped(laptop));
        assert_eq!((desktop.alerts(), laptop.alerts()), (vec![], vec![]));
    }
}

#[test]
fn a_clone_that_was_made_during_a_stop_is_resumed_with_the_others() {
    let clones = Clones::with("");
    let desktop = &clones.desktop;
    desktop.pm(&["stop"]);
    desktop.pm(&["sync"]);
    let third = another_clone(&clones, "third", &[]);
    trust(&third, desktop);
    assert!(is_stopped(&third));
    desktop.pm(&["resume"]);
    sync_each(&[desktop, &third]);
    assert!(!is_stopped(&third));
}

#[test]
fn a_stop_outlasts_the_trust_in_its_clone() {
    let clones = Clones::with("");
    let (desktop, laptop) = (&clones.desktop, &clones.laptop);
    laptop.pm(&["stop", "web"]);
    sync_each(&[laptop, desktop]);
    desktop.pm(&["trust", "--withdraw", &super::identity(laptop)]);
    laptop.pm(&["resume", "web"]);
    sync_each(&[laptop, desktop]);
    assert!(is_stopped(desktop));
}
