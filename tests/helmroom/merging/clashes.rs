//! How the supervisor's agents resolve a task that a merge conflict sent back.

use crate::running::{Role, ScriptedTeam, role};

/// Both tasks write the same line, each with different text.
const WRITE: &str = "mkdir -p api; echo $HELMROOM_TASK > api/limit";

fn team_after_conflict(roles: &[Role]) -> ScriptedTeam {
    let team = ScriptedTeam::of(&["T1 api", "T2 api"], "", roles);
    team.run_until_idle();
    team.pm(&["approve", "T1"]);
    team.pm(&["approve", "T2"]);
    team.run_as("pm", &["merge"]).exits(1).complains("Sent T2 back");
    let detail = "these commits changed the same files";
    assert!(!team.read(crate::running::BOARD).contains(detail));
    team.run(&["show", "T2"]).prints(detail);
    team.run(&["brief", "api"]).prints(detail);
    team.run_until_idle();
    assert!(
        roles.iter().any(|role| team.shared_dir().read(&format!("brief-{}", role.name)).contains(detail))
    );
    assert_eq!(team.states(), ["done", "submitted"]);
    team
}

#[test]
fn an_integrator_settles_a_conflict_across_roles_files_without_blame_for_the_owner() {
    let settle = "grep -q '^<<<<<<<' api/limit || exit 1\necho both > api/limit; git commit -qam Settle\n\
                  mkdir -p integrator; echo glue > integrator/glue";
    let team = team_after_conflict(&[role("api", WRITE), role("integrator", settle)]);
    assert!(team.shared_dir().read("brief-integrator").contains("conflicts in api/limit"));
    team.run(&["diff", "T2", "--since-rejection"]).prints("-T1").prints("+both").prints("+glue");
    team.run(&["check"]).succeeds();
    team.pm(&["approve", "T2"]);
    team.pm(&["merge"]);
    assert_eq!(team.read("api/limit"), "both\n");
}

#[test]
fn an_owner_who_leaves_conflict_markers_goes_on_in_the_same_merge() {
    let script = format!(
        "grep -qs '^<<<<<<<' api/limit || {{ {WRITE}; exit; }}\n\
         if [ -e $SHARED/tried ]; then echo both > api/limit; else touch $SHARED/tried; git add api; fi"
    );
    let team = team_after_conflict(&[role("api", &script)]);
    assert_eq!(team.outcomes()[2..], ["failed", "delivered"]);
    team.pm(&["approve", "T2"]);
    team.pm(&["merge"]);
    assert_eq!(team.read("api/limit"), "both\n");
}
