//! Importing issues from the control room.

use super::*;
use crate::forges::{ON_GITHUB, TOKEN_VARIABLE, with_issues};
use crate::github::TOKEN;

#[test]
fn the_menu_imports_issues_once_the_pm_has_allowed_the_forge() {
    let project = TestProject::team();
    project.commit_file("helmroom.yaml", ON_GITHUB, "Configure");
    let github = with_issues(&project, &[("A wish", "Please")]);
    let mut room = ControlRoom::open_with(&project, (80, 24), &[(TOKEN_VARIABLE, TOKEN)]);
    room.press(":").press("import").shows("open issues as drafts");
    room.press("\r").shows("Type a label");
    room.press("\r").shows("forge: github");
    assert!(github.calls().is_empty());
    room.press("y").shows("Imported 1 issue as draft");
    assert!(project.subjects()[0].starts_with("Import 1 issue"));
}
