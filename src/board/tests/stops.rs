//! Tests stopping and resuming, in each place that can hold a flag.

use super::*;

impl MemoryTree {
    fn stopped(&self, role: Option<&str>) -> Self {
        self.with(&self.board().plan_stop(role.map(RoleName::from).as_ref()))
    }

    fn resumed(&self, role: Option<&str>) -> Self {
        self.with(&self.board().plan_resume(role.map(RoleName::from).as_ref()))
    }

    /// Returns the stopped roles, with `team` for everyone.
    fn stops(&self) -> Vec<String> {
        let name = |stop: Stop| stop.role.map_or("team".to_owned(), |role| role.to_string());
        self.board().stops.into_iter().map(name).collect()
    }

    fn tasks(&self) -> Vec<String> {
        self.board().tasks.iter().map(summary).collect()
    }
}

#[test]
fn every_board_can_be_stopped_and_resumed_with_its_tasks_as_they_were() {
    let samples = sample_names().into_iter().map(|name| MemoryTree::sample(&name));
    for files in samples.chain(kinds::all().map(|kind| kind.files)) {
        let stopped = files.stopped(None);
        assert_eq!(stopped.stops().first().map(String::as_str), Some("team"), "{}", stopped.shown());
        assert_eq!(stopped.tasks(), files.tasks());
        assert_eq!(stopped.stopped(None), stopped);
        let resumed = stopped.resumed(None);
        assert_eq!((resumed.stops(), resumed.tasks()), (files.stops(), files.tasks()));
    }
}

#[test]
fn a_team_stop_sets_every_card_and_resuming_gives_back_the_same_bytes() {
    let files = MemoryTree::sample("team-zh");
    let stopped = files.stopped(None);
    assert!(stopped.text("协作/任务板.md").contains("\nPROJECT_STATUS: STOP_NOW\n"));
    assert!(stopped.text("协作/后端-Codex.md").contains("STOP_NOW: STOP_NOW (team)\n"));
    assert_eq!(stopped.stops().len(), 1 + files.board().roles.len());
    assert_eq!(stopped.resumed(None), files);
}

#[test]
fn resuming_the_team_leaves_stopped_a_role_that_was_stopped_alone() {
    let files = MemoryTree::sample("team-zh");
    for stopped in [files.stopped(Some("codex")).stopped(None), files.stopped(None).stopped(Some("codex"))] {
        assert_eq!(stopped.resumed(None).stops(), ["Codex"]);
        assert_eq!(stopped.resumed(None).resumed(Some("Codex")), files);
    }
}

#[test]
fn a_folder_and_a_generated_board_are_stopped_by_a_file_beside_them() {
    for name in ["cards-yaml", "generated-en"] {
        let files = MemoryTree::sample(name);
        let mut stopped = files.stopped(None);
        assert_eq!(stopped.resumed(None), files);
        assert_eq!(stopped.0.remove(&"STOP_NOW.md".into()), Some("PROJECT_STATUS: STOP_NOW\n".into()));
        assert_eq!(stopped, files);
    }
}

#[test]
fn roles_without_cards_are_stopped_and_resumed_one_by_one() {
    let files = MemoryTree::page("- [ ] Sow\n");
    let stopped = files.stopped(Some("ana")).stopped(Some("ben"));
    assert_eq!(stopped.stops(), ["ana", "ben"]);
    assert_eq!(stopped.resumed(Some("ana")).stops(), ["ben"]);
    assert_eq!(stopped.resumed(Some("ana")).resumed(Some("ben")), files);
}

#[test]
fn an_empty_stop_file_stops_everyone_even_after_a_role_is_added_to_it() {
    let files = MemoryTree::of(&[("TASKS.md", "- [ ] Sow\n"), ("STOP_NOW.md", "")]);
    assert_eq!(files.stops(), ["team"]);
    assert_eq!(files.stopped(Some("ana")).stops(), ["team", "ana"]);
    assert_eq!(files.resumed(None), MemoryTree::page("- [ ] Sow\n"));
}

#[test]
fn any_value_stops_except_plain_ways_to_write_nothing() {
    let stops =
        |line: &str| !MemoryTree::page(&format!("# Farm\n\n{line}\n\n- [ ] Sow\n")).stops().is_empty();
    for line in ["PROJECT_STATUS: halt", "**project_status**：暂停", "PROJECT_STATUS: 🛑", "STOP_NOW: yes"]
    {
        assert!(stops(line), "{line}");
    }
    for value in ["", "-", "无", "None", "false", "`running`", "<!-- STOP_NOW stops -->"] {
        assert!(!stops(&format!("PROJECT_STATUS: {value}")), "{value}");
    }
    assert!(!stops("```\nPROJECT_STATUS: STOP_NOW\n```"));
}

#[test]
fn a_stop_needs_no_board() {
    let stopped = MemoryTree::default().with(&plan_stop_file(&MemoryTree::default(), None, None));
    assert_eq!(stopped, MemoryTree::of(&[("STOP_NOW.md", "PROJECT_STATUS: STOP_NOW\n")]));
}
