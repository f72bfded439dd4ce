//! Each view, at three sizes and in both languages. `INSTA_UPDATE=always` rewrites the snapshots.

use std::time::{Duration, SystemTime};

use super::ControlRoom;
use crate::harness::TestProject;

/// Returns a project with the same commits on every machine, and with logs that never age.
fn reproducible_project(fixture: &str) -> TestProject {
    let project = TestProject::repository();
    let commit = |subject: &str| {
        project.git(&["add", "--all"]);
        let dates = ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2020-03-02T14:10:00Z"));
        assert!(
            project
                .command("git", &["commit", "--quiet", "-m", subject])
                .envs(dates)
                .status()
                .unwrap()
                .success()
        );
    };
    project.copy(fixture);
    // A date is shown without its year during that year, so the logs move to one that is over.
    for file in project.git(&["ls-files", "-z", "--others"]).split_terminator('\0') {
        project.write(file, &project.read(file).replace("2026-", "2020-"));
    }
    project.write("apps/web/list.js", "export function page(books) {\n  return books.slice(0, 20);\n}\n");
    commit("Start");
    project.write("apps/web/list.js", "// 按作者筛选\nexport function page(books, author) {\n  return books.filter(by(author)).slice(0, 20);\n}\n");
    commit("T102: filter");
    for file in project.git(&["ls-files"]).lines() {
        std::fs::File::open(project.path(file))
            .unwrap()
            .set_modified(SystemTime::now() + Duration::from_hours(1))
            .unwrap();
    }
    project
}

/// Ctrl-L repaints, and the cursor is hidden or placed only once a frame is whole.
fn whole_frame(room: &mut ControlRoom) -> String {
    let start = room.bytes().len();
    room.press("\x0c");
    room.until("a whole frame", |_| {
        room.bytes()[start..].split_once("\x1b[2J").is_some_and(|(_, frame)| frame.contains("\x1b[?25"))
    });
    room.text()
}

fn assert_snapshots(language: &str, fixture: &str, help: &str) {
    let project = reproducible_project(fixture);
    // The inbox counts the days since the commits.
    let days = regex::Regex::new(r"\d{4}(d|天)").unwrap();
    for cells in [(50, 15), (80, 24), (140, 36)] {
        let mut room = ControlRoom::open_with(&project, cells, &[("LANG", language)]);
        let views = [
            ("1", "+3 −2"),
            ("0", "+3 −2"),
            ("2", "@@"),
            ("i", ".md:"),
            ("3", "╭"),
            ("4", "█"),
            ("5", "✎"),
            ("1?", help),
        ];
        let screens = views.map(|(keys, sign)| {
            // The view before may have had the sign too.
            whole_frame(room.press(keys));
            room.shows(sign);
            whole_frame(&mut room)
        });
        let screens = days.replace_all(&screens.join("\n"), "NNNN$1").into_owned();
        insta::assert_snapshot!(format!("{}_{}x{}", &language[..2], cells.0, cells.1), screens);
    }
}

#[test]
fn every_view_matches_its_english_snapshot() {
    assert_snapshots("en_US.UTF-8", "team", "Most used");
}

#[test]
fn every_view_matches_its_chinese_snapshot() {
    assert_snapshots("zh_CN.UTF-8", "boards/team-zh", "常用");
}
