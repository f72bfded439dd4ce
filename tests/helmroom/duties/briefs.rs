//! What each duty is given to read, and who may write that.

use super::team_with_duties;

#[test]
fn a_verifier_is_given_the_submission_with_its_files_and_numbered_criteria() {
    let team = team_with_duties();
    team.commit_file("apps/web/filter.js", "one\ntwo\n", "T102 filter");
    assert_eq!(team.run_as("qa", &["next", "--json"]).json()["id"], "T102");
    let brief =
        team.run(&["brief", "qa"]).prints("at least three problems").prints("`helmroom --as qa verdict ID`");
    brief.prints("apps/web/filter.js +2 -0").prints("1. the filter survives a reload");
    team.run_as("qa", &["verdict", "T102", "--pass"]).succeeds();
    assert!(team.run_as("qa", &["next", "--json"]).json()["id"].is_null());
}

#[test]
fn a_planner_is_given_the_roles_and_the_open_tasks_and_a_project_can_replace_its_prompt() {
    let team = team_with_duties();
    let brief = team.run(&["brief", "planner"]).prints("## What good means").prints("- docs owns docs/");
    brief.prints("T103 Dark mode (ready; web; after T102)").omits("T101 Book list");
    team.run(&["--lang", "zh", "brief", "planner"]).prints("## 怎样算好");
    team.write("context/prompts/planner.md", "Plan in haiku.");
    team.run(&["brief", "planner"]).prints("Plan in haiku.").omits("What good means");
}

#[test]
fn shared_context_is_the_pms_and_a_tasks_own_belongs_to_the_roles_on_it() {
    let team = team_with_duties();
    let cases = [
        ("integrator", "context/project.md", Some("only the PM writes it")),
        ("qa", "context/prompts/verifier.md", Some("only the PM writes it")),
        ("web", "context/tasks/T201.md", Some("only the roles on T201")),
        ("api", "context/tasks/T201.md", None),
        ("lead", "context/tasks/T201.md", None),
    ];
    for (role, file, breach) in cases {
        team.write(file, "Changed\n");
        team.git(&["add", file]);
        let checked = team.run_as(role, &["check", "--staged"]).exits(breach.is_some().into());
        assert!((checked.stdout + &checked.stderr).contains(breach.unwrap_or_default()), "{role} {file}");
        team.git(&["reset", "--quiet", "--hard"]);
    }
}
