//! Agents that message each other without end are stopped.

use super::{ScriptedTeam, WORK, role};

fn team(script: &str) -> ScriptedTeam {
    let roles = [role("web", script), role("api", script), role("docs", script)];
    ScriptedTeam::of(&["T1 web", "T2 api"], "recovery: {max_retries: 0}", &roles)
}

fn exchange(team: &ScriptedTeam, ring: &[&str], messages: usize) {
    for at in 0..messages {
        team.run_as(ring[at % ring.len()], &["tell", ring[(at + 1) % ring.len()], "Thanks"]).succeeds();
    }
}

#[test]
fn two_roles_are_refused_after_twenty_turns_until_the_pm_resumes() {
    let team = team(WORK);
    exchange(&team, &["web", "api"], 20);
    team.run_as("api", &["tell", "web", "Thanks"]).exits(3).complains("exchanged 20 messages");
    team.run_as("web", &["tell", "docs", "Hello"]).succeeds();
    team.pm(&["tell", "api", "Get on with it"]);
    team.run_until_idle();
    let brief = team.wait_for_file("brief-api");
    assert!(brief.contains("Get on with it") && !brief.contains("Thanks"), "{brief}");
    assert_eq!(team.notices().len(), 1);
    team.pm(&["resume"]);
    exchange(&team, &["web", "api"], 2);
    assert!(team.notices().is_empty());
}

#[test]
fn a_delivery_starts_the_count_anew_and_a_ring_of_three_is_caught() {
    let team = team(WORK);
    exchange(&team, &["web", "api"], 18);
    team.run_until_idle();
    exchange(&team, &["web", "api", "docs"], 57);
    assert!(team.notices().is_empty());
    exchange(&team, &["web", "api"], 1);
    assert_eq!(team.notices().len(), 1);
}

#[test]
fn the_runs_in_a_loop_end_and_new_agents_finish_the_tasks() {
    let script = format!(
        "[ $HELMROOM_ROLE = web ] && other=api || other=web
         if [ ! -e $SHARED/began-$HELMROOM_ROLE ]; then
           touch $SHARED/began-$HELMROOM_ROLE
           until [ -e $SHARED/began-$other ]; do sleep 0.05; done
           while :; do helmroom tell $other Thanks; sleep 0.05; done
         fi
         {WORK}"
    );
    let team = team(&script);
    team.run_until_idle().prints("Their messages to each other are refused");
    assert_eq!(team.states(), ["submitted"; 2]);
    assert_eq!(team.outcomes().iter().filter(|outcome| *outcome == "stopped").count(), 2);
}
