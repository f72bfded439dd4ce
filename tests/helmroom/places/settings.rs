//! What `runs_on` accepts, and the yes that it needs.

use crate::running::{Role, ScriptedTeam, WORK, role};

#[test]
fn a_setting_that_could_be_taken_for_something_else_is_refused() {
    let team = ScriptedTeam::of(&["T1 web"], "", &[role("web", WORK)]);
    for (setting, complaint) in [
        ("{ssh: -v}", "is not a host"),
        ("{ssh: me@-v}", "is not a host"),
        ("{ssh: 'two words'}", "is not a host"),
        ("{ssh: h1, helmroom: -x}", "is not the path of a program"),
        ("{ssh: h1, nomad: {driver: exec}}", "either `ssh` or `nomad`"),
        ("{shh: h1}", "nearest known key is `ssh`"),
        ("builder", "{ssh: HOST}"),
        ("{nomad: {driver: docker, image: 'team/${NAME}'}}", "would interpolate"),
        ("{nomad: {driver: docker, config: {volumes: ['%{a}:/a']}}}", "would interpolate"),
        ("{nomad: {driver: docker, config: {auth: {password: open-sesame}}}}", "looks like a secret"),
        ("{nomad: {driver: docker, config: {command: sh}}}", "sets `command`"),
        ("{nomad: {driver: exec, constraints: [{attribute: class, value: a}]}}", "is not an attribute"),
        ("{nomad: {driver: exec}, helmroom: ~/helmroom}", "does not expand"),
    ] {
        team.write("helmroom.yaml", &format!("check: true\nruns_on: {setting}\n"));
        team.run(&["doctor"]).exits(1).prints(complaint).prints("helmroom.yaml:");
    }
}

#[test]
fn a_change_of_place_or_of_what_goes_there_needs_the_pms_yes() {
    let team = ScriptedTeam::of(&[], "", &[Role { settings: "runs_on: here", ..role("web", WORK) }]);
    team.run_until_idle();
    team.edit("helmroom.yaml", "runs_on: here", "runs_on: {ssh: h1}");
    team.run_as("pm", &["run", "--until-idle"]).exits(3).complains("+ web: runs_on (ssh: h1)");
    team.pm(&["patrol", "--accept"]);
    team.edit("helmroom.yaml", "{ssh: h1}", "{ssh: h1, send: [keys]}");
    team.run_as("pm", &["run", "--until-idle"]).exits(3).complains("keys");
}
