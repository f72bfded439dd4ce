//! `cache`.

use std::fs;

use super::{ENGINES, land};
use crate::processes::{as_api, start, team_with};
use crate::running::{ScriptedTeam, WORK, role};

const NPM: &str = "cache=${npm_config_cache:-$HOME/.npm}";

#[test]
fn runs_share_a_cache_that_is_not_the_pms_until_clean_drops_it() {
    for engine in ENGINES {
        let team = team_with(&format!("sandbox: {engine}\ncache: [~/.npm]\n"));
        fs::create_dir(team.home.join(".npm")).unwrap();
        fs::write(team.home.join(".npm/private"), "").unwrap();
        as_api(
            &team,
            &format!("{NPM}; mkdir $cache/mod && touch $cache/mod/a && chmod 555 $cache/mod")
                .replace("$cache", "\"$cache\""),
        )
        .succeeds();
        let list = || {
            team.run(&["exec", "web", "--", "sh", "-c", &format!("{NPM}; ls \"$cache\"")]).succeeds().stdout
        };
        assert_eq!(list(), "mod\n");
        assert!(!team.home.join(".npm/mod").exists());

        let running = start(&team, "api", "echo ready; sleep 300");
        team.run_as("pm", &["clean", "--caches"]).exits(3).complains("in use");
        team.pm(&["stop"]);
        running.finish();
        team.pm(&["resume"]);
        team.pm(&["clean"]).prints("`--caches` removes them");
        assert_eq!(team.pm(&["clean", "--caches", "--json"]).json()["caches"]["removed"], true);
        assert_eq!(list(), "");
    }
}

#[test]
fn a_merge_gets_only_what_merged_code_has_cached() {
    for engine in ENGINES {
        let check = format!(
            "{NPM}; echo \"[$(ls \"$cache\" | xargs)]\" > ~/out/cached-$HELMROOM_TASK; touch \"$cache/${{HELMROOM_ROLE:-merge}}-$HELMROOM_TASK\"
             test \"$HELMROOM_ROLE$HELMROOM_TASK\" != T2"
        );
        let agent = format!("{NPM}; touch \"$cache/agent\"; {WORK}");
        let settings =
            format!("sandbox: {{engine: {engine}, write: [~/out]}}\ncache: [~/.npm]\ncheck: sh check.sh");
        let team = ScriptedTeam::of(&["T1 web", "T2 web", "T3 web"], &settings, &[role("web", &agent)]);
        fs::create_dir(team.home.join("out")).unwrap();
        team.commit_file("check.sh", &check, "Add the check");
        team.run_until_idle();
        for (task, cached) in [("T1", "[]"), ("T2", "[merge-T1]"), ("T3", "[merge-T1]")] {
            team.pm(&["approve", task]);
            team.run_as("pm", &["merge"]);
            assert_eq!(
                fs::read_to_string(team.home.join(format!("out/cached-{task}"))).unwrap().trim(),
                cached
            );
        }
        assert_eq!(team.task("T3")["state"], "done");
    }
}

#[test]
fn a_cache_wins_over_write_and_a_link_in_one_does_not_move_another() {
    let team = team_with("sandbox: {engine: bwrap, write: [~/.cache]}\ncache: [~/.cache, ~/.cache/uv]\n");
    fs::create_dir_all(team.home.join(".cache/uv")).unwrap();
    as_api(&team, "touch ~/.cache/a; rmdir ~/.cache/uv; ln -s ~/.cache ~/.cache/uv; true").succeeds();
    as_api(&team, "test -e ~/.cache/a && touch ~/.cache/uv/b").succeeds();
    assert!(!team.home.join(".cache/a").exists() && !team.home.join(".cache/uv/b").exists());
}

#[test]
fn without_a_sandbox_cargo_keeps_its_settings_and_an_unknown_cache_is_named() {
    let team = team_with("sandbox: none\ncache: [~/.cargo/registry, ~/.other]\n");
    fs::create_dir_all(team.home.join(".cargo/registry")).unwrap();
    fs::write(team.home.join(".cargo/config.toml"), "# mirror").unwrap();
    as_api(&team, "cd \"$CARGO_HOME\" && cat config.toml && touch registry/new")
        .succeeds()
        .prints("# mirror")
        .complains(".other is your own folder");
    assert!(!team.home.join(".cargo/registry/new").exists());
}

#[test]
fn a_cache_needs_acceptance_and_must_be_a_folder_of_its_own() {
    let team = ScriptedTeam::of(&["T1 web"], "sandbox: none\ncache: [~/.npm]", &[role("web", WORK)]);
    land(&team, "T1");
    team.edit("helmroom.yaml", "~/.npm", "~/.gradle");
    team.run_as("pm", &["run", "--until-idle"]).exits(3).complains("+ cache: [~/.gradle]");
    for bad in ["node_modules", "~/", "~/../other", "/"] {
        team.write("helmroom.yaml", &format!("cache: ['{bad}']\n"));
        team.run(&["list"]).exits(1).complains("is not a cache's folder");
    }
}
