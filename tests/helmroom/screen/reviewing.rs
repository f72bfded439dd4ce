//! Reading a diff.

use super::{ControlRoom, DOWN, ENTER, team_with_work, wait_for_commit};
use crate::harness::TestProject;

#[test]
fn a_line_comment_reaches_the_agent_and_comes_back_in_the_next_round() {
    let team = team_with_work();
    let mut room = ControlRoom::open(&team);
    room.press(ENTER).shows("▌  1 - export const PAGE_SIZE = 20");
    room.press(DOWN).press("ckeep 20\r").press(DOWN).press(DOWN).press("c名字不好\r").press("r\r");
    wait_for_commit(&team, "Reject T102");
    team.run(&["brief", "web", "T102"])
        .prints("apps/web/list.js:1: keep 20")
        .prints("apps/web/list.js:2: 名字不好");

    team.run_as("web", &["claim", "T102"]).succeeds();
    team.commit_file(
        "apps/web/list.js",
        "// Lists.\nexport const PAGE_SIZE = 25;\nexport const KEY = 1;\n",
        "T102: rename",
    );
    team.run_as("web", &["submit", "T102"]).succeeds();
    room.shows("Enter review");
    room.press(ENTER).shows("outdated, was on apps/web/list.js:2");
    room.until("the comment under its line", |text| {
        text.lines()
            .skip_while(|line| !line.contains("2 + export const PAGE_SIZE"))
            .nth(1)
            .is_some_and(|line| line.contains("keep 20"))
    });
    room.press("L").shows("- export const FILTER").stops_showing("PAGE_SIZE = 20");
}

#[test]
fn an_approval_says_that_it_sends_no_comment_and_an_undo_finds_them_again() {
    let team = team_with_work();
    let mut room = ControlRoom::open(&team);
    room.press(ENTER).shows("▌  1 - export const PAGE_SIZE = 20");
    room.press(DOWN).press("ckeep 20\r").press("a").shows("Your comments go only with a rejection");
    wait_for_commit(&team, "Approve T102");
    room.press("u").shows("Undid");
    wait_for_commit(&team, "Undo");
    room.shows("▌T102");
    room.press(ENTER).shows("keep 20");
}

#[test]
fn a_long_diff_is_searched_and_jumped_through() {
    let team = team_with_work();
    let lines: String = (1..=20_000).map(|number| format!("let v{number} = {number};\n")).collect();
    team.commit_file("apps/web/长文件.js", &lines, "T102: many");
    let mut room = ControlRoom::open(&team);
    room.press(ENTER).shows("1/2 apps/web/list.js");
    room.press("/v19999 \r").shows("▌19999 + let v19999");
    room.press("{").shows("▌▾ apps/web/长文件.js");
    room.press("g")
        .press("s")
        .until("two sides", |text| text.lines().any(|line| line.contains("= 20") && line.contains("= 25")));
}

#[test]
fn a_viewed_mark_lasts_until_its_file_changes() {
    let team = team_with_work();
    let mut room = ControlRoom::open(&team);
    room.press(ENTER).shows("PAGE_SIZE = 25");
    room.press(" ").shows("✓ viewed").stops_showing("PAGE_SIZE");
    assert_eq!(room.press("q").exit_code(), 0);
    let mut room = ControlRoom::open(&team);
    room.press(ENTER).shows("✓ viewed");
    team.commit_file("apps/web/list.js", "export const PAGE_SIZE = 30;\n", "T102: more");
    room.shows("The work changed");
    room.press("\x12").shows("PAGE_SIZE = 30").stops_showing("✓ viewed");
}

#[test]
fn changed_words_are_marked_and_code_is_coloured_unless_colour_is_off() {
    let team = team_with_work();
    let cell = |room: &ControlRoom, words: &str| {
        let text = room.text();
        let (row, column) = text
            .lines()
            .enumerate()
            .find_map(|(row, line)| Some((row, line[..line.find(words)?].chars().count())))
            .unwrap();
        room.screen().cell(row as u16, column as u16).unwrap().clone()
    };
    let mut room = ControlRoom::open(&team);
    room.press(ENTER).shows("\"author\"");
    room.until("a string's colour", |_| cell(&room, "\"author\"").fgcolor() == vt100::Color::Idx(3));
    assert_eq!((cell(&room, "25;").inverse(), cell(&room, "PAGE_SIZE = 25").inverse()), (true, false));

    let mut plain = ControlRoom::open_with(&team, (80, 24), &[("NO_COLOR", "1")]);
    plain.press(ENTER).shows("\"author\"");
    assert!(cell(&plain, "25;").inverse());
    assert!(!plain.bytes().contains("38;5;"));
}

#[test]
fn a_diff_labels_binary_generated_uncommitted_and_trespassing_files() {
    let team = TestProject::team();
    let mut room = ControlRoom::open_with(&team, (120, 30), &[]);
    room.press(ENTER).shows("T102 has no work yet");
    team.write("apps/web/logo.png", "\0\0\0");
    team.write("apps/web/package-lock.json", "{\"hidden\": 1}\n");
    team.commit_all("T102: assets");
    team.commit_file("apps/api/loans.py", "LOAN_DAYS = 1\n", "T102: not mine");
    team.write("apps/web/loose.js", "loose();\n");
    // A reading that began between those writes can answer the first Ctrl-R, and the screen then asks for another.
    crate::harness::wait_until("the diff is read afresh", || room.press("\x12").text().contains("loose();"));
    room.shows("Binary file: 0 → 3 bytes")
        .shows("generated")
        .shows("Uncommitted")
        .shows("loose();")
        .shows("! trespass");
    assert!(!room.text().contains("hidden"));
}

#[test]
fn the_timeline_is_filtered_and_opens_an_entrys_diff() {
    let team = team_with_work();
    team.run_as("api", &["claim", "T201"]).succeeds();
    let mut room = ControlRoom::open(&team);
    room.press("5").shows("╭ Timeline").shows("Claim T201");
    room.press("FT102\r").shows("Timeline · T102").shows("✎ T102 → submitted").shows("T102: filter");
    assert!(!room.text().contains("Claim T201"));
    room.press(ENTER).shows("PAGE_SIZE = 25");
}
