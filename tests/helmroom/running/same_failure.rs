//! Several tasks that fail in the same way pause their roles.

use super::{ScriptedTeam, WORK, role};

const TASKS: [&str; 5] = ["T1 web", "T2 web", "T3 web", "T4 web", "T5 api"];

fn team(failure: &str) -> ScriptedTeam {
    let script = format!("[ -e $SHARED/fixed ] || {{ {failure}; exit 1; }}; {WORK}");
    ScriptedTeam::of(&TASKS, "recovery: {max_retries: 1}", &[role("web", &script), role("api", WORK)])
}

#[test]
fn one_error_in_three_tasks_pauses_their_role_until_the_pm_resumes_and_costs_none_a_try() {
    let team = team("echo \"$(date +%T.%N) $PWD/x.js: $HELMROOM_TASK: the licence server is down ($$)\" >&2");
    team.run_until_idle();
    team.run_until_idle().prints("T4  web is paused: several tasks failed in the same way");
    assert_eq!(team.states(), ["ready", "ready", "in_progress", "ready", "submitted"]);
    assert_eq!((team.outcomes().len(), team.tries_used()), (6, 0));
    assert!(matches!(&team.notices()[..], [one] if one.contains("T1, T2, T3")));

    team.shared_dir().write("fixed", "");
    team.pm(&["resume"]);
    team.run_until_idle();
    assert_eq!((team.states(), team.notices().len()), (vec!["submitted".to_owned(); 5], 0));
}

#[test]
fn the_same_exit_status_with_other_words_or_none_pauses_nobody() {
    for failure in ["true", "echo \"cannot do $(echo $HELMROOM_TASK | tr 1234 abcd)\" >&2"] {
        let team = team(failure);
        team.run_until_idle();
        assert_eq!(team.states()[..4], ["blocked"; 4]);
        assert!(team.notices().is_empty());
    }
}

#[test]
fn a_delivery_in_between_shows_that_the_role_can_work() {
    let team = team(&format!("[ $HELMROOM_TASK != T2 ] || {{ {WORK}; exit 0; }}; echo 'too hard' >&2"));
    team.run_until_idle();
    assert_eq!(team.states(), ["blocked", "submitted", "blocked", "blocked", "submitted"]);
}

#[test]
fn a_commit_on_the_target_can_be_the_remedy() {
    let team = team(&format!("[ ! -e mended ] || {{ {WORK}; exit 0; }}; echo 'no licence' >&2"));
    team.run_until_idle();
    team.commit_file("mended", "", "Add the licence");
    team.pm(&["resume"]);
    team.run_until_idle();
    assert_eq!(team.states(), ["submitted"; 5]);
    team.run(&["digest", "--since", "1h"]).prints("all failed with: no licence").omits("Mend it");
}
